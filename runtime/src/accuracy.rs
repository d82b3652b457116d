//! Sweeps a kernel's inputs. Operands are made, judged and reduced on the GPU, so little is copied.

use crate::{
    Error, Gpu, HELPERS, Kernel,
    bundle::{Case, Subject, Walk},
    report::Accuracy,
};

/// The elements in one launch. An index among them fits beside an error in 64 bits.
const CHUNK: usize = 1 << 25;
/// Each thread of the reduction ends in two atomic operations, so there are few of them.
const REDUCING_THREADS: u64 = 1 << 17;

pub struct Checker<'g> {
    gpu: &'g Gpu,
    fill: Kernel,
    reduce: Kernel,
}

impl<'g> Checker<'g> {
    pub fn new(gpu: &'g Gpu) -> Result<Self, Error> {
        Ok(Self { gpu, fill: gpu.load(HELPERS, "fill")?, reduce: gpu.load(HELPERS, "reduce")? })
    }

    /// The subject's error, under each of its names.
    ///
    /// # Safety
    /// The kernels must be the case's.
    pub unsafe fn check(
        &self,
        case: &Case,
        subject: &Subject,
        stream: &Kernel,
        judge: &Kernel,
    ) -> Result<Vec<Accuracy>, Error> {
        let array = |bytes: &usize| self.gpu.zeros(CHUNK * bytes);
        let operands = case.operand_bytes.iter().map(array).collect::<Result<Vec<_>, _>>()?;
        let (results, errors, mut summary) = (array(&case.result_bytes)?, array(&4)?, self.gpu.zeros(16)?);
        let limit = subject.limit.unwrap_or(f32::INFINITY).to_bits().into();
        let mut row = Accuracy {
            case: case.name.clone(),
            reference: case.reference.clone(),
            exhaustive: case.exhaustive,
            breaches: subject.limit.map(|_| 0),
            ..Accuracy::default()
        };
        let chunks = case
            .sweeps
            .iter()
            .flat_map(|sweep| (0..sweep.count).step_by(CHUNK).map(move |first| (sweep, first)));
        for (sweep, first) in chunks {
            let count = (sweep.count - first).min(CHUNK as u64);
            let steps = count / case.lanes as u64;
            self.gpu.clear(&mut summary)?;
            // SAFETY: every array has room for a chunk. The helpers take these parameters, and the caller vouches for the others.
            unsafe {
                for ((array, &bytes), walk) in operands.iter().zip(&case.operand_bytes).zip(&sweep.walks) {
                    let Walk { stride, shift, mask, base } = *walk;
                    let numbers = [bytes as u64, first, stride, shift.into(), mask, base];
                    self.fill.launch(count, count, [array], &numbers)?;
                }
                stream.launch(steps, steps, [&results].into_iter().chain(&operands), &[])?;
                judge.launch(count, count, [&errors].into_iter().chain(&operands).chain([&results]), &[])?;
                self.reduce.launch(REDUCING_THREADS, count, [&summary, &errors], &[limit])?;
            }
            let bytes = self.gpu.download(&summary, 0..16)?;
            let (index, worst) = (number(&bytes[..4]) as usize, f32::from_bits(number(&bytes[4..8]) as u32));
            if worst > row.worst || row.inputs == 0 {
                let operand = |(array, &bytes)| {
                    let bits = number(&self.gpu.download(array, index * bytes..(index + 1) * bytes)?);
                    Ok(format!("0x{bits:0digits$x}", digits = 2 * bytes))
                };
                row.worst = worst;
                row.worst_at =
                    operands.iter().zip(&case.operand_bytes).map(operand).collect::<Result<_, _>>()?;
            }
            row.inputs += count;
            row.breaches = row.breaches.map(|breaches| breaches + number(&bytes[8..]));
        }
        Ok(subject.names.iter().map(|name| Accuracy { subject: name.clone(), ..row.clone() }).collect())
    }
}

/// The integers at which `ex2.approx.f32` is not exact, and those with a normal result at which its `.ftz` form is not.
pub fn inexact_powers_of_two(gpu: &Gpu) -> Result<[Vec<i32>; 2], Error> {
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
