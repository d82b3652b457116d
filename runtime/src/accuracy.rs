//! Sweeps a kernel's inputs. Operands are made and results are filtered on the GPU, so only the worst are copied.

use crate::{
    Gpu, GpuError, HELPERS, Kernel,
    bundle::{Bundle, Entrant, Trial, Walk},
    report::{ErrorRow, Suspect},
};

/// The elements in one launch. An index among them fits beside an error in 64 bits.
const CHUNK: usize = 1 << 25;
/// Each thread of the reduction ends in two atomic operations, so there are few of them.
const REDUCING_THREADS: u64 = 1 << 17;
const MOST_SUSPECTS: usize = 16;

pub struct Checker<'g> {
    gpu: &'g Gpu,
    fill: Kernel,
    reduce: Kernel,
}

impl<'g> Checker<'g> {
    pub fn new(gpu: &'g Gpu) -> Result<Self, GpuError> {
        Ok(Self { gpu, fill: gpu.load(HELPERS, "fill")?, reduce: gpu.load(HELPERS, "reduce")? })
    }

    /// The subject's error, under each of its names.
    ///
    /// # Safety
    /// The kernels must be the case's.
    pub unsafe fn check(
        &self,
        bundle: &Bundle,
        case: &Trial,
        subject: &Entrant,
        stream: &Kernel,
        filter: &Kernel,
    ) -> Result<Vec<ErrorRow>, GpuError> {
        let array = |bytes: &usize| self.gpu.zeros(CHUNK * bytes);
        let (results, errors, mut summary) = (array(&case.result_bytes)?, array(&4)?, self.gpu.zeros(16)?);
        let limit = subject.limit.unwrap_or(f32::INFINITY).to_bits().into();
        let mut row = ErrorRow {
            case: case.name.clone(),
            reference: case.reference.clone(),
            exhaustive: case.exhaustive,
            breaches: subject.limit.map(|_| 0),
            ..ErrorRow::default()
        };
        let chunks = case
            .sweeps
            .iter()
            .flat_map(|sweep| (0..sweep.count).step_by(CHUNK).map(move |first| (sweep, first)));
        for (sweep, first) in chunks {
            let count = (sweep.count - first).min(CHUNK as u64);
            let steps = count / case.lanes as u64;
            self.gpu.clear(&mut summary)?;
            let seeded = |(walk, bytes): (&Walk, &usize)| match &walk.seeds {
                Some(file) => self.gpu.repeated(&bundle.files[file], CHUNK * bytes),
                None => array(bytes),
            };
            let operands =
                sweep.walks.iter().zip(&case.operand_bytes).map(seeded).collect::<Result<Vec<_>, _>>()?;
            // SAFETY: every array has room for a chunk. The helpers take these parameters, and the caller vouches for the others.
            unsafe {
                for ((array, &bytes), walk) in operands.iter().zip(&case.operand_bytes).zip(&sweep.walks) {
                    let Walk { stride, shift, mask, .. } = *walk;
                    let numbers = [bytes as u64, first, stride, shift.into(), mask];
                    self.fill.launch(count, count, [array], &numbers)?;
                }
                stream.launch(steps, steps, [&results].into_iter().chain(&operands), &[])?;
                filter.launch(count, count, [&errors].into_iter().chain(&operands).chain([&results]), &[])?;
                self.reduce.launch(REDUCING_THREADS, count, [&summary, &errors], &[limit])?;
            }
            let bytes = self.gpu.download(&summary, 0..16)?;
            let (index, estimate) =
                (number(&bytes[..4]) as usize, f32::from_bits(number(&bytes[4..8]) as u32));
            let element =
                |(array, &bytes)| Ok(number(&self.gpu.download(array, index * bytes..(index + 1) * bytes)?));
            row.suspects.push(Suspect {
                operands: operands
                    .iter()
                    .zip(&case.operand_bytes)
                    .map(element)
                    .collect::<Result<_, GpuError>>()?,
                result: element((&results, &case.result_bytes))?,
                estimate,
            });
            row.inputs += count;
            row.breaches = row.breaches.map(|breaches| breaches + number(&bytes[8..]));
        }
        row.suspects.sort_by(|a, b| b.estimate.total_cmp(&a.estimate));
        row.suspects.truncate(MOST_SUSPECTS);
        (row.worst, row.worst_at) =
            row.suspects.first().map(|worst| (worst.estimate, worst.operands.clone())).unwrap_or_default();
        Ok(subject.names.iter().map(|name| ErrorRow { subject: name.clone(), ..row.clone() }).collect())
    }
}

/// The integers at which `ex2.approx.f32` is not exact, and those with a normal result at which its `.ftz` form is not.
pub fn inexact_powers_of_two(gpu: &Gpu) -> Result<[Vec<i32>; 2], GpuError> {
    let operands: Vec<_> = (-149..128).flat_map(|n| (n as f32).to_le_bytes()).collect();
    let kernel = gpu.load(HELPERS, "ex2")?;
    // SAFETY: the helper gives two f32 for each one.
    let results = unsafe { kernel.run(operands.len() as u64 / 4, &[&operands], 2 * operands.len()) }?;
    let exact = |n: i32| if n < -126 { 1 << (n + 149) } else { ((n + 127) as u64) << 23 };
    let result = |n: i32, form: usize| number(&results[8 * (n + 149) as usize + 4 * form..][..4]);
    Ok([(0, -149), (1, -126)]
        .map(|(form, lowest)| (lowest..128).filter(|&n| result(n, form) != exact(n)).collect()))
}

fn number(little_endian: &[u8]) -> u64 {
    little_endian.iter().rev().fold(0, |number, &byte| number << 8 | u64::from(byte))
}
