//! Runs the exported header and library on the host, and compares their bits with the interpreter's.
//!
//! Each statement of inline assembly becomes a call to the interpreter's model of that instruction.

#[path = "../common/mod.rs"]
mod common;
mod header;
mod library;

use rand::{Rng, SeedableRng, rngs::StdRng};
use std::{
    collections::HashMap,
    ffi::{CStr, c_char},
    path::Path,
    sync::{LazyLock, RwLock},
};
use truepow::{
    Format, Options,
    cases::Case,
    export::Language,
    graph::{Form, Graph, Machine, Node, Op, Type},
    plan::{Request, convert_all, plan},
    targets::Target,
};

const ROWS: usize = 3000;
const POWERS: &str =
    "exp2 exp exp10 ldexp pow powi-i32 log2 log log10 frexp-fraction frexp-exponent ilogb sqrt rsqrt cbrt";
const WIDE_POWERS: &str = "powi-i64 x^1 x^2 x^3 x^4 x^-1 x^-2 x^0.5 x^-0.5 x^1.5 2^x 10^x 500000^x 0.999^x 4^x 1e-40^x 1^x -3^x floor-log2 ceil-log2 2^whole";
/// The library has these under tiered names of their own.
const WHOLE_POWERS: &str = "x^5 x^-7 x^32 x^-32";
const SCALES: &str =
    "e8m0-decode e8m0-encode e8m0-encode-upward e8m0-encode-nearest e8m0-reciprocal e8m0-divide";
/// The empty tier is that of the plain names.
const TIERS: [&str; 4] = ["", "fast", "faithful", "correct"];

/// A graph for each instruction, by its text.
static MODELS: LazyLock<RwLock<HashMap<String, Graph>>> = LazyLock::new(RwLock::default);

#[test]
fn the_header_computes_what_the_graphs_do() {
    header::check(header::AS_CUDA, "", &TIERS);
}

#[test]
fn on_the_host_the_header_computes_what_the_portable_graphs_do() {
    header::check("g++", "", &TIERS);
}

#[test]
fn the_flags_that_the_header_allows_change_no_result() {
    for compiler in ["g++ -ffp-contract=fast", "clang++-22 -ffast-math -fno-finite-math-only"] {
        header::check(&format!("{compiler} -O2 -march=native"), "", &[""]);
    }
}

#[test]
fn the_library_computes_what_the_graphs_do() {
    library::check("", &TIERS);
}

#[test]
fn options_reach_the_plain_names() {
    let options = "denormals=f32:preserve-sign,bf16:positive-zero/ieee e8m0-rounding=upward e8m0-overflow=saturate tables=false";
    header::check(header::AS_CUDA, &format!("{options} accuracy=correct"), &[""]);
    library::check(&format!("{options} accuracy=fast"), &[""]);
}

/// One exported function, under a namespace or prefix, and the graph that it must agree with.
struct Subject {
    case: Case,
    tier: &'static str,
    graph: Graph,
}

impl Subject {
    fn new(case: Case, tier: &'static str, options: &Options, target: Target) -> Self {
        let form = if options.tables == Some(false) { Form::TableFree } else { Form::Tuned };
        let graph = plan(&Request { target, form, ..case.request(options) }).graph;
        learn_instructions(&graph);
        Self { case, tier, graph }
    }
}

fn subjects(language: Language, target: Target, options: &str, tiers: &[&'static str]) -> Vec<Subject> {
    let mut groups =
        vec![("f32 f64", POWERS), ("f32 f64", WIDE_POWERS), ("i32 i64", "ipowi"), ("f32", SCALES)];
    if language == Language::Cuda {
        groups.push(("f16 bf16", POWERS));
    }
    let mut subjects = Vec::new();
    for &tier in tiers {
        let wholes = (language == Language::Cuda || !tier.is_empty()).then_some(("f32", WHOLE_POWERS));
        let options: Options = format!("{options} accuracy={tier}").parse().unwrap();
        for (types, operations) in groups.iter().chain(&wholes) {
            for name in
                types.split(' ').flat_map(|ty| operations.split(' ').map(move |name| format!("{ty}:{name}")))
            {
                subjects.push(Subject::new(name.parse().unwrap(), tier, &options, target));
            }
        }
    }
    subjects
}

fn function_name(case: &Case) -> String {
    match case.name.split_once(':').unwrap().1 {
        "ipowi" => "ipow".into(),
        "2^whole" => "exp2_whole".into(),
        name if name.starts_with("powi") => "powi".into(),
        name if name.contains('^') => "pow".into(),
        name => name.replace('-', "_"),
    }
}

fn learn_instructions(graph: &Graph) {
    for node in &graph.nodes {
        let inputs: Vec<_> = node.operands.iter().map(|&operand| graph.nodes[operand].ty).collect();
        let text = match (&node.op, inputs.first().and_then(|ty| ty.format())) {
            (Op::Rare(region), _) => {
                learn_instructions(&region.graph);
                continue;
            }
            (Op::Instruction(instruction), _) => instruction.text(node.ty),
            (Op::Convert, Some(from)) if node.ty.bits() < from.bits() => {
                format!("cvt.rn.{}.{from} $0, $1;", node.ty)
            }
            (Op::Convert, Some(from)) => format!("cvt.{}.{from} $0, $1;", node.ty),
            _ => continue,
        };
        let leaf = |(index, &ty)| Node { op: Op::Input(index), ty, operands: Vec::new() };
        let mut nodes: Vec<_> = inputs.iter().enumerate().map(leaf).collect();
        nodes.push(Node { operands: (0..inputs.len()).collect(), ..node.clone() });
        MODELS
            .write()
            .unwrap()
            .insert(text, Graph { outputs: vec![inputs.len()], inputs, nodes, labels: Vec::new() });
    }
}

extern "C" fn model(text: *const c_char, a: u64, b: u64, c: u64) -> u64 {
    // SAFETY: the generated code passes a string literal.
    let text = unsafe { CStr::from_ptr(text) }.to_str().unwrap().replace('%', "$");
    Machine::default().run(&MODELS.read().unwrap()[&text], &[&[a], &[b], &[c]])[0]
}

/// A mixture of any bits, special values, whole numbers, and numbers whose powers are in range.
fn column(ty: Type, rng: &mut StdRng) -> Vec<u64> {
    let special = [
        0.0,
        -0.0,
        1.0,
        -1.0,
        2.0,
        0.5,
        -126.0,
        -127.0,
        -149.0,
        -150.0,
        1e-40,
        1e-310,
        f64::INFINITY,
        f64::NAN,
    ];
    let number = |_| match rng.random_range(0..4) {
        0 => special[rng.random_range(0..special.len())],
        1 => f64::from(rng.random_range(-40..40)),
        _ => rng.random_range(-1.0..1.0) * f64::from(rng.random_range(0..11)).exp2(),
    };
    let numbers: Vec<_> = (0..ROWS).map(number).collect();
    let bits = match ty {
        Type::Float(format) => {
            convert_all(&numbers.iter().map(|x| x.to_bits()).collect::<Vec<_>>(), Format::F64, format)
        }
        Type::Int(_) => numbers.iter().map(|&x| x as i64 as u64).collect(),
    };
    bits.into_iter()
        .map(|bits| ty.mask() & if rng.random_ratio(1, 3) { rng.random() } else { bits })
        .collect()
}

/// Loads a library that has `subject_N` for each subject, and a pointer named `model`.
fn compare(path: &Path, subjects: &[Subject]) {
    // SAFETY: the library was just built from the export, and has no initialisers.
    let library = unsafe { libloading::Library::new(path) }.unwrap();
    // SAFETY: the symbol is a variable of this type.
    unsafe {
        **library.get::<*mut extern "C" fn(*const c_char, u64, u64, u64) -> u64>("model").unwrap() = model
    };
    let mut rng = StdRng::seed_from_u64(1);
    for (index, Subject { case, tier, graph }) in subjects.iter().enumerate() {
        let name = format!("subject_{index}");
        // SAFETY: the symbol is a function of this type.
        let function = unsafe { library.get::<extern "C" fn(u64, u64) -> u64>(name.as_str()) }.unwrap();
        let columns: Vec<_> = case.arguments.iter().map(|argument| column(argument.ty, &mut rng)).collect();
        let expected = Machine::default().run(graph, &columns.iter().map(Vec::as_slice).collect::<Vec<_>>());
        for (row, expected) in expected.into_iter().enumerate() {
            let (x, y) = (columns[0][row], columns[columns.len() - 1][row]);
            let got = function(x, y);
            let agrees = common::same(got, expected, case);
            assert!(agrees, "{tier} {}({x:#x}, {y:#x}) gave {got:#x}, not {expected:#x}", case.name);
        }
    }
}
