//! The CUDA header: the sequences under `truepow::detail`, and the overloads that users call.

mod body;

use super::{
    catalogue::{Entry, plan_all},
    symbols::{Definition, Definitions},
};
use crate::{
    format::Format,
    graph::{Table, Type},
    ops::Family,
    options::Options,
};
use body::{function, storage};

/// The text of `truepow.cuh`.
pub fn header(options: &Options) -> String {
    // `pow` of an integer is `powi`.
    let mut options = options.clone();
    options.ops.iter_mut().filter(|ops| ops.contains(&Family::Pow)).for_each(|ops| ops.push(Family::Powi));
    let (entries, definitions) = plan_all(&options, |_, _| true);
    let mut text = include_str!("prelude.cuh").to_owned();
    for (name, definition) in &definitions.in_order {
        text += &define(name, definition, &definitions);
    }
    text.extend(entries.iter().map(dispatcher));
    text += "\n}  // namespace detail\n";
    for group in entries.chunk_by(|a, b| a.tier == b.tier) {
        let (tier, functions) = (group[0].tier, namespace(group.iter()));
        text += &format!("\nnamespace {tier} {{\n{functions}}}  // namespace {tier}\n");
    }
    text += "\n";
    text += &namespace(entries.iter().filter(|entry| entry.is_chosen));
    text += "\n}  // namespace truepow\n\n";
    text.extend(
        ["INLINE", "LAZY", "RARE", "POWER", "ANY_INTEGER", "FORWARD", "FREXP"]
            .map(|name| format!("#undef TRUEPOW_{name}\n")),
    );
    text + "#endif\n"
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
    format!("{tier}_{}_{}_{}_hinted", export.name, case.result, case.inputs()[1])
}

/// Picks a short form, if an operand that may be a constant has the value for one.
fn dispatcher(entry: &Entry) -> String {
    if !entry.takes_hints() {
        return String::new();
    }
    let (parameters, mut tests) = (entry.case.inputs(), String::new());
    for forms in entry.short_forms.chunk_by(|a, b| a.operand == b.operand) {
        let (tested, other) = if forms[0].operand == 0 { ("x", "y") } else { ("y", "x") };
        let (bits, filter) = match parameters[forms[0].operand] {
            // A temporary that is no constant then pays for one test, and not for each case.
            Type::Float(format) => {
                let clear = forms.iter().fold(format.fraction_mask(), |clear, form| clear & !form.bits);
                (format!("bits({tested})"), format!(" && (bits({tested}) & {clear:#x}) == 0"))
            }
            Type::Int(_) => (tested.to_owned(), String::new()),
        };
        tests += &format!("  if (test_{tested}{filter}) switch ({bits}) {{\n");
        for form in forms {
            tests += &format!("    case {:#x}: return {}({other});\n", form.bits, form.sequence);
        }
        tests += "  }\n";
    }
    let (x, y, name) = (storage(parameters[0]), storage(parameters[1]), dispatcher_name(entry));
    format!(
        "\nTRUEPOW_LAZY {x} {name}({x} x, {y} y, bool test_x, bool test_y) {{\n{tests}  return {}(x, y);\n}}\n",
        entry.general
    )
}

/// What users call.
fn namespace<'e>(entries: impl Iterator<Item = &'e Entry> + Clone) -> String {
    let has = |name| entries.clone().any(|entry| entry.export.name == name);
    let forwards = [("powi", "powi", true), ("pow", "powi", true), ("ldexp", "ldexp", false)];
    let forwards = forwards.into_iter().filter(|&(name, ..)| has(name)).map(|(name, callee, has_long)| {
        format!("TRUEPOW_ANY_INTEGER({name}, {callee}, {has_long}, {})\n", name != callee)
    });
    let frexp = has("frexp_fraction").then(|| "TRUEPOW_FREXP\n".to_owned());
    entries.clone().map(overloads).chain(forwards).chain(frexp).collect()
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
    let head = format!("{} {name}({})", spelled(result), list(&|ty, name| format!("{} {name}", spelled(ty))));
    match result {
        _ if entry.takes_hints() => {
            let (x, y) = (spelled(parameters[0]), spelled(parameters[1]));
            format!("TRUEPOW_POWER({name}, {x}, {y}, detail::{})\n", dispatcher_name(entry))
        }
        // A template, because the type is complete only if the user includes its header.
        _ if is_half(parameters[0]) => {
            let ty = if parameters[0] == Type::Float(Format::F16) { "__half" } else { "__nv_bfloat16" };
            let arguments = list(&|ty, name| {
                if is_half(ty) { format!("detail::bit_cast<detail::u16>({name})") } else { name.into() }
            });
            format!(
                "template <class T, detail::same<T, {ty}> = 0> TRUEPOW_INLINE {head} {{ return detail::bit_cast<{}>(detail::{general}({arguments})); }}\n",
                spelled(result)
            )
        }
        _ => {
            format!("TRUEPOW_LAZY {head} {{ return detail::{general}({}); }}\n", list(&|_, name| name.into()))
        }
    }
}
