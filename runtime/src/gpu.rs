//! One GPU, through the CUDA driver. All work goes to one stream, so it runs in order.

use cudarc::{
    driver::{
        CudaContext, CudaEvent, CudaFunction, CudaSlice, CudaStream, DriverError, LaunchConfig,
        PushKernelArg, sys,
    },
    nvrtc::Ptx,
};
use std::{ops::Range, sync::Arc};

const THREADS_PER_BLOCK: u32 = 256;

/// Why the GPU cannot be used.
#[derive(Debug, thiserror::Error)]
pub enum GpuError {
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

fn failed_to(action: &'static str) -> impl Fn(DriverError) -> GpuError {
    move |cause| GpuError::Driver { action, cause }
}

/// The first GPU that the driver shows.
#[derive(Clone)]
pub struct Gpu {
    /// Its name.
    pub name: String,
    /// Its compute capability, as in 90 for 9.0.
    pub capability: u32,
    stream: Arc<CudaStream>,
}

/// Bytes on the GPU, aligned for any vector.
pub(crate) type Array = CudaSlice<u8>;

/// A kernel that takes a 64-bit count, the result's array, and an array for each operand, and
/// strides over the grid.
pub struct Kernel {
    function: CudaFunction,
    gpu: Gpu,
}

impl Gpu {
    /// Opens the GPU.
    pub fn open() -> Result<Self, GpuError> {
        // SAFETY: this only tries to load the library. Without it, every other call would panic.
        if !unsafe { sys::is_culib_present() } {
            return Err(GpuError::NoDriver);
        }
        let context = CudaContext::new(0).map_err(failed_to("open a GPU"))?;
        let name = context.name().map_err(failed_to("read the GPU's name"))?;
        let (major, minor) =
            context.compute_capability().map_err(failed_to("read the GPU's architecture"))?;
        Ok(Self { name, capability: (10 * major + minor).unsigned_abs(), stream: context.default_stream() })
    }

    /// Loads a kernel from PTX.
    pub fn load(&self, ptx: &str, kernel: &str) -> Result<Kernel, GpuError> {
        // cudarc would panic.
        let module = match ptx.contains('\0') {
            true => Err(DriverError(sys::CUresult::CUDA_ERROR_INVALID_PTX)),
            false => self.stream.context().load_module(Ptx::from_src(ptx)),
        };
        let function = module.map_err(failed_to("load the PTX"))?.load_function(kernel);
        Ok(Kernel { function: function.map_err(failed_to("find the kernel"))?, gpu: self.clone() })
    }

    pub(crate) fn zeros(&self, bytes: usize) -> Result<Array, GpuError> {
        self.stream.alloc_zeros(bytes).map_err(failed_to("allocate GPU memory"))
    }

    pub(crate) fn clear(&self, array: &mut Array) -> Result<(), GpuError> {
        self.stream.memset_zeros(array).map_err(failed_to("clear GPU memory"))
    }

    /// An array that repeats a pattern, which is not empty.
    pub(crate) fn repeated(&self, pattern: &[u8], bytes: usize) -> Result<Array, GpuError> {
        let (mut array, mut filled) = (self.zeros(bytes)?, pattern.len().min(bytes));
        self.stream.memcpy_htod(&pattern[..filled], &mut array).map_err(failed_to("copy to the GPU"))?;
        while filled < bytes {
            let (done, mut rest) = array.split_at_mut(filled);
            let more = filled.min(bytes - filled);
            self.stream.memcpy_dtod(&done.slice(..more), &mut rest).map_err(failed_to("copy on the GPU"))?;
            filled += more;
        }
        // cudarc's copies are asynchronous, and the pattern is only borrowed.
        self.wait()?;
        Ok(array)
    }

    pub(crate) fn download(&self, array: &Array, range: Range<usize>) -> Result<Vec<u8>, GpuError> {
        self.wait()?;
        let bytes = self.stream.clone_dtoh(&array.slice(range)).map_err(failed_to("copy from the GPU"))?;
        self.wait()?;
        Ok(bytes)
    }

    /// Waits for all work. It also brings out any error that cudarc met while freeing something.
    pub(crate) fn wait(&self) -> Result<(), GpuError> {
        self.stream.synchronize().map_err(failed_to("finish the GPU's work"))
    }

    /// The seconds between two events on the device, around the work that `enqueue` adds.
    pub(crate) fn seconds(
        &self,
        [start, end]: &[CudaEvent; 2],
        enqueue: impl FnOnce() -> Result<(), GpuError>,
    ) -> Result<f64, GpuError> {
        start.record(&self.stream).map_err(failed_to("record an event"))?;
        enqueue()?;
        end.record(&self.stream).map_err(failed_to("record an event"))?;
        Ok(f64::from(start.elapsed_ms(end).map_err(failed_to("time the kernel"))?) / 1e3)
    }

    pub(crate) fn timing_events(&self) -> Result<[CudaEvent; 2], GpuError> {
        // Without the flag, cudarc makes an event that keeps no time.
        let flags = Some(sys::CUevent_flags::CU_EVENT_DEFAULT);
        let event = || self.stream.context().new_event(flags).map_err(failed_to("create an event"));
        Ok([event()?, event()?])
    }
}

impl Kernel {
    /// Runs the kernel on `count` elements, and gives `result_bytes` bytes of results.
    ///
    /// # Safety
    /// The kernel must take exactly these arrays, and stay within them for this count.
    pub unsafe fn run(
        &self,
        count: u64,
        operands: &[&[u8]],
        result_bytes: usize,
    ) -> Result<Vec<u8>, GpuError> {
        // The driver refuses an allocation of no bytes.
        if count == 0 {
            return Ok(vec![0; result_bytes]);
        }
        let operands = operands.iter().map(|operand| self.gpu.repeated(operand, operand.len()));
        let (operands, results) = (operands.collect::<Result<Vec<_>, _>>()?, self.gpu.zeros(result_bytes)?);
        // SAFETY: the caller vouches for the kernel's parameters and bounds.
        unsafe { self.launch(count, count, [&results].into_iter().chain(&operands), &[]) }?;
        self.gpu.download(&results, 0..result_bytes)
    }

    /// Starts the kernel on at least one block of threads. Its parameters are the count, the arrays
    /// and the numbers.
    ///
    /// # Safety
    /// The kernel must take exactly these parameters, and stay within the arrays.
    pub(crate) unsafe fn launch<'a>(
        &self,
        threads: u64,
        count: u64,
        arrays: impl IntoIterator<Item = &'a Array>,
        numbers: &[u64],
    ) -> Result<(), GpuError> {
        let mut launch = self.gpu.stream.launch_builder(&self.function);
        launch.arg(&count);
        for array in arrays {
            launch.arg(array);
        }
        for number in numbers {
            launch.arg(number);
        }
        // A thread's number must fit in 31 bits.
        let blocks = threads.clamp(1, 1 << 30).div_ceil(THREADS_PER_BLOCK.into()) as u32;
        let config = LaunchConfig {
            grid_dim: (blocks, 1, 1),
            block_dim: (THREADS_PER_BLOCK, 1, 1),
            shared_mem_bytes: 0,
        };
        // SAFETY: the caller vouches for the kernel's parameters and bounds.
        unsafe { launch.launch(config) }.map(drop).map_err(failed_to("launch the kernel"))
    }
}
