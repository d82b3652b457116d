//! Says which operation a call is.

use super::ir::{self, DEFERRED, Value};
use crate::{
    Format,
    graph::Type,
    names::{Callee, Passed},
};
use inkwell::{
    attributes::{Attribute, AttributeLoc},
    llvm_sys::core as c,
    module::Module,
    types::FunctionType,
    values::AsValueRef,
};

/// A call to one of truepow's operations.
pub struct Call<'m> {
    pub name: &'m str,
    pub callee: Callee,
    /// Why it cannot be rewritten.
    pub obstacle: Option<String>,
    /// Whether an earlier run has taken it from the host.
    pub is_deferred: bool,
}

pub fn recognise(call: Value) -> Option<Call> {
    let function = call.callee()?;
    let name = function.name().strip_prefix(DEFERRED).unwrap_or(function.name());
    // That is all that is left of libdevice's exp2f, once it has been inlined.
    let is_instruction =
        name.starts_with("llvm.nvvm.ex2.approx.") && call.scalar() == Some(Type::Float(Format::F32));
    let callee = Callee::parse(if is_instruction { "__nv_fast_exp2f" } else { name })?;
    let operands: Vec<_> = call.operands().into_iter().map(|operand| ir::passed(operand.ty())).collect();
    let (fits, has_other_type) =
        (callee.takes(&operands, &ir::passed(call.ty())), call.operands().first()?.scalar().is_none());
    // A program may have a function of its own by such a name, or a wrapper.
    if callee.is_plain && !fits && !has_other_type
        || (callee.is_plain || callee.obstacle.is_some()) && function.is_defined()
    {
        return None;
    }
    let obstacle = match callee.obstacle {
        Some(obstacle) => Some(obstacle.into()),
        None if has_other_type => Some("its type is not supported".into()),
        None => (!fits).then(|| format!("its operands and result are not those of {name}")),
    };
    Some(Call { name, callee, obstacle, is_deferred: name != function.name() })
}

/// Makes a call go to a declaration that no other pass knows.
pub fn defer(module: &Module, call: Value) {
    let Some(Call { name, is_deferred: false, .. }) = recognise(call) else { return };
    // SAFETY: the value is a call.
    let ty = unsafe { FunctionType::new(c::LLVMGetCalledFunctionType(call.0)) };
    let name = format!("{DEFERRED}{name}");
    let function = module.get_function(&name).unwrap_or_else(|| module.add_function(&name, ty, None));
    let stores = call.operands().iter().any(|operand| ir::passed(operand.ty()) == Passed::Pointer);
    // With the value 0, `memory` means none.
    for name in ["nounwind", "willreturn"].into_iter().chain((!stores).then_some("memory")) {
        let attribute =
            module.get_context().create_enum_attribute(Attribute::get_named_enum_kind_id(name), 0);
        function.add_attribute(AttributeLoc::Function, attribute);
    }
    // SAFETY: a call's last operand is its callee, and the new one has the same type.
    unsafe { c::LLVMSetOperand(call.0, c::LLVMGetNumOperands(call.0) as u32 - 1, function.as_value_ref()) }
}
