//! One GPU, through the CUDA driver.

use cudarc::{
    driver::{CudaContext, CudaFunction, CudaStream, DriverError, LaunchConfig, PushKernelArg, sys},
    nvrtc::Ptx,
};
use std::sync::Arc;

const THREADS_PER_BLOCK: u32 = 256;

/// Why the GPU cannot be used.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// libcuda is not installed.
    #[error("NVIDIA's driver (libcuda) was not found")]
    NoDriver,
    /// A call to the driver failed.
    #[error("cannot {action}: {:?}", cause.0)]
    Driver {
        /// What was being done.
        action: &'static str,
        /// The driver's result.
        cause: DriverError,
    },
}

fn failed_to(action: &'static str) -> impl Fn(DriverError) -> Error {
    move |cause| Error::Driver { action, cause }
}

/// The first GPU that the driver shows.
pub struct Gpu {
    /// Its name.
    pub name: String,
    /// Its compute capability, as in 90 for 9.0.
    pub capability: u32,
    context: Arc<CudaContext>,
}

/// A kernel that takes a 64-bit count, the result's array, and an array for each operand, and
/// strides over the grid.
pub struct Kernel {
    function: CudaFunction,
    stream: Arc<CudaStream>,
}

impl Gpu {
    /// Opens the GPU.
    pub fn open() -> Result<Self, Error> {
        // SAFETY: this only tries to load the library. Without it, every other call would panic.
        if !unsafe { sys::is_culib_present() } {
            return Err(Error::NoDriver);
        }
        let context = CudaContext::new(0).map_err(failed_to("open a GPU"))?;
        let name = context.name().map_err(failed_to("read the GPU's name"))?;
        let (major, minor) =
            context.compute_capability().map_err(failed_to("read the GPU's architecture"))?;
        Ok(Self { name, capability: (10 * major + minor).unsigned_abs(), context })
    }

    /// Loads a kernel from PTX.
    pub fn load(&self, ptx: &str, kernel: &str) -> Result<Kernel, Error> {
        let module = self.context.load_module(Ptx::from_src(ptx)).map_err(failed_to("load the PTX"))?;
        let function = module.load_function(kernel).map_err(failed_to("find the kernel"))?;
        Ok(Kernel { function, stream: self.context.default_stream() })
    }
}

impl Kernel {
    /// Runs the kernel on `count` elements, and gives `result_bytes` bytes of results.
    ///
    /// # Safety
    /// The kernel must take exactly these arrays, and stay within them for this count.
    pub unsafe fn run(&self, count: u64, operands: &[&[u8]], result_bytes: usize) -> Result<Vec<u8>, Error> {
        let upload = |&operand: &&[u8]| self.stream.clone_htod(operand).map_err(failed_to("copy to the GPU"));
        let operands = operands.iter().map(upload).collect::<Result<Vec<_>, _>>()?;
        let mut results =
            self.stream.alloc_zeros::<u8>(result_bytes).map_err(failed_to("allocate GPU memory"))?;
        let mut launch = self.stream.launch_builder(&self.function);
        launch.arg(&count).arg(&mut results);
        for operand in &operands {
            launch.arg(operand);
        }
        let blocks = count.div_ceil(THREADS_PER_BLOCK.into()).clamp(1, i32::MAX as u64) as u32;
        let config = LaunchConfig {
            grid_dim: (blocks, 1, 1),
            block_dim: (THREADS_PER_BLOCK, 1, 1),
            shared_mem_bytes: 0,
        };
        // SAFETY: the caller vouches for the kernel's parameters and bounds.
        unsafe { launch.launch(config) }.map_err(failed_to("launch the kernel"))?;
        self.stream.synchronize().map_err(failed_to("run the kernel"))?;
        self.stream.clone_dtoh(&results).map_err(failed_to("copy from the GPU"))
    }
}
