//! The LLVM IR library: internal sequences, and the public functions that pick among them.

mod body;

use super::{
    catalogue::{Entry, ShortForm, plan_all},
    symbols::Definition,
};
use crate::{
    format::Format,
    graph::{Table, Type},
    ops::Operation,
    options::Options,
};
use body::{constant, function, row_type, storage};

/// The text of `truepow.ll`.
pub fn library(options: &Options) -> String {
    let (entries, mut definitions) =
        plan_all(options, |export, ty| !export.symbols.is_empty() && ty.bits() >= 32);
    let wholes: Vec<_> =
        entries.iter().map(|entry| entry.whole_exponents(options, &mut definitions)).collect();
    let mut text = include_str!("prelude.ll").to_owned();
    for (ty, suffix) in [("float", "f32"), ("double", "f64")] {
        text += &format!("\ndeclare {ty} @llvm.fma.{suffix}({ty}, {ty}, {ty})\n");
    }
    for (ty, suffix) in [("float", "f32"), ("double", "f64"), ("i32", "i32"), ("i64", "i64")] {
        text += &format!("\ndeclare i1 @llvm.is.constant.{suffix}({ty})\n");
    }
    for (name, definition) in &definitions.in_order {
        text += &match definition {
            Definition::Table(table) => rows(name, table),
            Definition::Sequence { graph, note } => {
                format!("\n; {note}\n{}", function(name, graph, &definitions, "alwaysinline"))
            }
            Definition::Rare(graph) => format!("\n{}", function(name, graph, &definitions, "noinline")),
        };
    }
    text.extend(entries.iter().zip(&wholes).map(|(entry, wholes)| public(entry, wholes)));
    text.extend(entries.iter().filter(|entry| entry.case.operation == Operation::Frexp).map(frexp));
    text
}

fn rows(name: &str, table: &Table) -> String {
    let (word, ty) = (Type::Int(table.format.bits()), row_type(table));
    let row = |row: &[u64]| {
        let words: Vec<_> = row.iter().map(|&bits| format!("{word} {}", constant(bits, word))).collect();
        format!("  {ty} <{}>", words.join(", "))
    };
    let rows: Vec<_> = table.entries.chunks(table.columns).map(row).collect();
    format!(
        "\n@{name} = internal addrspace(1) constant [{} x {ty}] [\n{}\n], align {}\n",
        rows.len(),
        rows.join(",\n"),
        Table::ALIGNMENT
    )
}

/// An entry under each of its names.
fn public(entry: &Entry, wholes: &[ShortForm]) -> String {
    let (parameters, result) = (entry.case.inputs(), storage(entry.case.result));
    let operands: Vec<_> =
        parameters.iter().zip(["%x", "%y"]).map(|(&ty, name)| format!("{} {name}", storage(ty))).collect();
    let suffix =
        if [parameters[0], entry.case.result].contains(&Type::Float(Format::F32)) { "f" } else { "" };
    let names: Vec<_> = entry.export.symbols.iter().map(|stem| format!("{stem}{suffix}")).collect();
    let all = operands.join(", ");
    let define = |name: &str, parameters: &str, body: &str| {
        format!("\ndefine {result} @{name}({parameters}) alwaysinline #0 {{\n{body}}}\n")
    };
    let forward = |callee: &str, arguments: &str| {
        format!("  %r = call {result} @{callee}({arguments})\n  ret {result} %r\n")
    };

    let tiered = |name: &str| format!("truepow_{}_{name}", entry.tier);
    let main = tiered(&names[0]);
    let mut text = match entry.takes_hints() {
        false => define(&main, &all, &forward(&entry.general, &all)),
        // A front end whose LLVM lacks the intrinsic calls the hinted function itself.
        true => {
            let (hinted, with_hints) = (format!("{main}_hinted"), format!("{all}, i1 %test0, i1 %test1"));
            let ask = |index: usize| {
                format!(
                    "  %test{index} = call i1 @llvm.is.constant.{}({})\n",
                    parameters[index], operands[index]
                )
            };
            define(
                &hinted,
                &with_hints,
                &(short_forms(entry, &parameters, &operands) + &forward(&entry.general, &all)),
            ) + &define(&main, &all, &(ask(0) + &ask(1) + &forward(&hinted, &with_hints)))
        }
    };
    for form in entry.short_forms.iter().chain(wholes) {
        let other = &operands[1 - form.operand];
        text += &define(&format!("{main}_{}", form.suffix), other, &forward(&form.sequence, other));
    }
    if entry.takes_hints() {
        text += &define(&format!("{main}_general"), &all, &forward(&entry.general, &all));
    }
    for name in &names {
        let aliases = [
            (tiered(name), tiered(name) != main),
            (format!("truepow_{name}"), entry.is_chosen),
            (format!("__nv_{name}"), entry.is_chosen && entry.export.is_in_libdevice),
        ];
        text.extend(
            aliases
                .iter()
                .filter(|(_, exists)| *exists)
                .map(|(alias, _)| define(alias, &all, &forward(&main, &all))),
        );
    }
    text
}

/// C's function, which gives the fraction and stores the exponent. No tier changes it.
fn frexp(entry: &Entry) -> String {
    let (ty, suffix) = (storage(entry.case.result), if entry.case.result.bits() == 32 { "f" } else { "" });
    let tiered = format!("truepow_{}_", entry.tier);
    let prefixes = [&tiered[..], "truepow_", "__nv_"];
    let define = |prefix: &&str| {
        format!(
            "\ndefine {ty} @{prefix}frexp{suffix}({ty} %x, i32* %exponent) alwaysinline nounwind {{\n  \
             %n = call i32 @{tiered}frexp_exponent{suffix}({ty} %x)\n  store i32 %n, i32* %exponent\n  \
             %r = call {ty} @{tiered}frexp_fraction{suffix}({ty} %x)\n  ret {ty} %r\n}}\n"
        )
    };
    prefixes[..if entry.is_chosen { 3 } else { 1 }].iter().map(define).collect()
}

/// Blocks that return a short form's result, if an operand that is to be tested has the value for one.
fn short_forms(entry: &Entry, parameters: &[Type], operands: &[String]) -> String {
    let (result, mut text) = (storage(parameters[0]), String::new());
    for forms in entry.short_forms.chunk_by(|a, b| a.operand == b.operand) {
        let index = forms[0].operand;
        let word = Type::Int(parameters[index].bits());
        text += &format!("  br i1 %test{index}, label %known{index}, label %other{index}\nknown{index}:\n");
        text += &format!("  %bits{index} = bitcast {} to {word}\n", operands[index]);
        text += &format!("  switch {word} %bits{index}, label %other{index} [\n");
        for (case, form) in forms.iter().enumerate() {
            text += &format!("    {word} {}, label %case{index}.{case}\n", constant(form.bits, word));
        }
        text += "  ]\n";
        for (case, form) in forms.iter().enumerate() {
            let (value, other) = (format!("%r{index}.{case}"), &operands[1 - index]);
            text += &format!(
                "case{index}.{case}:\n  {value} = call {result} @{}({other})\n  ret {result} {value}\n",
                form.sequence
            );
        }
        text += &format!("other{index}:\n");
    }
    text
}
