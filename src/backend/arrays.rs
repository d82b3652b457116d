//! Takes a program on tensors and memrefs as far as `linalg` on buffers, with upstream's passes.

use crate::{
    Options,
    error::{Diagnostic, Error, Severity},
    files::Source,
    mlir::{
        foreign,
        ir::{self, OpRef},
        pass::{self, BackEnd},
        session::Session,
        shape::Shape,
        shim,
    },
};
use melior::ir::{Module, TypeLike, ValueLike, operation::OperationLike};

/// An op that only asks another for its sizes would keep that one from being fused, hence the second try.
const TO_BUFFERS: &str = "linalg-generalize-named-ops,linalg-fuse-elementwise-ops,resolve-ranked-shaped-type-result-dims,\
     linalg-fuse-elementwise-ops,empty-tensor-to-alloc-tensor,\
     one-shot-bufferize{bufferize-function-boundaries function-boundary-type-conversion=identity-layout-map \
     allow-return-allocs-from-loops},canonicalize,cse";

/// Parses MLIR. For a front end's own dialect, the error says what lowers it.
pub fn parse<'c>(session: &Session<'c>, source: &Source) -> Result<Module<'c>, Error> {
    if source.is_llvm() {
        return Err(Error::at(Some(source.name.clone()), "this is LLVM IR, where MLIR is needed"));
    }
    session.parse(source).map_err(with_advice)
}

/// Names the first op that no pass here lowers.
pub fn check(root: OpRef) -> Result<(), Error> {
    let advice = |op: OpRef| match ir::dialect(op) {
        "linalg" => (op.region_count() == 0
            && op.result_count() + op.operand_count() > 1
            && !ir::name(op).ends_with("yield"))
        .then(|| foreign::first_step("linalg"))?,
        "vector" | "emitc" | "spirv" => None,
        _ if op.operands().any(|value| Shape(value.r#type()).is_sparse()) => {
            foreign::first_step("sparse_tensor")
        }
        dialect => foreign::first_step(dialect),
    };
    match ir::descendants(root).find_map(|(op, _)| Some((op, advice(op)?))) {
        Some((op, advice)) => Err(Error::at(
            shim::position(op.location()),
            format!("{} cannot be lowered; {advice}", ir::name(op)),
        )),
        None => Ok(()),
    }
}

/// Whether an op works on whole arrays, or is a parallel loop.
pub fn is_parallel(op: OpRef) -> bool {
    ir::dialect(op) == "linalg"
        || matches!(ir::name(op), "scf.parallel" | "scf.forall" | "affine.parallel")
        || op.operands().any(|value| value.r#type().is_tensor())
}

/// Inlines every call, and puts each op on tensors in a `linalg` body. truepow folds first, as MLIR folds E8M0 wrongly.
pub fn to_linalg(session: &Session, module: &mut Module, options: &Options) -> Result<(), Error> {
    let folding = Options { fold_only: true, ..options.without_host() };
    session.listener.check(pass::run(ir::root(module), &folding, BackEnd::Host))?;
    session.run(module, "inline{default-pipeline=},convert-elementwise-to-linalg,convert-tensor-to-linalg")
}

/// Fuses elementwise ops, and gives every tensor a buffer.
pub fn bufferise(session: &Session, module: &mut Module) -> Result<(), Error> {
    session.run(module, TO_BUFFERS)?;
    let is_copy = |op: &OpRef| {
        ir::name(*op) == "memref.copy" && op.operands().all(|value| !value.r#type().is_unranked_mem_ref())
    };
    let copies: Vec<_> = ir::descendants(ir::root(module)).map(|(op, _)| op).filter(is_copy).collect();
    // SAFETY: each is such a copy, and the list has the only handle to it. As it was, it would call a library.
    copies.into_iter().for_each(|copy| unsafe { shim::copy_in_linalg(copy) });
    Ok(())
}

/// MLIR's parser knows upstream's dialects alone, and only says so.
fn with_advice(error: Error) -> Error {
    let Error::Rejected(diagnostics) = &error else { return error };
    let advise = |Diagnostic { location, message, .. }: &Diagnostic| {
        let name = message.split(['\'', '"', '`']).find(|word| word.contains('.') && !word.contains(' '))?;
        let advice = foreign::first_step(name.split('.').next()?)
            .filter(|_| message.to_lowercase().contains("dialect"))?;
        Some(Error::at(location.clone(), format!("{name} cannot be lowered; {advice}")))
    };
    diagnostics
        .iter()
        .filter(|diagnostic| diagnostic.severity == Severity::Error)
        .find_map(advise)
        .unwrap_or(error)
}
