//! Turns whatever device code a module holds into one LLVM module.

use super::{kernels, names};
use crate::{
    arch::Arch,
    backend::llvm,
    error::Error,
    mlir::{
        cursor::{Cursor, Vocabulary},
        ir::{self, OpRef},
        session::Session,
    },
};
use inkwell::{
    context::Context,
    module::{Linkage, Module},
    targets::TargetMachine,
};
use melior::ir::{attribute::StringAttribute, operation::OperationLike};
use std::collections::HashSet;

/// The module that holds the functions of all sequences, once each.
pub const LIBRARY: &str = "truepow.sequences";

/// Which of the ops outside any `gpu.module` are the host's, and what becomes of them.
#[derive(Clone, Copy, PartialEq)]
pub enum HostCode {
    /// All are dropped if any launches a kernel.
    AsGiven,
    /// The kernels were made here, and the functions that launch them are dropped.
    Dropped,
    /// The same, but everything stays in its place, to show how the kernels are launched.
    Kept,
}

/// Puts all device code in `gpu.module`s that target the architecture.
pub fn gather(
    session: &Session,
    module: &mut melior::ir::Module,
    arch: Arch,
    host_code: HostCode,
) -> Result<(), Error> {
    let has = |module: &melior::ir::Module, name| {
        ir::descendants(ir::root(module)).any(|(op, _)| ir::name(op) == name)
    };
    session.context.get_or_load_dialect("gpu");
    session.context.get_or_load_dialect("nvvm");
    if has(module, "gpu.launch") {
        session.run(module, "gpu-kernel-outlining")?;
    }
    let (root, has_host_code) =
        (ir::root(module), host_code == HostCode::AsGiven && has(module, "gpu.launch_func"));
    let vocabulary = Vocabulary::of(root);
    let containers: Vec<_> = ir::descendants(root)
        .map(|(op, _)| op)
        .filter(|&op| ir::name(op) == "builtin.module" && host_code != HostCode::Kept)
        .collect();
    for container in
        containers.into_iter().filter(|&op| ir::ancestry(op).all(|outer| ir::name(outer) == "builtin.module"))
    {
        let loose = ir::children(container).into_iter().filter(|&op| !ir::name(op).ends_with(".module"));
        // SAFETY: each op is in the container, and no other handle to one is kept.
        let loose: Vec<_> = loose.map(|op| (kernels::launches(op), unsafe { ir::detach(op) })).collect();
        let loose: Vec<_> =
            loose.into_iter().filter_map(|(launches, op)| (!launches).then_some(op)).collect();
        if !has_host_code && !loose.is_empty() {
            let home = add_module(container, "truepow.functions");
            for op in loose {
                Cursor::inside(home, &vocabulary).insert(op);
            }
        }
    }
    let targets = vocabulary.attribute(format!("[#nvvm.target<chip = \"{arch}\">]"));
    gpu_modules(root).for_each(|op| ir::set_attribute(op, "targets", targets));
    // Only loops get the tuned form.
    if llvm::uses(root, &["linalg"]) {
        session.run(module, "convert-linalg-to-loops")?;
    }
    Ok(())
}

/// Adds an empty `gpu.module`.
pub fn add_module<'c>(container: OpRef<'c>, name: &str) -> OpRef<'c> {
    let vocabulary = Vocabulary::of(container);
    let module = Cursor::inside(container, &vocabulary).op("gpu.module", &[]);
    module.set("sym_name", format!("{name:?}")).region(&[]).finish(&[])
}

/// Lowers to the LLVM dialect, and runs `more` passes on the whole module.
pub fn lower(session: &Session, module: &mut melior::ir::Module, more: &str) -> Result<(), Error> {
    let root = ir::root(module);
    // These passes fold the whole module as they go, which takes longer than all the rest.
    let structured = match llvm::uses(root, &["vector", "memref", "affine"]) {
        true => format!("{},{},convert-vector-to-llvm", llvm::STRUCTURED_LOWERING, llvm::BRANCH_LOWERING),
        false => llvm::BRANCH_LOWERING.to_owned(),
    };
    let tensor_cores = if llvm::uses(root, &["nvgpu"]) { "convert-nvgpu-to-nvvm," } else { "" };
    let depth = gpu_modules(root).map(|op| ir::ancestry(op).count() - 2).max().unwrap_or(0);
    let nested = (0..=depth).map(|depth| {
        format!("{}gpu.module(convert-gpu-to-nvvm){}", "builtin.module(".repeat(depth), ")".repeat(depth))
    });
    // convert-gpu-to-nvvm would give each function a C wrapper, and call one for each declaration.
    let functions = if llvm::uses(root, &["func"]) { "convert-func-to-llvm," } else { "" };
    let inline_ptx = if llvm::uses(root, &["nvvm", "nvgpu"]) { "convert-nvvm-to-llvm," } else { "" };
    session.run(
        module,
        &format!(
            "{tensor_cores}{structured},{functions}{},{inline_ptx}reconcile-unrealized-casts{more}",
            nested.collect::<Vec<_>>().join(",")
        ),
    )
}

/// Translates and links every `gpu.module`. Gives a warning for each public name that had to change.
pub fn link<'l>(
    session: &Session,
    module: &melior::ir::Module,
    context: &'l Context,
    machine: &TargetMachine,
) -> Result<(Module<'l>, Vec<String>), Error> {
    let (mut whole, mut warnings, mut taken) = (None::<Module>, Vec::new(), HashSet::new());
    let layout = StringAttribute::new(
        session.context,
        &machine.get_target_data().get_data_layout().as_str().to_string_lossy(),
    )
    .into();
    for op in gpu_modules(ir::root(module)) {
        // Loads and stores that state no alignment take the layout's. LLVM's default would split an i64.
        ir::set_attribute(op, "llvm.data_layout", layout);
        let part = llvm::translate(session, op, context)?;
        llvm::set_target(&part, machine);
        warnings.extend(names::make_valid(&part, ir::text(op, "sym_name").unwrap_or_default(), &mut taken));
        match &whole {
            Some(whole) => {
                whole.link_in_module(part).map_err(|message| Error::at(None, message.to_string()))?
            }
            None => whole = Some(part),
        }
    }
    let whole = whole.unwrap_or_else(|| context.create_module("empty"));
    let library = gpu_modules(ir::root(module)).filter(|&op| ir::text(op, "sym_name") == Some(LIBRARY));
    let sequences =
        library.flat_map(ir::children).filter_map(|op| whole.get_function(ir::text(op, "sym_name")?));
    sequences.for_each(|function| function.set_linkage(Linkage::Internal));
    llvm::set_target(&whole, machine);
    Ok((whole, warnings))
}

/// The kernels' names, before they are lowered.
pub fn kernels(root: OpRef) -> Vec<String> {
    let is_kernel = |op: &OpRef| op.has_attribute("gpu.kernel") || op.has_attribute("nvvm.kernel");
    gpu_modules(root)
        .flat_map(ir::children)
        .filter(is_kernel)
        .filter_map(|op| ir::text(op, "sym_name"))
        .map(Into::into)
        .collect()
}

fn gpu_modules(root: OpRef) -> impl Iterator<Item = OpRef> {
    ir::descendants(root).map(|(op, _)| op).filter(|&op| ir::name(op) == "gpu.module")
}
