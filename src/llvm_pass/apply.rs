//! Prints the sequences, links them in, and calls them.

use super::{
    ir::{DEFERRED, Value},
    survey::Rewrite,
};
use crate::{
    export::llvm::{self, Spelling},
    policy::Lanes,
    targets::Target,
};
use inkwell::{
    attributes::{Attribute, AttributeLoc},
    builder::{Builder, BuilderError},
    llvm_sys::{core as c, linker::LLVMLinkModules2},
    memory_buffer::MemoryBuffer,
    module::{Linkage, Module},
    types::{AsTypeRef, BasicTypeEnum},
    values::{AsValueRef, BasicValue, BasicValueEnum, FunctionValue, InstructionValue},
};
use rustc_hash::FxHashMap;
use std::mem::ManuallyDrop;

/// The attributes that say which instructions a function may use.
const TARGET_KEYS: [&str; 2] = ["target-cpu", "target-features"];

pub fn apply<'m>(module: &Module<'m>, rewrites: &[Rewrite<'m>]) {
    let mut groups = Vec::<(_, Vec<_>)>::new();
    let mut copies = FxHashMap::<_, usize>::default();
    for rewrite in rewrites {
        let spelling = Spelling {
            is_nvptx: rewrite.choice.target != Target::Portable,
            is_gpu: rewrite.is_gpu,
            lanes: rewrite.lanes,
        };
        let key = (spelling, TARGET_KEYS.map(|key| rewrite.function.attribute(key)));
        match groups.iter_mut().find(|group| group.0 == key) {
            Some(group) => group.1.push(rewrite),
            None => groups.push((key, vec![rewrite])),
        }
        *copies.entry(rewrite.function).or_default() += usize::from(rewrite.graphs[0].branches());
    }
    // Sequences use the results of instructions that are themselves replaced, so all are called first.
    let mut replacements = Vec::new();
    for ((spelling, target), group) in groups {
        let mut functions = link(module, &group, spelling, target).into_iter();
        for rewrite in group {
            let is_inlined =
                !rewrite.graphs[0].branches() || rewrite.choice.inlines(copies[&rewrite.function]);
            let caller =
                Caller { module, builder: module.get_context().create_builder(), rewrite, is_inlined };
            let callees: Vec<_> = functions.by_ref().take(rewrite.graphs.len()).collect();
            replacements
                .push((rewrite.instruction, caller.result(&callees).expect("the builder has a position")));
        }
    }
    for (old, new) in replacements {
        // SAFETY: the two have one type, and the old one is not used again.
        unsafe {
            c::LLVMReplaceAllUsesWith(old.0, new.as_value_ref());
            c::LLVMInstructionEraseFromParent(old.0);
        }
    }
    let is_spent = |function: &FunctionValue| {
        Value::of(*function).name().starts_with(DEFERRED)
            && function.as_global_value().as_pointer_value().get_first_use().is_none()
    };
    // SAFETY: nothing refers to these declarations.
    module
        .get_functions()
        .filter(is_spent)
        .collect::<Vec<_>>()
        .into_iter()
        .for_each(|function| unsafe { function.delete() });
}

/// Adds a function for each graph of these rewrites, in order.
fn link<'m>(
    module: &Module<'m>,
    rewrites: &[&Rewrite],
    spelling: Spelling,
    target: [Option<&str>; 2],
) -> Vec<FunctionValue<'m>> {
    let graphs = rewrites
        .iter()
        .flat_map(|rewrite| rewrite.graphs.iter().map(|graph| (rewrite.family.into(), &**graph)));
    let (text, names) = llvm::module(graphs, spelling);
    let context = module.get_context();
    // SAFETY: the context is alive. Clang's discards names, and then cannot read text.
    let discards = unsafe { c::LLVMContextShouldDiscardValueNames(context.raw()) };
    // SAFETY: as above.
    let set_discarding = |discards| unsafe { c::LLVMContextSetDiscardValueNames(context.raw(), discards) };
    set_discarding(0);
    let part = context
        .create_module_from_ir(MemoryBuffer::create_from_memory_range_copy(text.as_bytes(), "truepow"));
    set_discarding(discards);
    let part = part.expect("the printer writes valid IR");
    part.set_triple(&module.get_triple());
    part.set_data_layout(&module.get_data_layout());
    for function in part.get_functions().filter(|&function| Value::of(function).is_defined()) {
        for (key, value) in TARGET_KEYS.into_iter().zip(target).filter_map(|(key, value)| Some((key, value?)))
        {
            function.add_attribute(AttributeLoc::Function, context.create_string_attribute(key, value));
        }
    }
    // The linker keeps only what is public, and under a name that the module lacks.
    let rename = |module: &Module<'m>, old: &str, new: &str, linkage| {
        let function = module.get_function(old)?;
        function.as_global_value().set_name(new);
        function.set_linkage(linkage);
        Some(function)
    };
    names.iter().for_each(|name| _ = rename(&part, name, &format!("{DEFERRED}{name}"), Linkage::External));
    // SAFETY: both modules are alive, and this destroys the second. inkwell's wrapper would replace the host's
    // handler of diagnostics.
    let has_failed =
        unsafe { LLVMLinkModules2(module.as_mut_ptr(), ManuallyDrop::new(part).as_mut_ptr()) } != 0;
    assert!(!has_failed, "no name clashes");
    let mut linked = FxHashMap::default();
    let find = |name: &String| {
        let rename =
            || rename(module, &format!("{DEFERRED}{name}"), name, Linkage::Internal).expect("it was linked");
        *linked.entry(name.clone()).or_insert_with(rename)
    };
    names.iter().map(find).collect()
}

/// Builds what stands in one instruction's place.
struct Caller<'a, 'm> {
    module: &'a Module<'m>,
    builder: Builder<'m>,
    rewrite: &'a Rewrite<'m>,
    is_inlined: bool,
}

type Built<'m> = Result<BasicValueEnum<'m>, BuilderError>;

impl<'m> Caller<'_, 'm> {
    fn result(&self, callees: &[FunctionValue<'m>]) -> Built<'m> {
        let old = self.rewrite.instruction;
        // SAFETY: it is an instruction.
        self.builder.position_before(&unsafe { InstructionValue::new(old.0) });
        match (basic(old).get_type(), callees) {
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
                self.builder.build_store(basic(old.operands()[1]).into_pointer_value(), exponent)?;
                self.of_type(ty, fraction)
            }
            (ty, _) => self.of_type(ty, callees[0]),
        }
    }

    fn of_type(&self, ty: BasicTypeEnum<'m>, callee: FunctionValue<'m>) -> Built<'m> {
        let operands = self.rewrite.operands.iter().map(|&operand| basic(operand));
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
        callee: FunctionValue<'m>,
        operands: impl Iterator<Item = Built<'m>>,
    ) -> Built<'m> {
        let pass = |(operand, parameter): (Built<'m>, BasicValueEnum<'m>)| {
            Ok(self.adapted(operand?, parameter.get_type())?.into())
        };
        let arguments =
            operands.zip(callee.get_param_iter()).map(pass).collect::<Result<Vec<_>, BuilderError>>()?;
        let call = self.builder.build_call(callee, &arguments, "")?;
        if !self.is_inlined {
            let never = self
                .module
                .get_context()
                .create_enum_attribute(Attribute::get_named_enum_kind_id("noinline"), 0);
            call.add_attribute(AttributeLoc::Function, never);
        }
        self.builder.build_bit_cast(call.try_as_basic_value().unwrap_basic(), ty, "")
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

fn basic(value: Value) -> BasicValueEnum {
    // SAFETY: the survey takes only numbers, vectors, structs and pointers.
    unsafe { BasicValueEnum::new(value.0) }
}
