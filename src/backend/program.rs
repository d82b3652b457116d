//! Runs a function on tensors and memrefs, on this machine.

use super::{
    arrays,
    driver::{self, KERNEL},
    jit::{self, Jit, Results},
};
use crate::{
    Options,
    error::{Diagnostic, Error},
    files::Source,
    graph::Type,
    mlir::{
        ir,
        session::{self, Session},
        shape::Shape,
        shim::position,
    },
    process::on_deep_stack,
};
use melior::ir::{
    ShapedTypeLike, TypeLike, attribute::StringAttribute, operation::OperationLike, r#type::MemRefType,
};
use std::{fmt, ptr};

/// A function that takes and gives memrefs alone, and calls the user's.
const WRAPPER: &str = "truepow_program";

/// The type of an operand or a result. A scalar has no dimensions.
#[derive(Clone, Debug, Eq, PartialEq)]
pub struct ArrayType {
    /// That of its elements.
    pub element: Type,
    /// Its size in each dimension, unless that is dynamic.
    pub sizes: Vec<Option<usize>>,
    /// Whether it is a memref, which the function may write.
    pub is_buffer: bool,
}

/// Elements as they lie in memory, with the last index changing fastest.
#[derive(Clone, Debug, Eq, PartialEq)]
pub struct Array {
    /// Their type.
    pub element: Type,
    /// The size in each dimension.
    pub sizes: Vec<usize>,
    /// [`Type::bytes`] for each.
    pub bytes: Vec<u8>,
}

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

impl ArrayType {
    /// Whether an array of these sizes has it.
    pub fn admits(&self, sizes: &[usize]) -> bool {
        self.sizes.len() == sizes.len()
            && self.sizes.iter().zip(sizes).all(|(own, &size)| own.is_none_or(|own| own == size))
    }

    fn of(ty: melior::ir::Type) -> Option<Self> {
        let sizes = Shape(ty).sizes().into_iter().map(|size| size.try_into().ok()).collect();
        let element = Shape(element_of(ty)).scalar().filter(|element| element.bits() <= 64)?;
        let found = Self { element, sizes, is_buffer: ty.is_mem_ref() };
        // Anything else is a vector, or has a layout, an encoding, or no rank.
        [element_of(ty).to_string(), found.spelled("tensor", ty), found.spelled("memref", ty)]
            .contains(&ty.to_string())
            .then_some(found)
    }

    fn spelled(&self, kind: &str, like: melior::ir::Type) -> String {
        format!("{kind}<{}{}>", self.dimensions(), element_of(like))
    }

    fn dimensions(&self) -> String {
        self.sizes.iter().map(|size| size.map_or("?x".into(), |size| format!("{size}x"))).collect()
    }

    /// The words of MLIR's descriptor: two pointers, an offset, the sizes and the strides.
    fn words(&self) -> usize {
        3 + 2 * self.sizes.len()
    }
}

impl fmt::Display for ArrayType {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{}{}", self.dimensions(), self.element)
    }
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
            Array {
                element: ty.element,
                sizes,
                bytes: unsafe { std::slice::from_raw_parts(start, length) }.to_vec(),
            }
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
        let types = driver::types_of(function);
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

fn element_of(ty: melior::ir::Type) -> melior::ir::Type {
    if ty.is_mem_ref() { MemRefType::try_from(ty).expect("it is one").element() } else { Shape(ty).element() }
}

/// The text of [`WRAPPER`].
fn wrapper(callee: &str, [operands, results]: &[Vec<melior::ir::Type>; 2]) -> String {
    let buffer = |&ty: &melior::ir::Type| ArrayType::of(ty).expect("it was checked").spelled("memref", ty);
    let list = |items: &mut dyn Iterator<Item = String>| items.collect::<Vec<_>>().join(", ");
    let take = |(k, ty): (usize, &melior::ir::Type)| match (buffer(ty), ty.is_tensor()) {
        (buffer, true) => format!("%x{k} = bufferization.to_tensor %in{k} restrict : {buffer} to {ty}\n"),
        (buffer, _) if ty.is_mem_ref() => format!("%x{k} = memref.cast %in{k} : {buffer} to {buffer}\n"),
        (buffer, _) => format!("%x{k} = memref.load %in{k}[] : {buffer}\n"),
    };
    let give = |(k, ty): (usize, &melior::ir::Type)| match (buffer(ty), ty.is_tensor()) {
        (buffer, true) => format!("%out{k} = bufferization.to_buffer %r#{k} read_only : {ty} to {buffer}\n"),
        (buffer, _) if ty.is_mem_ref() => format!("%out{k} = memref.cast %r#{k} : {buffer} to {buffer}\n"),
        (buffer, _) => {
            format!("%out{k} = memref.alloc() : {buffer}\nmemref.store %r#{k}, %out{k}[] : {buffer}\n")
        }
    };
    let names = |stem: &str, count: usize| list(&mut (0..count).map(|k| format!("%{stem}{k}")));
    let [from, to] = [operands, results].map(|types| list(&mut types.iter().map(ToString::to_string)));
    let (buffers, count) = (list(&mut results.iter().map(buffer)), results.len());
    let (bound, returned) = match count {
        0 => Default::default(),
        _ => (format!("%r:{count} ="), format!("{} : {buffers}", names("out", count))),
    };
    format!(
        "func.func @{WRAPPER}({}) -> ({buffers}) attributes {{llvm.emit_c_interface}} {{
           {}{bound} func.call @{callee}({}) : ({from}) -> ({to})
           {}return {returned}
         }}",
        list(&mut operands.iter().enumerate().map(|(k, ty)| format!("%in{k}: {}", buffer(ty)))),
        operands.iter().enumerate().map(take).collect::<String>(),
        names("x", operands.len()),
        results.iter().enumerate().map(give).collect::<String>(),
    )
}

/// The driver, which takes room for the results' descriptors, and an array of pointers to those of the operands.
fn spreader(operands: usize, has_results: bool) -> String {
    let load = |k| {
        format!(
            "%at{k} = llvm.getelementptr %operands[{k}] : (!llvm.ptr) -> !llvm.ptr, !llvm.ptr
             %x{k} = llvm.load %at{k} : !llvm.ptr -> !llvm.ptr\n"
        )
    };
    let arguments: Vec<_> = has_results
        .then(|| "%results".into())
        .into_iter()
        .chain((0..operands).map(|k| format!("%x{k}")))
        .collect();
    format!(
        "llvm.func @{KERNEL}(%results: !llvm.ptr, %operands: !llvm.ptr) {{
           {}llvm.call @_mlir_ciface_{WRAPPER}({}) : ({}) -> ()
           llvm.return
         }}",
        (0..operands).map(load).collect::<String>(),
        arguments.join(", "),
        vec!["!llvm.ptr"; arguments.len()].join(", ")
    )
}
