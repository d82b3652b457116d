//! The MLIR around a subject's `@apply`.

use truepow::{
    cases::Case,
    graph::{Instruction, Type},
};

/// The elements that a thread of [`counted`] takes. They share the constants, as in a real kernel.
pub const COUNTED_ELEMENTS: usize = 8;
/// How often [`chain`] applies the operation.
pub const CHAIN_LENGTH: usize = 256;
const CHAIN_UNROLLING: usize = 4;

pub fn shaped(ty: Type, lanes: usize) -> String {
    if lanes == 1 { ty.to_string() } else { format!("vector<{lanes}x{ty}>") }
}

pub fn bits_of(ty: Type) -> Type {
    Type::Int(ty.bits())
}

/// A line that gives `name` the number in `value`, as another type.
pub fn cast(name: &str, value: &str, from: Type, to: Type, lanes: usize) -> String {
    let op = match (from, to) {
        _ if from == to => "bitcast",
        (Type::Int(_), Type::Float(_)) => "sitofp",
        (Type::Int(_), _) => {
            if from.bits() < to.bits() {
                "extsi"
            } else {
                "trunci"
            }
        }
        _ => {
            if from.bits() < to.bits() {
                "extf"
            } else {
                "truncf"
            }
        }
    };
    format!("{name} = arith.{op} {value} : {} to {}\n", shaped(from, lanes), shaped(to, lanes))
}

/// A line that gives `name` the bits of `value`, as another type of the same width.
pub fn bitcast(name: &str, value: &str, from: Type, to: Type, lanes: usize) -> String {
    format!("{name} = arith.bitcast {value} : {} to {}\n", shaped(from, lanes), shaped(to, lanes))
}

/// The first lines of the case's function, after which `%x` and `%y` are its operands.
pub fn opening(case: &Case, lanes: usize) -> String {
    let constants = case.arguments.len() - case.inputs().len();
    case.function(lanes).split_inclusive('\n').take(1 + constants).collect()
}

/// The case's function on scalars, with its ops in the body of a `linalg.generic`.
pub fn in_linalg(case: &Case) -> String {
    let (function, opening) = (case.function(1), opening(case, 1));
    let (ops, result) = (&function[opening.len()..function.rfind("return").expect("an end")], case.result);
    format!(
        "{opening}%cell = memref.alloca() : memref<{result}>
         linalg.generic {{indexing_maps = [affine_map<() -> ()>], iterator_types = []}} outs(%cell : memref<{result}>) {{
           ^body(%old: {result}): {ops} linalg.yield %r : {result}
         }}
         %result = memref.load %cell[] : memref<{result}>
         return %result : {result} }}"
    )
}

/// Lets LLVM drop a function once it is inlined.
pub fn internal(module: &str, function: &str) -> String {
    let start = module.find(&format!("func.func @{function}(")).expect("the module has the function");
    let attributes = " attributes {llvm.linkage = #llvm.linkage<internal>} {\n";
    module[..start].to_owned() + &module[start..].replacen(" {\n", attributes, 1)
}

fn list(types: &[Type], item: impl Fn(usize, Type) -> String) -> String {
    types.iter().enumerate().map(|(k, &ty)| item(k, ty)).collect::<Vec<_>>().join(", ")
}

/// A line that gives `name` the result of `@apply`.
pub fn call(name: &str, case: &Case, operand: impl Fn(usize) -> String) -> String {
    let (values, types) =
        (list(&case.inputs(), |k, _| operand(k)), list(&case.inputs(), |_, ty| ty.to_string()));
    format!("{name} = func.call @apply({values}) : ({types}) -> {}\n", case.result)
}

/// An `@apply` that only mixes the bits of its first `used` operands.
pub fn copy(case: &Case, lanes: usize, used: usize) -> String {
    let (bits, result) = (bits_of(case.result), shaped(case.result, lanes));
    let parameters = list(&case.inputs(), |k, ty| format!("%v{k}: {}", shaped(ty, lanes)));
    let mut body = String::new();
    for (k, ty) in case.inputs().into_iter().take(used).enumerate() {
        body += &bitcast(&format!("%bits{k}"), &format!("%v{k}"), ty, bits_of(ty), lanes);
        body += &cast(&format!("%sized{k}"), &format!("%bits{k}"), bits_of(ty), bits, lanes);
    }
    if used > 1 {
        body += &format!("%mixed = arith.xori %sized0, %sized1 : {}\n", shaped(bits, lanes));
    }
    body += &bitcast("%r", if used > 1 { "%mixed" } else { "%sized0" }, bits, case.result, lanes);
    format!("func.func @apply({parameters}) -> {result} {{\n{body}return %r : {result}\n}}\n")
}

/// A `@chain` in which each result feeds the next operands, which nevertheless keep their values.
///
/// The result is masked with the block's y index, which no compiler knows to be zero. That is one instruction of
/// inline assembly for each word of an operand, so LLVM can neither merge it with a subject's code, nor see which
/// bits of a result are never set.
pub fn chain(case: &Case) -> String {
    let (inputs, result) = (case.inputs(), case.result);
    let (mut before, mut body, word) = (String::new(), String::new(), Type::Int(32));
    let holder = |ty: Type| Type::Int(ty.bits().max(32));
    for (k, &ty) in inputs.iter().enumerate() {
        before += &bitcast(&format!("%own{k}"), &format!("%v{k}"), ty, bits_of(ty), 1);
        before += &cast(&format!("%bits{k}"), &format!("%own{k}"), bits_of(ty), holder(ty), 1);
    }
    for step in 0..CHAIN_UNROLLING {
        body += &cast(&format!("%held{step}"), &format!("%last{step}"), bits_of(result), holder(result), 1);
        for (k, &ty) in inputs.iter().enumerate() {
            let at = format!("{step}_{k}");
            let (assembly, constraints) = join(holder(ty) != word, holder(result) != word);
            body += &format!(
                "%joined{at} = llvm.inline_asm \"{assembly}{}\", \"{constraints}\" %bits{k}, %held{step}, %zero : ({}, {}, i32) -> {1}\n",
                Instruction::MARK,
                holder(ty),
                holder(result)
            );
            body += &cast(&format!("%mixed{at}"), &format!("%joined{at}"), holder(ty), bits_of(ty), 1);
            body += &bitcast(&format!("%v{at}"), &format!("%mixed{at}"), bits_of(ty), ty, 1);
        }
        body += &call(&format!("%r{step}"), case, |k| format!("%v{step}_{k}"));
        body += &bitcast(&format!("%last{}", step + 1), &format!("%r{step}"), result, bits_of(result), 1);
    }
    let (parameters, bits) = (list(&inputs, |k, ty| format!("%v{k}: {ty}")), bits_of(result));
    format!(
        "func.func @chain({parameters}) -> {result} {{
           %block = gpu.block_id y
           %y = arith.index_cast %block : index to i64
           %zero = arith.trunci %y : i64 to i32
           {before}
           %seed = arith.constant 0 : {bits}
           %length = arith.constant {CHAIN_LENGTH} : i32
           %step = arith.constant {CHAIN_UNROLLING} : i32
           %last = scf.for %i = %zero to %length step %step iter_args(%last0 = %seed) -> {bits} : i32 {{
             {body}
             scf.yield %last{CHAIN_UNROLLING} : {bits}
           }} {{loop_annotation = #llvm.loop_annotation<unroll = <disable = true>>}}
           %r = arith.bitcast %last : {bits} to {result}
           return %r : {result}
         }}\n"
    )
}

/// Assembly for operand ^ (result & zero), a word at a time, and its constraints. Every word of both takes part.
fn join(is_operand_wide: bool, is_result_wide: bool) -> (&'static str, &'static str) {
    match (is_operand_wide, is_result_wide) {
        (false, false) => ("lop3.b32 $0, $1, $2, $3, 0x78;", "=r,r,r,r"),
        (false, true) => (
            "{ .reg .b32 l, h; mov.b64 {l, h}, $2; lop3.b32 l, $1, l, $3, 0x78; lop3.b32 $0, l, h, $3, 0x78; }",
            "=r,r,l,r",
        ),
        (true, false) => (
            "{ .reg .b32 l, h; mov.b64 {l, h}, $1; lop3.b32 l, l, $2, $3, 0x78; lop3.b32 h, h, $2, $3, 0x78; mov.b64 $0, {l, h}; }",
            "=l,l,r,r",
        ),
        (true, true) => (
            "{ .reg .b32 l, h, a, b; mov.b64 {l, h}, $1; mov.b64 {a, b}, $2; lop3.b32 l, l, a, $3, 0x78; lop3.b32 h, h, b, $3, 0x78; mov.b64 $0, {l, h}; }",
            "=l,l,l,r",
        ),
    }
}

/// A `gpu.module` with a kernel of this name and no loop, whose loads and stores all stay as they are.
pub fn counted(name: &str, case: &Case, function: &str) -> String {
    let types: Vec<_> = case.inputs().into_iter().chain([case.result]).collect();
    let (last, mut body) = (types.len() - 1, String::new());
    let aligned = |ty: Type| format!("{{alignment = {}}}", ty.bytes());
    for (k, &ty) in types.iter().enumerate() {
        let row = format!("!llvm.array<{COUNTED_ELEMENTS} x {}>", bits_of(ty));
        for element in 0..COUNTED_ELEMENTS {
            body += &format!(
                "%at{element}_{k} = llvm.getelementptr %array{k}[%thread, {element}] : (!llvm.ptr<1>, i32) -> !llvm.ptr<1>, {row}\n"
            );
        }
    }
    for element in 0..COUNTED_ELEMENTS {
        for (k, &ty) in types[..last].iter().enumerate() {
            let at = format!("{element}_{k}");
            body += &format!(
                "%bits{at} = llvm.load volatile %at{at} {} : !llvm.ptr<1> -> {}\n",
                aligned(ty),
                bits_of(ty)
            );
            body += &bitcast(&format!("%v{at}"), &format!("%bits{at}"), bits_of(ty), ty, 1);
        }
        let bits = bits_of(case.result);
        body += &call(&format!("%r{element}"), case, |k| format!("%v{element}_{k}"));
        body += &bitcast(&format!("%out{element}"), &format!("%r{element}"), case.result, bits, 1);
        body += &format!(
            "llvm.store volatile %out{element}, %at{element}_{last} {} : {bits}, !llvm.ptr<1>\n",
            aligned(case.result)
        );
    }
    let (parameters, function) =
        (list(&types, |k, _| format!("%array{k}: !llvm.ptr<1>")), internal(function, "apply"));
    format!(
        "gpu.module @{name} {{
           {function}
           gpu.func @{name}({parameters}) kernel {{
             %thread = nvvm.read.ptx.sreg.tid.x : i32
             {body}
             gpu.return
           }}
         }}\n"
    )
}

/// A kernel of this many `math.powf` ops, each on the two results before it.
pub fn powers(ops: usize) -> String {
    let body: String =
        (0..ops).map(|k| format!("%v{} = math.powf %v{k}, %v{} : f32\n", k + 2, k + 1)).collect();
    format!(
        "gpu.module @powers {{
           gpu.func @powers(%out: !llvm.ptr<1>, %v0: f32, %v1: f32) kernel {{
             {body}
             llvm.store %v{}, %out : f32, !llvm.ptr<1>
             gpu.return
           }}
         }}\n",
        ops + 1
    )
}
