//! Prints the sequences, links them in, and puts them in place.

use super::{
    calls::{Callee, Caller},
    ir::{DEFERRED, Value},
    place,
    survey::Rewrite,
};
use crate::{
    export::llvm::{self, Spelling},
    names::TARGET_KEYS,
    policy::Lanes,
    targets::Target,
};
use inkwell::{
    attributes::AttributeLoc,
    llvm_sys::{core as c, linker::LLVMLinkModules2},
    memory_buffer::MemoryBuffer,
    module::{Linkage, Module},
    values::{AsValueRef, BasicValue, FunctionValue},
};
use rustc_hash::FxHashMap;
use std::mem::ManuallyDrop;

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
        let plain = link(module, &group, spelling, target);
        let features = format!("{},+fma", target[1].unwrap_or_default());
        let has_twins = spelling.lanes == Lanes::Fixed(1) && place::may_lack_fma(group[0].function);
        let twins = has_twins.then(|| link(module, &group, spelling, [target[0], Some(&features)]));
        let callee =
            |(index, function)| Callee { function, with_fma: twins.as_ref().map(|twins| twins[index]) };
        let mut functions = plain.into_iter().enumerate().map(callee);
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
