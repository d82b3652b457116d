//! The functions between Rust and a program, as MLIR text.

use super::ArrayType;
use crate::backend::driver::KERNEL;
use melior::ir::TypeLike;

/// A function that takes and gives memrefs alone, and calls the user's.
const WRAPPER: &str = "truepow_program";

/// The text of [`WRAPPER`].
pub fn wrapper(callee: &str, [operands, results]: &[Vec<melior::ir::Type>; 2]) -> String {
    let buffer = |&ty: &melior::ir::Type| ArrayType::of(ty).expect("it was checked").spelled("memref", ty);
    let list = |items: &mut dyn Iterator<Item = String>| items.collect::<Vec<_>>().join(", ");
    let take = |(k, ty): (usize, &melior::ir::Type)| match (buffer(ty), ty.is_tensor()) {
        (buffer, true) => format!("%x{k} = bufferization.to_tensor %in{k} restrict : {buffer} to {ty}\n"),
        (buffer, _) if ty.is_mem_ref() => format!("%x{k} = memref.cast %in{k} : {buffer} to {buffer}\n"),
        (buffer, _) => format!("%x{k} = memref.load %in{k}[] : {buffer}\n"),
    };
    let give = |(k, ty): (usize, &melior::ir::Type)| match (buffer(ty), ty.is_tensor()) {
        (buffer, true) => format!("%out{k} = bufferization.to_buffer %r#{k} read_only : {ty} to {buffer}\n"),
        (buffer, _) if ty.is_mem_ref() => format!("%out{k} = memref.cast %r#{k} : {buffer} to {buffer}\n"),
        (buffer, _) => {
            format!("%out{k} = memref.alloc() : {buffer}\nmemref.store %r#{k}, %out{k}[] : {buffer}\n")
        }
    };
    let names = |stem: &str, count: usize| list(&mut (0..count).map(|k| format!("%{stem}{k}")));
    let [from, to] = [operands, results].map(|types| list(&mut types.iter().map(ToString::to_string)));
    let (buffers, count) = (list(&mut results.iter().map(buffer)), results.len());
    let (bound, returned) = match count {
        0 => Default::default(),
        _ => (format!("%r:{count} ="), format!("{} : {buffers}", names("out", count))),
    };
    format!(
        "func.func @{WRAPPER}({}) -> ({buffers}) attributes {{llvm.emit_c_interface}} {{
           {}{bound} func.call @{callee}({}) : ({from}) -> ({to})
           {}return {returned}
         }}",
        list(&mut operands.iter().enumerate().map(|(k, ty)| format!("%in{k}: {}", buffer(ty)))),
        operands.iter().enumerate().map(take).collect::<String>(),
        names("x", operands.len()),
        results.iter().enumerate().map(give).collect::<String>(),
    )
}

/// The driver, which takes room for the results' descriptors, and an array of pointers to those of the operands.
pub fn spreader(operands: usize, has_results: bool) -> String {
    let load = |k| {
        format!(
            "%at{k} = llvm.getelementptr %operands[{k}] : (!llvm.ptr) -> !llvm.ptr, !llvm.ptr
             %x{k} = llvm.load %at{k} : !llvm.ptr -> !llvm.ptr\n"
        )
    };
    let arguments: Vec<_> = has_results
        .then(|| "%results".into())
        .into_iter()
        .chain((0..operands).map(|k| format!("%x{k}")))
        .collect();
    format!(
        "llvm.func @{KERNEL}(%results: !llvm.ptr, %operands: !llvm.ptr) {{
           {}llvm.call @_mlir_ciface_{WRAPPER}({}) : ({}) -> ()
           llvm.return
         }}",
        (0..operands).map(load).collect::<String>(),
        arguments.join(", "),
        vec!["!llvm.ptr"; arguments.len()].join(", ")
    )
}
