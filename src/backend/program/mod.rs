//! Runs a function on tensors and memrefs, on this machine.

mod array;
mod wrappers;

pub use array::{Array, ArrayType};

use super::{
    arrays, driver,
    jit::{self, Jit, Results},
};
use crate::{
    Options,
    error::{Diagnostic, Error},
    files::Source,
    mlir::{
        ir,
        session::{self, Session},
        shim::position,
    },
    process::on_deep_stack,
};
use melior::ir::{TypeLike, attribute::StringAttribute, operation::OperationLike};
use std::ptr;
use wrappers::{spreader, wrapper};

/// A function in machine code.
pub struct Program {
    /// The types of its operands.
    pub operands: Vec<ArrayType>,
    /// Those of its results.
    pub results: Vec<ArrayType>,
    /// The warnings and remarks from compiling it.
    pub diagnostics: Vec<Diagnostic>,
    jit: Jit,
}

impl Program {
    /// Compiles the `func.func` of this name, unless it has no tensor or memref, and so is for [`crate::elementwise`].
    ///
    /// # Safety
    /// The function will run in this process, so it must be sound on the arrays that it gets.
    pub unsafe fn compile(source: &Source, entry: &str, options: &Options) -> Result<Option<Self>, Error> {
        on_deep_stack(|| Self::compile_here(source, entry, options, Results::Own))
    }

    /// The same, but its results have the bits that the kernels of [`crate::compile`] give. It needs no GPU.
    ///
    /// # Safety
    /// As for [`Self::compile`].
    pub unsafe fn model(source: &Source, entry: &str, options: &Options) -> Result<Option<Self>, Error> {
        on_deep_stack(|| Self::compile_here(source, entry, options, Results::Modelled))
    }

    /// Gives the results, and leaves in the operands what was written to them. The function's own copies of the results
    /// are not freed.
    ///
    /// # Panics
    /// If the operands are not of the function's types.
    pub fn call(&self, operands: &mut [Array]) -> Vec<Array> {
        let fits = |(ty, array): (&ArrayType, &Array)| {
            let length = array.sizes.iter().product::<usize>() * ty.element.bytes();
            ty.element == array.element && ty.admits(&array.sizes) && array.bytes.len() == length
        };
        assert!(operands.len() == self.operands.len() && self.operands.iter().zip(&*operands).all(fits));
        let describe = |Array { sizes, bytes, .. }: &mut Array| {
            let (start, stride) =
                (bytes.as_mut_ptr().expose_provenance(), |index| sizes[index..].iter().product());
            [start, start, 0]
                .into_iter()
                .chain(sizes.iter().copied())
                .chain((1..=sizes.len()).map(stride))
                .collect()
        };
        let given: Vec<Vec<usize>> = operands.iter_mut().map(describe).collect();
        let mut returned = vec![0usize; self.results.iter().map(ArrayType::words).sum()];
        let pointers: Vec<_> = given.iter().map(|descriptor| descriptor.as_ptr()).collect();
        // SAFETY: the driver has these parameters, and each descriptor is that of a live array of its type.
        unsafe {
            let driver = std::mem::transmute::<usize, unsafe extern "C" fn(*mut usize, *const *const usize)>(
                self.jit.driver,
            );
            driver(returned.as_mut_ptr(), pointers.as_ptr());
        }
        let mut rest = &returned[..];
        let read = |ty: &ArrayType| {
            let descriptor = rest.split_off(..ty.words()).expect("there is one for each result");
            let sizes = descriptor[3..3 + ty.sizes.len()].to_vec();
            let length = sizes.iter().product::<usize>() * ty.element.bytes();
            let start =
                if length == 0 { ptr::dangling() } else { ptr::with_exposed_provenance(descriptor[1]) };
            // SAFETY: a result has the plain layout, and is alive: it is new, a constant, or an operand.
            let bytes = unsafe { std::slice::from_raw_parts(start, length) }.to_vec();
            Array { element: ty.element, sizes, bytes }
        };
        self.results.iter().map(read).collect()
    }

    fn compile_here(
        source: &Source,
        entry: &str,
        options: &Options,
        wanted: Results,
    ) -> Result<Option<Self>, Error> {
        let mlir = session::context();
        let session = Session::new(&mlir);
        let mut module = arrays::parse(&session, source)?;
        let function = driver::find(ir::root(&module), entry)?;
        let types = ir::types_of(function);
        if !types.iter().flatten().any(|ty| ty.is_tensor() || ty.is_mem_ref() || ty.is_unranked_mem_ref()) {
            return Ok(None);
        }
        let describe = |&ty: &melior::ir::Type| {
            let rule =
                "only numbers of up to 64 bits, and ranked tensors and memrefs of them with the plain layout";
            let refuse = || {
                Error::at(
                    position(function.location()),
                    format!("@{entry} has a {ty}; to be run, it may have {rule}"),
                )
            };
            ArrayType::of(ty).ok_or_else(refuse)
        };
        let [operands, results] =
            types.each_ref().map(|types| types.iter().map(describe).collect::<Result<Vec<_>, _>>());
        let (operands, results) = (operands?, results?);
        let text = wrapper(&StringAttribute::new(&mlir, entry).to_string(), &types);
        driver::isolate(function, ir::root(&module));
        driver::append(&session, &mut module, &text)?;
        arrays::check(ir::root(&module))?;

        arrays::to_linalg(&session, &mut module, options)?;
        // Before fusion, truepow can follow scales from op to op, and its general form is what LLVM vectorises.
        if wanted == Results::Own {
            jit::rewrite(&session, &module, options, wanted)?;
        }
        session.run(&mut module, "generate-runtime-verification")?;
        arrays::bufferise(&session, &mut module)?;
        session.run(
            &mut module,
            "buffer-deallocation-pipeline,convert-bufferization-to-memref,convert-linalg-to-loops",
        )?;
        // A kernel is rewritten once it is a loop.
        if wanted == Results::Modelled {
            jit::rewrite(&session, &module, options, wanted)?;
        }
        jit::lower(&session, &mut module)?;
        driver::append(&session, &mut module, &spreader(operands.len(), !results.is_empty()))?;
        let jit = Jit::new(&session, &module, wanted)?;
        Ok(Some(Self { operands, results, diagnostics: session.listener.take(), jit }))
    }
}
