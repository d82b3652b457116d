//! Runs a bundle.

use crate::{
    Gpu,
    accuracy::{Checker, inexact_powers_of_two},
    bundle::{Bundle, Trial},
    report::GpuReport,
    special, timing,
};
use anyhow::{Context, ensure};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

/// A progress bar on standard error, if that is a terminal.
pub fn progress(job: &'static str, steps: usize) -> ProgressBar {
    let style = ProgressStyle::with_template("{msg} {wide_bar} {pos}/{len} {eta}").expect("a valid template");
    ProgressBar::new(steps as u64).with_style(style).with_message(job).with_finish(ProgressFinish::AndClear)
}

/// Checks and times every case. A case that fails is noted in the report, and does not stop the rest.
///
/// `save` sees the report after each case, so that a run which is cut short is not lost.
///
/// # Safety
/// The bundle's kernels must take the arrays that its manifest says, and stay within them.
pub unsafe fn measure(
    gpu: &Gpu,
    bundle: &Bundle,
    mut save: impl FnMut(&GpuReport) -> anyhow::Result<()>,
) -> anyhow::Result<GpuReport> {
    let arch = &bundle.manifest.arch;
    let needed: u32 =
        arch.trim_matches(|letter: char| !letter.is_ascii_digit()).parse().context("the manifest's arch")?;
    ensure!(
        needed <= gpu.capability,
        "the bundle is for {arch}, which {} cannot run; make one with --arch sm_{}",
        gpu.name,
        gpu.capability
    );
    let [ex2_inexact_at, ex2_ftz_inexact_at] = inexact_powers_of_two(gpu)?;
    let mut report = GpuReport {
        device: gpu.name.clone(),
        arch: arch.clone(),
        ex2_inexact_at,
        ex2_ftz_inexact_at,
        ..GpuReport::default()
    };
    for (instruction, &hash) in &bundle.manifest.hashes {
        report.agrees_with_model.insert(instruction.clone(), special::hash(gpu, instruction)? == hash);
    }
    save(&report)?;
    let (checker, cases) = (Checker::new(gpu)?, &bundle.manifest.cases);
    for case in progress("GPU", cases.len()).wrap_iter(cases.iter()) {
        // SAFETY: the caller vouches for the bundle.
        if let Err(error) = unsafe { measure_case(gpu, &checker, bundle, case, &mut report) } {
            report.failures.push(format!("{}: {error:#}", case.name));
        }
        save(&report)?;
        // After a fault in a kernel, every call fails.
        if !report.failures.is_empty() && gpu.wait().is_err() {
            break;
        }
    }
    Ok(report)
}

/// The sweeps come first, and bring the GPU's clocks up for the timings.
unsafe fn measure_case(
    gpu: &Gpu,
    checker: &Checker,
    bundle: &Bundle,
    case: &Trial,
    report: &mut GpuReport,
) -> anyhow::Result<()> {
    let (filter, mut streams, mut chains) = (bundle.load(gpu, &case.filter)?, Vec::new(), Vec::new());
    for subject in &case.subjects {
        let stream = bundle.load(gpu, &subject.stream)?;
        if let Some(chain) = &subject.chain {
            // SAFETY: the caller vouches for the bundle.
            report.accuracy.extend(unsafe { checker.check(bundle, case, subject, &stream, &filter) }?);
            chains.push((subject, bundle.load(gpu, chain)?));
        }
        streams.push((subject, stream));
    }
    // SAFETY: as above.
    report.timings.extend(unsafe { timing::time(gpu, bundle, case, &chains, &streams) }?);
    drop((filter, streams, chains));
    Ok(gpu.wait()?)
}
