//! Makes kernels of a program on tensors and memrefs.

use crate::{
    Options,
    backend::arrays,
    error::{Error, Severity},
    mlir::{
        cursor::{Cursor, Vocabulary},
        ir::{self, OpRef},
        pipeline::{OUTLINING, TO_KERNELS},
        session::Session,
        shim,
    },
};
use melior::ir::{Module, operation::OperationLike};

/// Whether a module has work for kernels outside of any. If it launches its own, the rest is the host's.
pub fn are_missing(root: OpRef) -> bool {
    let is_outside = |op| ir::ancestry(op).all(|outer| ir::name(outer) != "gpu.module");
    !ir::descendants(root).any(|(op, _)| ir::name(op).starts_with("gpu.launch"))
        && ir::descendants(root).any(|(op, _)| arrays::is_parallel(op) && is_outside(op))
}

/// Leaves a kernel for each fused `linalg` op and each parallel loop, which their function then launches.
pub fn make(session: &Session, module: &mut Module, options: &Options) -> Result<(), Error> {
    arrays::to_linalg(session, module, options)?;
    arrays::bufferise(session, module)?;
    session.run(module, "scf-forall-to-parallel,lower-affine")?;
    session.context.get_or_load_dialect("scf");
    let serial: Vec<_> =
        ir::descendants(ir::root(module)).map(|(op, _)| op).filter(|&op| is_serial(op)).collect();
    serial.into_iter().for_each(give_one_thread);
    session.run(module, &format!("func.func({TO_KERNELS}),canonicalize"))?;
    ir::children(ir::root(module)).into_iter().for_each(number_kernels);
    session.run(module, OUTLINING)?;
    let hosts = ir::children(ir::root(module)).into_iter().filter(|&op| launches(op));
    let is_work =
        |&op: &OpRef| ir::dialect(op) == "math" || matches!(ir::name(op), "memref.load" | "memref.store");
    for op in hosts.filter_map(|host| ir::descendants(host).map(|(op, _)| op).find(is_work)) {
        let message = format!(
            "{} is in no kernel, and is left to the host; `--emit mlir` shows the host's code",
            ir::name(op)
        );
        shim::report(ir::location(op), Severity::Warning, &message);
    }
    Ok(())
}

pub fn launches(function: OpRef) -> bool {
    ir::descendants(function).any(|(op, _)| ir::name(op) == "gpu.launch_func")
}

/// Outlining would give all of a function's kernels one name.
fn number_kernels(function: OpRef) {
    let launches = ir::descendants(function).filter(|&(op, _)| ir::name(op) == "gpu.launch");
    for (index, (launch, _)) in launches.enumerate() {
        let name = format!("{}_kernel_{index}", ir::text(function, "sym_name").unwrap_or_default());
        ir::set_attribute(launch, "function", Vocabulary::of(launch).attribute(format!("@{name:?}")));
    }
}

/// Whether it is a `linalg` op that would become no parallel loop, and is in none.
fn is_serial(op: OpRef) -> bool {
    let loops =
        op.attribute("iterator_types").map(ir::elements).ok().filter(|_| ir::name(op) == "linalg.generic");
    loops.is_some_and(|loops| loops.iter().all(|kind| !kind.to_string().contains("parallel")))
        && ir::ancestry(op).all(|outer| !matches!(ir::name(outer), "scf.parallel" | "gpu.module"))
}

fn give_one_thread(op: OpRef) {
    let vocabulary = Vocabulary::of(op);
    let (before, index) = (Cursor::before(op, &vocabulary), vocabulary.ty("index"));
    let [zero, one] = [0, 1]
        .map(|value| before.op("arith.constant", &[]).set("value", format!("{value} : index")).value(index));
    let once =
        before.op("scf.parallel", &[zero, one, one]).segments(&[1, 1, 1, 0]).region(&[index]).finish(&[]);
    let body = Cursor::inside(once, &vocabulary);
    // SAFETY: the op is in a block, has no results, and its handle is not used again.
    body.insert(unsafe { ir::detach(op) });
    body.op("scf.reduce", &[]).finish(&[]);
}
