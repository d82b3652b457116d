//! Times kernels side by side, with events on the device.

use crate::{
    Gpu, GpuError, Kernel,
    bundle::{Bundle, Entrant, Trial},
    report::Timing,
};
use std::{
    ops::RangeInclusive,
    time::{Duration, Instant},
};

const CHAIN_ELEMENTS: usize = 1 << 20;
/// The arrays of such a launch stay in the L2 cache of a large GPU.
const CACHED_ELEMENTS: usize = 1 << 21;
/// So many of those launches are timed together, so that each is queued while the one before it runs.
const CACHED_LAUNCHES: usize = 32;
/// Far more than any cache holds.
const LARGE_ELEMENTS: usize = 1 << 26;
/// Clearing this much before a launch empties the L2 cache, and keeps the GPU busy while the launch is queued.
const SCRATCH_BYTES: usize = 256 << 20;

/// The median of `time` for each subject. They take turns, so that a change in the clock or the
/// load meets them all. The budget decides how many rounds there are, within the range.
pub fn interleaved_medians<T, E>(
    subjects: &[T],
    rounds: RangeInclusive<usize>,
    budget: Duration,
    mut time: impl FnMut(&T) -> Result<f64, E>,
) -> Result<Vec<f64>, E> {
    let (start, mut samples) = (Instant::now(), vec![Vec::new(); subjects.len()]);
    for _ in (0..*rounds.end()).take_while(|round| round < rounds.start() || start.elapsed() < budget) {
        for (subject, samples) in subjects.iter().zip(&mut samples) {
            samples.push(time(subject)?);
        }
    }
    let median = |mut samples: Vec<f64>| {
        let middle = samples.len() / 2;
        *samples.select_nth_unstable_by(middle, f64::total_cmp).1
    };
    Ok(samples.into_iter().map(median).collect())
}

/// [`interleaved_medians`] of at least three and at most `rounds` rounds, after one to warm up.
pub fn warm_medians<T, E>(
    subjects: &[T],
    rounds: usize,
    budget: Duration,
    mut time: impl FnMut(&T) -> Result<f64, E>,
) -> Result<Vec<f64>, E> {
    subjects.iter().try_for_each(|subject| time(subject).map(drop))?;
    interleaved_medians(subjects, 3..=rounds, budget, time)
}

/// Times a case on each of its distributions.
///
/// # Safety
/// The kernels must be the case's.
pub(crate) unsafe fn time(
    gpu: &Gpu,
    bundle: &Bundle,
    case: &Trial,
    chains: &[(&Entrant, Kernel)],
    streams: &[(&Entrant, Kernel)],
) -> Result<Vec<Timing>, GpuError> {
    let (results, mut scratch) = (gpu.zeros(LARGE_ELEMENTS * case.result_bytes)?, gpu.zeros(SCRATCH_BYTES)?);
    let (events, mut timings) = (gpu.timing_events()?, Vec::new());
    let workloads = [
        ("chain", chains, CHAIN_ELEMENTS, CHAIN_ELEMENTS * case.chain_length, 1),
        ("cached", streams, CACHED_ELEMENTS / case.lanes, CACHED_ELEMENTS, CACHED_LAUNCHES),
        ("large", streams, LARGE_ELEMENTS / case.lanes, LARGE_ELEMENTS, 1),
    ];
    for inputs in &case.inputs {
        let array = |(file, bytes)| gpu.repeated(&bundle.files[file], LARGE_ELEMENTS * bytes);
        let operands =
            inputs.files.iter().zip(&case.operand_bytes).map(array).collect::<Result<Vec<_>, _>>()?;
        for (workload, kernels, steps, operations, launches) in workloads {
            let medians = warm_medians(kernels, 15, Duration::from_millis(80), |(_, kernel)| {
                let arrays = || [&results].into_iter().chain(&operands);
                gpu.clear(&mut scratch)?;
                // SAFETY: the arrays have room for the largest workload, and the caller vouches for the kernel.
                let launch = |_| unsafe { kernel.launch(steps as u64, steps as u64, arrays(), &[]) };
                gpu.seconds(&events, || (0..launches).try_for_each(launch))
            })?;
            let named = kernels.iter().zip(medians).flat_map(|((subject, _), seconds)| {
                subject
                    .names
                    .iter()
                    .map(move |name| (name.clone(), seconds * 1e12 / (operations * launches) as f64))
            });
            timings.push(Timing {
                case: case.name.clone(),
                inputs: inputs.name.clone(),
                workload: workload.into(),
                picoseconds: named.collect(),
            });
        }
    }
    Ok(timings)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn subjects_take_turns_and_the_first_round_is_dropped() {
        let mut clock = [900.0, 900.0, 3.0, 10.0, 1.0, 30.0, 2.0, 20.0].into_iter();
        let medians = warm_medians(&[(), ()], 100, Duration::ZERO, |()| clock.next().ok_or(()));
        assert_eq!(medians, Ok(vec![2.0, 20.0]));
    }
}
