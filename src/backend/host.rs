//! Compiles a function for this machine, and runs it on arrays.

use super::{
    arrays,
    driver::{self, ElementTypes, Launch},
    jit::{self, Jit, Results},
};
use crate::{
    Options,
    error::{Diagnostic, Error},
    files::Source,
    mlir::session::{self, Session},
    process::on_deep_stack,
};
use std::convert::Infallible;

/// The most operands that a function may have: with the count and the result, as many as go in registers.
const MAX_OPERANDS: usize = 4;

type Driver = unsafe extern "C" fn(usize, *mut u8, *const u8, *const u8, *const u8, *const u8);

/// A function in machine code. Any thread may call it.
pub struct HostFunction {
    signature: ElementTypes,
    /// The warnings and remarks from compiling it.
    pub diagnostics: Vec<Diagnostic>,
    jit: Jit,
}

impl HostFunction {
    /// Rewrites a module for the portable target, and compiles its `func.func` of this name.
    ///
    /// # Safety
    /// The function will run in this process, so it must be sound on any operands, as one of pure arithmetic is.
    pub unsafe fn compile(source: &Source, entry: &str, options: &Options) -> Result<Self, Error> {
        on_deep_stack(|| Self::compile_here(source, entry, options, Results::Own))
    }

    /// The same, but its results have the bits that an NVIDIA GPU gives. It needs no GPU.
    ///
    /// # Safety
    /// As for [`Self::compile`].
    pub unsafe fn model(source: &Source, entry: &str, options: &Options) -> Result<Self, Error> {
        on_deep_stack(|| Self::compile_here(source, entry, options, Results::Modelled))
    }

    /// Its types.
    pub fn signature(&self) -> &ElementTypes {
        &self.signature
    }

    /// The results' bits for the operands' bits, a column an operand.
    pub fn call(&self, columns: &[&[u64]]) -> Vec<u64> {
        let Ok(results) = self.signature.call(columns, |_, arrays, bytes| {
            let mut results = vec![0; bytes];
            self.call_packed(arrays, &mut results);
            Ok::<_, Infallible>(results)
        });
        results
    }

    /// Runs on arrays as they lie in memory, each with the same whole number of vectors.
    pub fn call_packed(&self, arrays: &[&[u8]], results: &mut [u8]) {
        let ElementTypes { operands, result, lanes } = &self.signature;
        let calls = results.len() / (result.bytes() * lanes);
        let lengths = operands.iter().map(|ty| calls * lanes * ty.bytes());
        assert!(arrays.iter().map(|array| array.len()).eq(lengths), "the arrays do not fit the signature");
        let [a, b, c, d] =
            std::array::from_fn(|index| arrays.get(index).map_or(std::ptr::null(), |array| array.as_ptr()));
        // SAFETY: the code is alive, each array has room for `calls` values, and the driver ignores the registers of absent operands.
        unsafe {
            std::mem::transmute::<usize, Driver>(self.jit.driver)(calls, results.as_mut_ptr(), a, b, c, d)
        }
    }

    fn compile_here(
        source: &Source,
        entry: &str,
        options: &Options,
        results: Results,
    ) -> Result<Self, Error> {
        let mlir = session::context();
        let session = Session::new(&mlir);
        let mut module = arrays::parse(&session, source)?;
        let signature = driver::add(&session, &mut module, entry, Launch::Host)?;
        if signature.operands.len() > MAX_OPERANDS {
            return Err(Error::at(None, format!("@{entry} has more than {MAX_OPERANDS} operands")));
        }
        jit::rewrite(&session, &module, options, results)?;
        jit::lower(&session, &mut module)?;
        Ok(Self {
            signature,
            jit: Jit::new(&session, &module, results)?,
            diagnostics: session.listener.take(),
        })
    }
}
