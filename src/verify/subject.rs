//! The code under test: compiled for a device, or an NVPTX sequence on the interpreter.

use crate::{
    Arch, Source,
    cases::Case,
    device::{Device, Function},
    graph::{Approximation, Form, Graph, Machine, Op, Target},
    mlir::{
        ir,
        pass::{self, Casts},
        session::{self, Listener},
    },
    options::{Options, TargetChoice},
    plan::{Request, plan},
};
use std::sync::Arc;

/// As many f32 as an AVX2 register holds.
const LANES: usize = 8;

/// Where a case runs.
#[derive(
    Clone, Copy, Debug, Eq, Ord, PartialEq, PartialOrd, clap::ValueEnum, serde::Serialize, strum::Display,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Route {
    /// The CPU, through LLVM's JIT
    Cpu,
    /// An NVIDIA GPU
    Cuda,
    /// The NVPTX sequences on an interpreter, with approximate instructions at both ends of their error
    Model,
}

/// Which of an operation's sequences runs.
#[derive(
    Clone, Copy, Debug, Eq, Ord, PartialEq, PartialOrd, clap::ValueEnum, serde::Serialize, strum::Display,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Shape {
    /// What a scalar op gets
    Scalar,
    /// What a vector op gets
    Vector,
    /// The form with no branch, call or table, which tensors and linalg bodies get
    General,
}

/// One way of computing a case.
#[derive(Clone)]
pub struct Subject {
    /// Where it runs.
    pub route: Route,
    /// Its sequence.
    pub shape: Shape,
    /// Whether the code around it flushes subnormals.
    pub flushes: bool,
    /// Where its approximate instructions land, if it is a model that has any.
    pub approximation: Option<Approximation>,
    code: Code,
}

#[derive(Clone)]
enum Code {
    Compiled(Arc<Function>),
    Graph(Graph),
}

impl Subject {
    /// The case compiled for a device, once for each way of flushing.
    pub fn compiled(
        case: &Case,
        device: &Device,
        shape: Shape,
        flushing: &[bool],
        options: &Options,
    ) -> anyhow::Result<Vec<Self>> {
        let route = if matches!(device, Device::Cpu) { Route::Cpu } else { Route::Cuda };
        let mut subjects: Vec<Self> = Vec::new();
        for &flushes in flushing {
            let code = match subjects.first() {
                // A CPU flushes by a flag of the thread, and a GPU by the instructions that it is given.
                Some(plain) if route == Route::Cpu => plain.code.clone(),
                _ => {
                    let source = source(case, route, shape, flushes && route == Route::Cuda, options)?;
                    Code::Compiled(device.compile(&source, "apply", options)?.into())
                }
            };
            subjects.push(Self { route, shape, flushes, approximation: None, code });
        }
        Ok(subjects)
    }

    /// The case's NVPTX sequence, once for each way of flushing and each of these approximations.
    pub fn modelled(
        case: &Case,
        arch: Arch,
        shape: Shape,
        flushing: &[bool],
        approximations: &[Approximation],
        options: &Options,
    ) -> anyhow::Result<Vec<Self>> {
        let form = match options.tables {
            _ if shape == Shape::General => Form::General,
            Some(false) => Form::TableFree,
            _ => Form::Tuned,
        };
        let target = Target::for_chip(&arch.to_string()).expect("an architecture is a chip");
        let graph = plan(&Request { target, form, ..case.request(options) })?.graph;
        let ends = if approximates(&graph) {
            approximations.iter().copied().map(Some).collect()
        } else {
            vec![None]
        };
        let subject = |flushes, approximation| Self {
            route: Route::Model,
            shape,
            flushes,
            approximation,
            code: Code::Graph(graph.clone()),
        };
        Ok(flushing.iter().flat_map(|&flushes| ends.iter().map(move |&end| subject(flushes, end))).collect())
    }

    /// Whether its approximate instructions are as bad as the manual allows.
    pub fn is_on_paper(&self) -> bool {
        matches!(self.approximation, Some(Approximation::Low | Approximation::High))
    }

    /// The results' bits, for a column of bits for each input.
    pub fn run(&self, case: &Case, inputs: &[&[u64]]) -> anyhow::Result<Vec<u64>> {
        match &self.code {
            Code::Compiled(function) if self.flushes && self.route == Route::Cpu => {
                flushing(|| function.call(inputs))
            }
            Code::Compiled(function) => function.call(inputs),
            Code::Graph(graph) => {
                // The graph has an input for a constant too, which it never reads.
                let mut variables = inputs.iter().copied();
                let columns = case.arguments.iter().map(|argument| match argument.constant {
                    Some(_) => inputs[0],
                    None => variables.next().expect("a column for each input"),
                });
                let approximation = self.approximation.unwrap_or_default();
                Ok(Machine { flushes: self.flushes, approximation }.run(graph, &columns.collect::<Vec<_>>()))
            }
        }
    }
}

fn source(
    case: &Case,
    route: Route,
    shape: Shape,
    is_marked: bool,
    options: &Options,
) -> anyhow::Result<Source> {
    let mut text = case.function(if shape == Shape::Scalar { 1 } else { LANES });
    if is_marked {
        let mark =
            r#"attributes {passthrough = [["denormal-fp-math-f32", "preserve-sign,preserve-sign"]]} {"#;
        text = text.replacen('{', mark, 1);
    }
    let source = Source::new(&case.name, text)?;
    if shape != Shape::General {
        return Ok(source);
    }
    // Anchored on a function, the pass has no module for helpers and tables, so it emits the general form.
    let target = if route == Route::Cuda { TargetChoice::Nvptx } else { options.target };
    let context = session::context();
    let listener = Listener::new(&context);
    let module = listener.parse(&source)?;
    let function = ir::children(ir::root(&module))[0];
    listener.check(pass::run(function, &Options { target, ..options.clone() }, Casts::Unlowerable))?;
    Ok(Source::new(&case.name, module.as_operation().to_string())?)
}

fn approximates(graph: &Graph) -> bool {
    graph.nodes.iter().any(|node| match &node.op {
        Op::Ptx(instruction) => instruction.assembly(node.ty).contains(".approx"),
        Op::Rare(region) => approximates(&region.graph),
        Op::Loop(body) => approximates(body),
        _ => false,
    })
}

/// Runs compiled code with the thread set to flush subnormal operands and results.
fn flushing<T>(call: impl FnOnce() -> T) -> T {
    let before = control::read();
    // SAFETY: until the flags are restored, only the compiled code does float arithmetic.
    unsafe { control::write(before | control::FLUSH) };
    let result = call();
    // SAFETY: these are the flags that Rust assumes.
    unsafe { control::write(before) };
    result
}

#[cfg(target_arch = "x86_64")]
mod control {
    use std::arch::asm;

    /// FTZ and DAZ in MXCSR.
    pub const FLUSH: u32 = 0x8040;

    pub fn read() -> u32 {
        let mut flags = 0;
        // SAFETY: the instruction writes four bytes to the variable.
        unsafe { asm!("stmxcsr [{}]", in(reg) &raw mut flags) };
        flags
    }

    pub unsafe fn write(flags: u32) {
        // SAFETY: the instruction reads the variable, and the caller answers for the flags.
        unsafe { asm!("ldmxcsr [{}]", in(reg) &raw const flags) };
    }
}

#[cfg(target_arch = "aarch64")]
mod control {
    use std::arch::asm;

    /// FZ in FPCR.
    pub const FLUSH: u64 = 1 << 24;

    pub fn read() -> u64 {
        let flags;
        // SAFETY: the instruction only reads a register.
        unsafe { asm!("mrs {}, fpcr", out(reg) flags) };
        flags
    }

    pub unsafe fn write(flags: u64) {
        // SAFETY: the caller answers for the flags.
        unsafe { asm!("msr fpcr, {}", in(reg) flags) };
    }
}
