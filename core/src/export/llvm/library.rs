//! The LLVM IR library: the public functions that pick among the sequences.

use super::{
    Spelling,
    body::{constant, storage},
    define,
};
use crate::{
    export::{
        Language,
        catalogue::{Catalogue, Entry, ShortForm},
    },
    format::Format,
    graph::Type,
    ops::Operation,
    options::Options,
    policy::Lanes,
    targets::Target,
};

const HEAD: &str = r#";
; Defines libdevice's names for powers, such as __nv_powf. Link it before libdevice, taking only what is
; needed. truepow_powf is the same function, and truepow_fast_powf, truepow_faithful_powf and
; truepow_correct_powf are that function at each tier.
;
; Pointers are typed, which libNVVM needs and newer LLVMs still read. A blank line ends each definition.
target triple = "nvptx64-nvidia-cuda"
"#;

const NVVM_TAIL: &str = "
!nvvmir.version = !{!1000000}
!1000000 = !{i32 2, i32 0}
";

const NVVM_LAYOUT: &str = "target datalayout = \"e-p:64:64:64-i1:8:8-i8:8:8-i16:16:16-i32:32:32-i64:64:64-i128:128:128-\
                           f32:32:32-f64:64:64-v16:16:16-v32:32:32-v64:64:64-v128:128:128-n16:32:64\"\n";

/// The text of `truepow.ll`.
pub fn library(options: &Options, language: Language) -> String {
    let (mut catalogue, is_nvvm) =
        (Catalogue::new(options, language, Target::ANY_NVPTX), language == Language::Nvvm);
    let entries = catalogue.entries(|export, ty| !export.symbols.is_empty() && ty.bits() >= 32);
    let mut text =
        define(&catalogue.definitions, Spelling { is_nvptx: true, is_gpu: true, lanes: Lanes::Fixed(1) });
    for (ty, suffix) in [("float", "f32"), ("double", "f64")] {
        text += &format!("\ndeclare {ty} @llvm.fma.{suffix}({ty}, {ty}, {ty})\n");
    }
    text.extend(entries.iter().map(|entry| public(entry, !is_nvvm)));
    text.extend(entries.iter().filter(|entry| entry.case.operation == Operation::Frexp).map(frexp));
    if is_nvvm {
        // libNVVM links text only whole, so what is not called must be free to go. LLVM 7 has no `willreturn`.
        let text =
            text.replace("\ndefine ", "\ndefine linkonce_odr ").replace("linkonce_odr internal", "internal");
        return format!("{HEAD}{NVVM_LAYOUT}{}{NVVM_TAIL}", text.replace(" willreturn", ""));
    }
    for (ty, suffix) in [("float", "f32"), ("double", "f64"), ("i32", "i32"), ("i64", "i64")] {
        text += &format!("\ndeclare i1 @llvm.is.constant.{suffix}({ty})\n");
    }
    format!("{HEAD}{text}")
}

/// An entry under each of its names. `may_ask` says whether the compiler has `llvm.is.constant`.
fn public(entry: &Entry, may_ask: bool) -> String {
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
            let of_constant = entry.of_constant.as_ref().map(|name| {
                let call = forward(name, &all).replace("%r", "%any");
                format!("  br i1 %test0, label %constant, label %variable\nconstant:\n{call}variable:\n")
            });
            let general = forward(&entry.general, &all);
            let picks =
                short_forms(entry, &parameters, &operands) + &of_constant.unwrap_or_default() + &general;
            let asks = if may_ask { ask(0) + &ask(1) + &forward(&hinted, &with_hints) } else { general };
            define(&hinted, &with_hints, &picks) + &define(&main, &all, &asks)
        }
    };
    // An integer exponent has the same sequences as a whole one.
    let is_named = |form: &&ShortForm| form.is_usual || entry.case.operation == Operation::Pow;
    for form in entry.short_forms.iter().filter(is_named) {
        let other = &operands[1 - form.operand];
        text += &define(&format!("{main}_{}", form.suffix), other, &forward(&form.sequence, other));
    }
    if let Some(sequence) = &entry.of_constant {
        text += &define(&format!("{main}_of_constant"), &all, &forward(sequence, &all));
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
    let usual: Vec<_> = entry.short_forms.iter().filter(|form| form.is_usual).collect();
    for forms in usual.chunk_by(|a, b| a.operand == b.operand) {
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
