//! Links libdevice for the math ops that are not truepow's, if there are any.

use crate::{
    error::Error,
    mlir::{
        ir::{self, OpRef},
        shim::position,
    },
    toolkit,
};
use inkwell::{
    context::AsContextRef,
    intrinsics::Intrinsic,
    memory_buffer::MemoryBuffer,
    module::{Linkage, Module},
    values::{BasicValue, FunctionValue},
};
use melior::ir::operation::OperationLike;
use rustc_hash::FxHashMap;
use std::{ffi::c_void, path::Path};

/// libdevice's functions that are single instructions, with LLVM's names for them.
const INSTRUCTIONS: [(&str, &str); 11] = [
    ("fabs", "fabs"),
    ("sqrt", "sqrt"),
    ("fma", "fma"),
    ("floor", "floor"),
    ("ceil", "ceil"),
    ("trunc", "trunc"),
    ("rint", "roundeven"),
    ("round", "round"),
    ("copysign", "copysign"),
    ("fmax", "maxnum"),
    ("fmin", "minnum"),
];

/// The names that ops had before lowering, by location.
pub struct Callers(FxHashMap<*const c_void, String>);

impl Callers {
    pub fn record(root: OpRef) -> Self {
        let ops = ir::descendants(root)
            .map(|(op, _)| op)
            .filter(|&op| ir::dialect(op) == "math" || ir::name(op) == "arith.remf");
        Self(ops.map(|op| (op.location().to_raw().ptr, ir::name(op).to_owned())).collect())
    }

    /// The name and position of an op that became a call to this function.
    pub fn find(&self, lowered: OpRef, callee: &str) -> (&str, Option<String>) {
        let call = ir::descendants(lowered).find(|&(op, _)| ir::text(op, "callee") == Some(callee));
        let location = call.map(|(op, _)| op.location());
        let name = location.and_then(|location| self.0.get(&location.to_raw().ptr));
        (name.map_or("a call", String::as_str), location.and_then(position))
    }
}

/// Defines the libdevice functions that a module calls. They do not flush.
pub fn link<'c>(
    module: &Module,
    path: Option<&Path>,
    caller: impl Fn(&str) -> (&'c str, Option<String>),
) -> Result<(), Error> {
    needed(module).for_each(|(name, function)| use_instruction(module, &name, function));
    let Some((name, _)) = needed(module).next() else { return Ok(()) };
    let problem = |name: &str, cause: &str| {
        let (op, location) = caller(name);
        Error::at(location, format!("{op} needs {name} from libdevice, {cause}"))
    };
    let library = read(path, module.get_context()).map_err(|cause| problem(&name, &cause))?;
    library.set_triple(&module.get_triple());
    library.set_data_layout(&module.get_data_layout());
    // The linker takes such functions only if they are used.
    let defined = library
        .get_functions()
        .filter(|function| function.count_basic_blocks() > 0 && function.get_linkage() == Linkage::External);
    defined.for_each(|function| function.set_linkage(Linkage::LinkOnceODR));
    module
        .link_in_module(library)
        .map_err(|cause| problem(&name, &format!("which cannot be linked: {cause}")))?;
    let linked = module.get_functions().filter(|function| {
        function.get_linkage() == Linkage::LinkOnceODR && function.get_name().to_bytes().starts_with(b"__")
    });
    linked.for_each(|function| function.set_linkage(Linkage::Internal));
    needed(module).next().map_or(Ok(()), |(name, _)| Err(problem(&name, "which has no such function")))
}

/// Reads libdevice from this path, or from the toolkit. An error is a clause that follows its name.
pub fn read<'l>(path: Option<&Path>, context: impl AsContextRef<'l>) -> Result<Module<'l>, String> {
    let fix = "pass --libdevice, set CUDA_HOME to a CUDA toolkit, or run `pip install nvidia-nvvm`";
    let path = path.map(Path::to_path_buf).or_else(|| toolkit::find("nvvm/libdevice/libdevice.10.bc"));
    let path = path.ok_or_else(|| format!("which was not found; {fix}"))?;
    let unreadable = |cause: String| format!("but {} cannot be read ({cause}); {fix}", path.display());
    let bytes = std::fs::read(&path).map_err(|cause| unreadable(cause.to_string()))?;
    let buffer = MemoryBuffer::create_from_memory_range_copy(&bytes, "libdevice");
    Module::parse_bitcode_from_buffer(&buffer, context).map_err(|cause| unreadable(cause.to_string()))
}

/// The libdevice functions that are called and not defined.
fn needed<'l>(module: &Module<'l>) -> impl Iterator<Item = (String, FunctionValue<'l>)> {
    let is_used =
        |function: &FunctionValue| function.as_global_value().as_pointer_value().get_first_use().is_some();
    let declared = module
        .get_functions()
        .filter(move |function| function.count_basic_blocks() == 0 && is_used(function));
    declared
        .map(|function| (function.get_name().to_string_lossy().into_owned(), function))
        .filter(|(name, _)| name.starts_with("__nv_"))
}

fn use_instruction<'l>(module: &Module<'l>, name: &str, function: FunctionValue<'l>) {
    let stem = &name["__nv_".len()..];
    let instruction =
        INSTRUCTIONS.iter().find(|(known, _)| [stem, stem.strip_suffix('f').unwrap_or(stem)].contains(known));
    let result = function.get_type().get_return_type().filter(|ty| ty.is_float_type());
    let intrinsic = instruction
        .zip(result)
        .and_then(|((_, name), ty)| Intrinsic::find(&format!("llvm.{name}"))?.get_declaration(module, &[ty]));
    if let Some(intrinsic) = intrinsic.filter(|intrinsic| intrinsic.get_type() == function.get_type()) {
        function.replace_all_uses_with(intrinsic);
    }
}
