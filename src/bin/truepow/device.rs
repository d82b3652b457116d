//! Runs a function on whichever of the GPU and the CPU was asked for.

use anyhow::Context;
use std::fmt;
use truepow::{
    Arch, CompileOptions, Diagnostic, Options, Source,
    elementwise::{ElementTypes, HostFunction, KERNEL, compile_kernel},
};
use truepow_runtime::{Gpu, Kernel};

/// Where to run.
#[derive(Clone, Copy, Debug, Default, Eq, PartialEq, clap::ValueEnum)]
pub enum DeviceChoice {
    /// The GPU if there is one, otherwise the CPU
    #[default]
    Auto,
    /// The CPU, through LLVM's JIT
    Cpu,
    /// An NVIDIA GPU
    Cuda,
    /// The CPU, with the bits that an NVIDIA GPU gives
    Model,
}

/// Where a function runs.
pub enum Device {
    /// This machine's processor.
    Cpu,
    /// A GPU, and the architecture to compile for.
    Cuda(Gpu, Arch),
    /// This machine, as a GPU.
    Model,
}

/// A function that is ready to run.
pub enum Runnable {
    /// On the CPU.
    Cpu(HostFunction),
    /// On a GPU.
    Cuda(Kernel, ElementTypes, Vec<Diagnostic>),
}

impl Device {
    /// Opens the device.
    pub fn open(choice: DeviceChoice) -> anyhow::Result<Self> {
        let cuda = || {
            let gpu = Gpu::open()?;
            let arch = Arch::for_device(gpu.capability)
                .with_context(|| format!("{} is older than sm_75", gpu.name))?;
            Ok(Self::Cuda(gpu, arch))
        };
        match choice {
            DeviceChoice::Cpu => Ok(Self::Cpu),
            DeviceChoice::Model => Ok(Self::Model),
            DeviceChoice::Cuda => cuda(),
            DeviceChoice::Auto => Ok(cuda().unwrap_or(Self::Cpu)),
        }
    }

    /// Compiles a module's `func.func` of this name.
    pub fn compile(&self, source: &Source, entry: &str, options: &Options) -> anyhow::Result<Runnable> {
        let Self::Cuda(gpu, arch) = self else {
            let compile = if let Self::Model = self { HostFunction::model } else { HostFunction::compile };
            // SAFETY: to run this code is what the user has asked of the command.
            return Ok(Runnable::Cpu(unsafe { compile(source, entry, options) }?));
        };
        let options = CompileOptions { arch: *arch, pass: options.clone(), ..CompileOptions::default() };
        let (compiled, signature) = compile_kernel(source, entry, &options)?;
        Ok(Runnable::Cuda(
            gpu.load(&String::from_utf8(compiled.output)?, KERNEL)?,
            signature,
            compiled.diagnostics,
        ))
    }
}

impl fmt::Display for Device {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Cpu => formatter.write_str("the CPU (host JIT)"),
            Self::Model => formatter.write_str("the model of an NVIDIA GPU"),
            Self::Cuda(gpu, arch) => write!(formatter, "the GPU ({}, {arch})", gpu.name),
        }
    }
}

impl Runnable {
    /// Its types.
    pub fn signature(&self) -> &ElementTypes {
        match self {
            Self::Cpu(function) => function.signature(),
            Self::Cuda(_, signature, _) => signature,
        }
    }

    /// The warnings and remarks from compiling it.
    pub fn diagnostics(&self) -> &[Diagnostic] {
        match self {
            Self::Cpu(function) => &function.diagnostics,
            Self::Cuda(.., diagnostics) => diagnostics,
        }
    }

    /// The results' bits for the operands' bits, a column an operand.
    pub fn call(&self, columns: &[&[u64]]) -> anyhow::Result<Vec<u64>> {
        match self {
            Self::Cpu(function) => Ok(function.call(columns)),
            // SAFETY: the kernel is the driver for this signature, for which the arrays are sized.
            Self::Cuda(kernel, signature, _) => Ok(signature
                .call(columns, |calls, arrays, bytes| unsafe { kernel.run(calls as u64, arrays, bytes) })?),
        }
    }
}
