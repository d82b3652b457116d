//! The LLVM IR library as bitcode: alone, or merged into NVIDIA's libdevice.

use super::libdevice;
use crate::{
    Options,
    backend::llvm,
    error::Error,
    export::{Language, export},
    files::Source,
    llvm_pass::ir::Value,
    names::Callee,
    policy::{Place, Traits},
};
use inkwell::{
    context::Context,
    module::{Linkage, Module},
};
use std::path::Path;

/// What `export` gives for [`Language::Llvm`].
pub fn export_bitcode(options: &Options) -> Result<Vec<u8>, Error> {
    let context = Context::create();
    Ok(library(options, &context)?.write_bitcode_to_memory().as_slice().to_vec())
}

/// A libdevice in which truepow's functions replace those that the pass would take from a host.
///
/// With no path, [`crate::toolkit::find`] looks for NVIDIA's.
pub fn export_libdevice(options: &Options, path: Option<&Path>) -> Result<Vec<u8>, Error> {
    let context = Context::create();
    let stock = libdevice::read(path, &context)
        .map_err(|cause| Error::at(None, format!("the export needs libdevice, {cause}")))?;
    if stock.get_function("__nv_powf").is_none() {
        return Err(Error::at(
            path.map(|path| path.display().to_string()),
            "this is not libdevice: it has no __nv_powf",
        ));
    }
    let ours = library(options, &context)?;
    for function in ours.get_functions().filter(|&function| Value::of(function).is_defined()) {
        let name = Value::of(function).name();
        let is_taken = |callee: Callee| {
            Place::default().leaves(callee.operation, callee.format, Traits::default(), options).is_none()
        };
        match stock.get_function(name).filter(|_| Callee::parse(name).is_some_and(is_taken)) {
            // The linker then prefers ours.
            Some(replaced) => replaced.set_linkage(Linkage::WeakAny),
            // It takes these only where they are used.
            None => function.set_linkage(Linkage::Internal),
        }
    }
    ours.set_triple(&stock.get_triple());
    ours.set_data_layout(&stock.get_data_layout());
    stock.link_in_module(ours).map_err(|cause| Error::at(None, cause.to_string()))?;
    Ok(stock.write_bitcode_to_memory().as_slice().to_vec())
}

fn library<'l>(options: &Options, context: &'l Context) -> Result<Module<'l>, Error> {
    let text = export(Language::Llvm, options).map_err(|error| Error::at(None, error.to_string()))?;
    llvm::parse(&Source::new("truepow.ll", text)?, context)
}
