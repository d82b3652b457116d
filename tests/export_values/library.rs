//! Builds the LLVM IR library for the host.

use super::{Subject, WHOLE_POWERS, compare, function_name, subjects};
use assert_cmd::Command;
use regex::{Captures, Regex};
use truepow::{
    export::{Language, export},
    graph::{Instruction, Type},
    plan::Operation,
    targets::Target,
};

/// The model, and a grid of one block.
const HOST: &str = "@model = global ptr null
    define i32 @host.nctaid.x() { ret i32 1 }
    define i32 @host.ctaid.x() { ret i32 0 }\n";

pub fn check(options: &str, tiers: &[&'static str]) {
    let subjects = subjects(Language::Llvm, Target::ANY_NVPTX, options, tiers);
    let library = without_assembly(&export(Language::Llvm, &options.parse().unwrap()).unwrap());
    let library =
        library.replace("target triple", ";").replace("call i32 @llvm.nvvm.read.ptx.sreg", "call i32 @host");
    let callers: String = subjects.iter().enumerate().map(caller).collect();
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("a.ll"), library + HOST + &callers).unwrap();
    for line in [
        "opt-22 a.ll -o a.bc -internalize-public-api-list=model,subject_* \
         -passes=function(instsimplify),internalize,always-inline,function(lower-constant-intrinsics),globaldce",
        "llc-22 a.bc -O0 -relocation-model=pic -filetype=obj -o a.o",
        "gcc -shared a.o -o a.so -lm",
    ] {
        let mut words = line.split(' ');
        Command::new(words.next().unwrap()).args(words).current_dir(folder.path()).assert().success();
    }
    compare(&folder.path().join("a.so"), &subjects);
}

fn without_assembly(library: &str) -> String {
    let mut strings = Vec::new();
    let statement = Regex::new(r#"(%\w+) = call (\w+) asm "(.*?)", ".*?"\((.*)\) #0"#).unwrap();
    let library = statement.replace_all(library, |found: &Captures| {
        let (name, ty, text) = (&found[1], &found[2], found[3].trim_end_matches(Instruction::MARK));
        let mut operands: Vec<_> =
            found[4].split(", ").map(|operand| operand.split_once(' ').unwrap()).collect();
        if let Some(suffix) = text.strip_prefix("abs.") {
            return format!("{name} = call {ty} @llvm.fabs.{}({})", &suffix[..3], &found[4]);
        }
        if text.starts_with("add.u64") {
            return format!("{name} = add i64 {}, {}", operands[0].1, operands[1].1);
        }
        if let Some(factor) = text.strip_prefix("mul.wide.u32 $0, $1, ") {
            let (wide, factor) =
                (to_bits(&format!("{name}.wide"), "i32", operands[0].1), factor.trim_end_matches(';'));
            return format!("{wide}{name} = mul i64 {name}.wide, {factor}");
        }
        if let Some((operation @ ("add" | "sub" | "mul" | "div"), _)) = text.split_once(".rn.") {
            return format!("{name} = f{operation} {ty} {}, {}", operands[0].1, operands[1].1);
        }
        let string = format!("@text{}", strings.len());
        strings.push(format!("{string} = private constant [{} x i8] c\"{text}\\00\"\n", text.len() + 1));
        operands.resize(3, ("i64", "0"));
        let widen = |(index, &(ty, value))| to_bits(&format!("{name}.{index}"), ty, value);
        format!(
            "{}{name}.model = load ptr, ptr @model
             {name}.bits = call i64 {name}.model(ptr {string}, i64 {name}.0, i64 {name}.1, i64 {name}.2)\n{}",
            operands.iter().enumerate().map(widen).collect::<String>(),
            from_bits(name, ty, &format!("{name}.bits"))
        )
    });
    format!("{library}{}", strings.concat())
}

fn caller((index, Subject { case, tier, .. }): (usize, &Subject)) -> String {
    let spelled = |ty: Type| match ty.bits() {
        8 => "i8".into(),
        _ => ty.to_string().replace("f32", "float").replace("f64", "double"),
    };
    let whole = WHOLE_POWERS.split(' ').find(|power| case.name.ends_with(power)).unwrap_or_default();
    let whole = whole.replace("x^", "_to_").replace('-', "minus");
    let (mut body, mut arguments) = (String::new(), Vec::new());
    for (argument, name) in case.arguments.iter().zip(["%x", "%y"]) {
        if argument.constant.is_some() && (case.operation == Operation::DivideByScale || !whole.is_empty()) {
            continue;
        }
        let bits = argument.constant.map_or(name.into(), |bits| (bits as i64).to_string());
        body += &from_bits(&format!("{name}.value"), &spelled(argument.ty), &bits);
        arguments.push(format!("{} {name}.value", spelled(argument.ty)));
    }
    let width = match (case.operation, case.arguments.last().unwrap().ty) {
        (Operation::Ipowi, Type::Int(bits)) | (_, Type::Int(bits @ 64)) => bits.to_string(),
        _ => String::new(),
    };
    let (result, suffix) = (spelled(case.result), if case.name.starts_with("f32") { "f" } else { "" });
    let name = format!("{}{width}{suffix}{whole}", function_name(case));
    let callee = format!("truepow_{tier}_{name}").replace("__", "_");
    body += &format!(
        "%r = call {result} @{callee}({})\n{}",
        arguments.join(", "),
        to_bits("%bits", &result, "%r")
    );
    format!("define i64 @subject_{index}(i64 %x, i64 %y) {{\n{body}ret i64 %bits\n}}\n")
}

/// Instructions that define `name` as the i64 with a value's bits.
fn to_bits(name: &str, ty: &str, value: &str) -> String {
    match ty {
        "float" | "i32" => {
            format!("{name}.word = bitcast {ty} {value} to i32\n{name} = zext i32 {name}.word to i64\n")
        }
        "i8" => format!("{name} = zext i8 {value} to i64\n"),
        _ => format!("{name} = bitcast {ty} {value} to i64\n"),
    }
}

/// The inverse of [`to_bits`].
fn from_bits(name: &str, ty: &str, value: &str) -> String {
    match ty {
        "float" | "i32" => {
            format!("{name}.word = trunc i64 {value} to i32\n{name} = bitcast i32 {name}.word to {ty}\n")
        }
        "i8" => format!("{name} = trunc i64 {value} to i8\n"),
        _ => format!("{name} = bitcast i64 {value} to {ty}\n"),
    }
}
