//! The C++ header: the sequences under `truepow::detail`, and the overloads that users call.

mod body;

use super::{
    Language,
    catalogue::{Catalogue, Entry},
    symbols::{Definition, Definitions},
};
use crate::{
    format::{Format, Rounding},
    graph::{Builder, Fence, Float, Form, Graph, Primitives, Table, Type},
    numerics::convert::{narrow_fields, widen_fields},
    ops::Family,
    options::Options,
    targets::Target,
};
use body::{function, storage};

const MACROS: [&str; 8] =
    ["ANYWHERE", "INLINE", "LAZY", "RARE", "ANY_INTEGER", "CONSTANTS", "PAIRS", "FREXP"];

/// The text of `truepow.cuh`.
pub fn header(options: &Options) -> String {
    // `pow` of an integer is `powi`.
    let mut options = options.clone();
    options.ops.iter_mut().filter(|ops| ops.contains(&Family::Pow)).for_each(|ops| ops.push(Family::Powi));
    let (nvptx, portable) = (functions(&options, Target::ANY_NVPTX), functions(&options, Target::Portable));
    let undefinitions = MACROS.map(|name| format!("#undef TRUEPOW_{name}\n")).concat();
    [
        include_str!("prelude.cuh"),
        "\n#ifdef __CUDA_ARCH__\n",
        include_str!("nvptx.cuh"),
        &folded_fma(),
        &nvptx,
        "\n#else\n",
        include_str!("portable.cuh"),
        &half_conversions(),
        &portable,
        "\n#ifdef __clang__\n#pragma float_control(pop)\n#pragma clang diagnostic pop\n#endif\n",
        "#endif\n\n}  // namespace truepow\n\n",
        &undefinitions,
        "#endif\n",
    ]
    .concat()
}

/// The rest of `detail`, and all that users call, for one target.
fn functions(options: &Options, target: Target) -> String {
    let mut catalogue = Catalogue::new(options, Language::Cuda, target);
    let (entries, definitions) = (catalogue.entries(|_, _| true), &catalogue.definitions);
    let mut text: String =
        definitions.in_order.iter().map(|(name, definition)| define(name, definition, definitions)).collect();
    text.extend(entries.iter().filter(|entry| entry.takes_hints()).map(dispatchers));
    text += "\n}  // namespace detail\n";
    for group in entries.chunk_by(|a, b| a.tier == b.tier) {
        let (tier, functions) = (group[0].tier, namespace(group.iter()));
        text += &format!("\nnamespace {tier} {{\n{functions}}}  // namespace {tier}\n");
    }
    text + "\n" + &namespace(entries.iter().filter(|entry| entry.is_chosen))
}

/// An fma from plain sums and products. Before sm_100 nvcc folds those, but no fma.
fn folded_fma() -> String {
    let graph = helper(&[Format::F64; 3], |x| x[0].fma(x[1], x[2])).fenced(Fence::Bits).without_fma();
    format!("\nTRUEPOW_LAZY {}", function("folded", &graph, &Definitions::default()))
}

/// In integer code, as older host compilers have no type for an f16.
fn half_conversions() -> String {
    let widening = helper(&[Format::F16], |x| widen_fields(x[0], Format::F32));
    let narrowing = helper(&[Format::F32], |x| narrow_fields(x[0], Format::F16, Rounding::ToNearestEven));
    let define =
        |(name, graph)| format!("\nTRUEPOW_LAZY {}", function(name, &graph, &Definitions::default()));
    [("f16_to_f32", widening), ("f32_to_f16", narrowing)].map(define).concat()
}

fn helper(parameters: &[Format], build: impl for<'g> Fn(&[Float<'g>]) -> Float<'g>) -> Graph {
    let builder = Builder::new(Primitives::NONE, Form::General);
    let types: Vec<_> = parameters.iter().copied().map(Type::Float).collect();
    let inputs: Vec<_> =
        types.iter().enumerate().map(|(index, &ty)| Float(builder.input(index, ty))).collect();
    builder.finish(&types, &[build(&inputs).0])
}

fn define(name: &str, definition: &Definition, definitions: &Definitions) -> String {
    match definition {
        Definition::Table(table) => look_up(name, table),
        Definition::Sequence { graph, note } => {
            format!("\n// {note}\nTRUEPOW_LAZY {}", function(name, graph, definitions))
        }
        Definition::Rare(graph) => format!("\nTRUEPOW_RARE {}", function(name, graph, definitions)),
    }
}

/// The table is local to its function, because nvcc keeps even an unused variable of namespace scope.
fn look_up(name: &str, table: &Table) -> String {
    let ty = format!("row<u{}, {}>", table.format.bits(), table.columns);
    let row = |row: &[u64]| {
        format!(
            "    {{{{{}}}}},\n",
            row.iter().map(|bits| format!("{bits:#x}")).collect::<Vec<_>>().join(", ")
        )
    };
    let rows: String = table.entries.chunks(table.columns).map(row).collect();
    format!(
        "\nTRUEPOW_LAZY {ty} {name}(u64 index) {{\n  alignas({}) static const {ty} rows[] = {{\n{rows}  }};\n  return rows[index];\n}}\n",
        Table::ALIGNMENT
    )
}

fn dispatcher_name(Entry { export, case, tier, .. }: &Entry) -> String {
    format!("{tier}_{}_{}_{}_known", export.name, case.result, case.inputs()[1])
}

/// For each operand, a function that picks the short form for its value.
fn dispatchers(entry: &Entry) -> String {
    let (parameters, name) = (entry.case.inputs(), dispatcher_name(entry));
    let (x, y) = (storage(parameters[0]), storage(parameters[1]));
    let dispatcher = |operand: usize| {
        let (tested, other) = if operand == 0 { ("x", "y") } else { ("y", "x") };
        let bits =
            if parameters[operand].format().is_some() { format!("bits({tested})") } else { tested.into() };
        let forms = entry.short_forms.iter().filter(|form| form.operand == operand);
        let tests: String = forms
            .map(|form| format!("  if ({bits} == {:#x}) return {}({other});\n", form.bits, form.sequence))
            .collect();
        let rest = entry.of_constant.as_ref().filter(|_| operand == 0).unwrap_or(&entry.general);
        format!(
            "\nTRUEPOW_LAZY {x} {name}({x} x, {y} y, operand<{operand}>) {{\n{tests}  return {rest}(x, y);\n}}\n"
        )
    };
    dispatcher(0) + &dispatcher(1)
}

/// What users call.
fn namespace<'e>(entries: impl Iterator<Item = &'e Entry> + Clone) -> String {
    let has = |name| entries.clone().any(|entry| entry.export.name == name);
    let mut text: String = entries.clone().map(overloads).collect();
    for (name, callee, has_long) in [("powi", "powi", true), ("pow", "powi", true), ("ldexp", "ldexp", false)]
    {
        if has(name) {
            text += &format!("TRUEPOW_ANY_INTEGER({name}, {callee}, {has_long}, {})\n", name != callee);
        }
    }
    text.extend(
        ["pow", "powi"]
            .into_iter()
            .filter(|name| has(name))
            .map(|name| format!("TRUEPOW_CONSTANTS({name})\n")),
    );
    let of_halves = entries.clone().filter(|entry| entry.case.result == Type::Float(Format::F16));
    text.extend(of_halves.map(|entry| format!("TRUEPOW_PAIRS({})\n", entry.export.name)));
    text + if has("frexp_fraction") { "TRUEPOW_FREXP\n" } else { "" }
}

/// `int64_t` is `long` on some hosts and `long long` on others, so both get an overload.
fn overloads(entry: &Entry) -> String {
    let is_long = entry.case.result == Type::Int(64);
    ["long long", "long"][..1 + usize::from(is_long)].iter().map(|long| overload(entry, long)).collect()
}

fn overload(entry: &Entry, long: &str) -> String {
    let (name, result, general) = (entry.export.name, entry.case.result, &entry.general);
    let is_half = |ty: Type| ty.format().is_some() && ty.bits() == 16;
    let spelled = |ty: Type| match ty {
        Type::Float(Format::F32) => "float",
        Type::Float(Format::F64) => "double",
        _ if is_half(ty) => "T",
        Type::Float(_) => "unsigned char",
        Type::Int(64) => long,
        Type::Int(_) => "int",
    };
    let parameters = entry.case.inputs();
    let list = |show: &dyn Fn(Type, &str) -> String| {
        parameters.iter().zip(["x", "y"]).map(|(&ty, name)| show(ty, name)).collect::<Vec<_>>().join(", ")
    };
    let declared = list(&|ty, name| format!("{} {name}", spelled(ty)));
    let head = format!("{} {name}({declared}", spelled(result));
    if is_half(parameters[0]) {
        let ty = if parameters[0] == Type::Float(Format::F16) { "__half" } else { "detail::bfloat16" };
        let arguments = list(&|ty, name| {
            if is_half(ty) { format!("detail::bit_cast<detail::u16>({name})") } else { name.into() }
        });
        // A template, because the type is complete only if the user includes its header.
        return format!(
            "template <class T, detail::same<T, {ty}> = 0> TRUEPOW_INLINE {head}) {{ return detail::bit_cast<{}>(detail::{general}({arguments})); }}\n",
            spelled(result)
        );
    }
    let plain =
        format!("TRUEPOW_LAZY {head}) {{ return detail::{general}({}); }}\n", list(&|_, name| name.into()));
    if !entry.takes_hints() {
        return plain;
    }
    let dispatcher = dispatcher_name(entry);
    format!(
        "{plain}template <int index> TRUEPOW_INLINE {head}, detail::operand<index> known) {{ return detail::{dispatcher}(x, y, known); }}\n"
    )
}
