//! Builds the calls that stand in an instruction's place.

use super::{ir::Value, survey::Rewrite};
use crate::policy::Lanes;
use inkwell::{
    GlobalVisibility, IntPredicate,
    attributes::{Attribute, AttributeLoc},
    builder::{Builder, BuilderError},
    llvm_sys::core as c,
    module::Module,
    types::{AsTypeRef, BasicTypeEnum},
    values::{AsValueRef, BasicValueEnum, FunctionValue, InstructionValue, IntValue},
};

#[derive(Clone, Copy)]
pub struct Callee<'m> {
    pub function: FunctionValue<'m>,
    /// The same for a processor that has an fma, if that is only known at run time.
    pub with_fma: Option<FunctionValue<'m>>,
}

pub struct Caller<'a, 'm> {
    pub module: &'a Module<'m>,
    pub builder: Builder<'m>,
    pub rewrite: &'a Rewrite<'m>,
    pub is_inlined: bool,
}

type Built<'m> = Result<BasicValueEnum<'m>, BuilderError>;

impl<'m> Caller<'_, 'm> {
    pub fn result(&self, callees: &[Callee<'m>]) -> Built<'m> {
        let old = self.rewrite.instruction;
        // SAFETY: it is an instruction.
        self.builder.position_before(&unsafe { InstructionValue::new(old.0) });
        match (old.basic().get_type(), callees) {
            (BasicTypeEnum::StructType(pair), _) => {
                let mut whole = pair.get_poison();
                for ((index, ty), &callee) in (0..).zip(pair.get_field_types()).zip(callees) {
                    whole = self
                        .builder
                        .build_insert_value(whole, self.of_type(ty, callee)?, index, "")?
                        .into_struct_value();
                }
                Ok(whole.into())
            }
            (ty, &[fraction, exponent]) => {
                let exponent = self.of_type(self.module.get_context().i32_type().into(), exponent)?;
                self.builder.build_store(old.operands()[1].basic().into_pointer_value(), exponent)?;
                self.of_type(ty, fraction)
            }
            (ty, _) => self.of_type(ty, callees[0]),
        }
    }

    fn of_type(&self, ty: BasicTypeEnum<'m>, callee: Callee<'m>) -> Built<'m> {
        let operands = self.rewrite.operands.iter().map(|&operand| operand.basic());
        let (BasicTypeEnum::VectorType(vector), Lanes::Fixed(1)) = (ty, self.rewrite.lanes) else {
            return self.call(ty, callee, operands.map(Ok));
        };
        let mut whole = vector.get_poison();
        for lane in 0..vector.get_size() {
            let lane = self.module.get_context().i32_type().const_int(lane.into(), false);
            let part = |operand| match operand {
                BasicValueEnum::VectorValue(vector) => self.builder.build_extract_element(vector, lane, ""),
                scalar => Ok(scalar),
            };
            let result = self.call(vector.get_element_type(), callee, operands.clone().map(part))?;
            whole = self.builder.build_insert_element(whole, result, lane, "")?;
        }
        Ok(whole.into())
    }

    fn call(
        &self,
        ty: BasicTypeEnum<'m>,
        callee: Callee<'m>,
        operands: impl Iterator<Item = Built<'m>>,
    ) -> Built<'m> {
        let pass = |(operand, parameter): (Built<'m>, BasicValueEnum<'m>)| {
            Ok(self.adapted(operand?, parameter.get_type())?.into())
        };
        let arguments = operands
            .zip(callee.function.get_param_iter())
            .map(pass)
            .collect::<Result<Vec<_>, BuilderError>>()?;
        let [plain, with_fma] = [Some(callee.function), callee.with_fma]
            .map(|it| it.map(|it| it.as_global_value().as_pointer_value()));
        let call = match plain.zip(with_fma) {
            Some((plain, with_fma)) => {
                let chosen =
                    self.builder.build_select(self.has_fma()?, with_fma, plain, "")?.into_pointer_value();
                self.builder.build_indirect_call(callee.function.get_type(), chosen, &arguments, "")?
            }
            None => self.builder.build_call(callee.function, &arguments, "")?,
        };
        if !self.is_inlined {
            let never = self
                .module
                .get_context()
                .create_enum_attribute(Attribute::get_named_enum_kind_id("noinline"), 0);
            call.add_attribute(AttributeLoc::Function, never);
        }
        self.builder.build_bit_cast(call.try_as_basic_value().unwrap_basic(), ty, "")
    }

    /// As `__builtin_cpu_supports("fma")` does: it is bit 14 of the fourth word that the compiler's runtime fills.
    fn has_fma(&self) -> Result<IntValue<'m>, BuilderError> {
        let (name, word) = ("__cpu_model", self.module.get_context().i32_type());
        let model = self
            .module
            .get_global(name)
            .unwrap_or_else(|| self.module.add_global(word.array_type(4), None, name));
        model.set_visibility(GlobalVisibility::Hidden);
        // SAFETY: the index is within those words.
        let features = unsafe { model.as_pointer_value().const_gep(word, &[word.const_int(3, false)]) };
        let features = self.builder.build_load(word, features, "")?.into_int_value();
        let bit = self.builder.build_and(features, word.const_int(1 << 14, false), "")?;
        self.builder.build_int_compare(IntPredicate::NE, bit, word.const_zero(), "")
    }

    /// Narrow floats are passed as integers, and the one exponent of `llvm.powi` goes in every lane.
    fn adapted(&self, value: BasicValueEnum<'m>, ty: BasicTypeEnum<'m>) -> Built<'m> {
        if self.rewrite.lanes == Lanes::Fixed(1) || Value::of(value).lanes().is_some() {
            return self.builder.build_bit_cast(value, ty, "");
        }
        let builder = self.builder.as_mut_ptr();
        let first = self.module.get_context().i32_type().const_zero().as_value_ref();
        // SAFETY: the type is a vector of the value's own, and a mask of zeros repeats the first lane.
        unsafe {
            let (poison, name) = (c::LLVMGetPoison(ty.as_type_ref()), c"".as_ptr());
            let (element, count) = (c::LLVMTypeOf(first), c::LLVMGetVectorSize(c::LLVMTypeOf(poison)));
            let mask = if ty.is_vector_type() {
                c::LLVMVectorType(element, count)
            } else {
                c::LLVMScalableVectorType(element, count)
            };
            let single = c::LLVMBuildInsertElement(builder, poison, value.as_value_ref(), first, name);
            Ok(BasicValueEnum::new(c::LLVMBuildShuffleVector(
                builder,
                single,
                poison,
                c::LLVMConstNull(mask),
                name,
            )))
        }
    }
}
