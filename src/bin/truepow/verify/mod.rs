//! Measures the code that truepow emits against an oracle that shares none of it.

// Each module imports only from those above it.
mod ruler;

mod estimate;

mod oracle;

mod contract;

mod judge;

mod samples;

mod flushing;

mod subject;

mod profile;

mod sweep;

mod report;

mod plot;

mod command;

#[cfg(test)]
mod tests {
    mod accuracy;
    mod judge;
    mod scales;
}

pub use command::VerifyCommand;
pub use judge::{Judge, Verdict};
pub use oracle::Formula;

use crate::{
    device::{Device, DeviceChoice},
    flags::{PassFlags, one_of},
};
use anyhow::ensure;
use clap::ValueEnum;
use indicatif::ProgressBar;
use rayon::prelude::*;
use report::Outcome;
use std::collections::BTreeSet;
use subject::Subject;
use subject::{OpShape, Route};
use sweep::Sweep;
use sweep::{Inputs, Shard};
use truepow::{Arch, Options, TargetChoice, cases::Case, graph::Approximation};

const ENDS: [Approximation; 3] = [Approximation::Low, Approximation::High, Approximation::Hardware];
const SAMPLES: u32 = 100_000;
const MOST_SAMPLES: i64 = 50_000_000;

/// What to run, and on which inputs.
#[derive(clap::Args, Clone, Debug)]
#[command(about = None, long_about = None)]
pub struct Scope {
    /// Where to run [default: cuda if there is a GPU, otherwise cpu]
    #[arg(long = "device", value_delimiter = ',', value_name = "DEVICE,...")]
    pub devices: Vec<Route>,
    /// Which sequences to run [default: all]
    #[arg(long = "shape", value_delimiter = ',', value_name = "SHAPE,...")]
    pub shapes: Vec<OpShape>,
    /// Also run inside code that flushes subnormals: FTZ and DAZ, or denormal-fp-math-f32 on a GPU
    #[arg(long)]
    pub flush: bool,
    /// The architecture whose sequences the model runs
    #[arg(long, default_value_t)]
    pub arch: Arch,
    /// Where the model's approximate instructions land: at either end of their documented error, or where a GPU's do
    #[arg(long = "approximation", value_delimiter = ',', default_values_t = ENDS, value_parser = one_of::<Approximation>())]
    pub approximations: Vec<Approximation>,
    /// Run every input of each case that has at most 2^32 and is not in f64. Up to 2^16 always run
    #[arg(long)]
    pub exhaustive: bool,
    /// How many random rows a sampled case gets, beside its landmarks
    #[arg(long, default_value_t = SAMPLES, value_parser = clap::value_parser!(u32).range(..=MOST_SAMPLES))]
    pub samples: u32,
    /// The seed of those rows
    #[arg(long, default_value_t)]
    pub seed: u64,
    /// Run only the Ith of N parts of each case's inputs
    #[arg(long, default_value_t = Shard::WHOLE, value_name = "I/N")]
    pub shard: Shard,
    /// The options of the pass.
    #[command(flatten)]
    pub options: PassFlags,
}

#[cfg(test)]
impl Default for Scope {
    fn default() -> Self {
        Self {
            devices: Vec::new(),
            shapes: Vec::new(),
            flush: false,
            arch: Arch::default(),
            approximations: ENDS.into(),
            exhaustive: false,
            samples: SAMPLES,
            seed: 0,
            shard: Shard::WHOLE,
            options: PassFlags::default(),
        }
    }
}

/// Verifies cases, under one set of settings.
pub struct Verifier {
    /// Follows the sweep of each case. It starts hidden.
    pub progress: ProgressBar,
    /// Whether reports carry what [`plot`] needs. It starts off.
    pub profiles: bool,
    settings: Scope,
    /// None is the model.
    devices: Vec<Option<Device>>,
}

impl Verifier {
    /// Opens the devices.
    pub fn new(settings: Scope) -> anyhow::Result<Self> {
        let Options { ops, target, fma, .. } = &settings.options.0;
        ensure!(
            !settings.devices.contains(&Route::Model)
                || ops.is_none() && *target != TargetChoice::Portable && *fma != Some(false),
            "the model runs truepow's NVPTX sequences alone, so it takes no --ops, --target portable or --fma false"
        );
        let open = |route| match route {
            Route::Cpu => Ok(Some(Device::Cpu)),
            Route::Cuda => Device::open(DeviceChoice::Cuda).map(Some),
            Route::Model => Ok(None),
        };
        let devices = match BTreeSet::from_iter(settings.devices.clone()) {
            routes if routes.is_empty() => vec![Some(Device::open(DeviceChoice::Auto)?)],
            routes => routes.into_iter().map(open).collect::<anyhow::Result<_>>()?,
        };
        Ok(Self { progress: ProgressBar::hidden(), profiles: false, settings, devices })
    }

    /// A report for each subject of a case, on the inputs that the settings call for.
    pub fn verify(&self, case: &Case) -> anyhow::Result<Vec<Outcome>> {
        self.verify_on(case, &self.inputs(case)?)
    }

    /// The inputs that the settings call for.
    pub fn inputs(&self, case: &Case) -> anyhow::Result<Inputs> {
        let Scope { exhaustive, samples, seed, options: PassFlags(options), .. } = &self.settings;
        let judge = Judge::new(case, options)?;
        Ok(if case.input_bits() <= 16 || *exhaustive && case.can_be_swept() {
            Inputs::Every(case.inputs())
        } else {
            Inputs::Listed(judge.oracle.samples(case.result, *samples as usize, *seed))
        })
    }

    /// A report for each subject of a case, on these inputs.
    pub fn verify_on(&self, case: &Case, inputs: &Inputs) -> anyhow::Result<Vec<Outcome>> {
        let (judge, shard) = (&Judge::new(case, &self.settings.options.0)?, self.settings.shard);
        let subjects = &self.subjects(case)?;
        let tallies =
            Sweep { case, judge, subjects, profiles: self.profiles }.run(inputs, shard, &self.progress)?;
        ensure!(
            tallies.iter().all(|tally| tally.rows > 0),
            "shard {shard} of {} has no inputs; use fewer shards",
            case.name
        );
        let is_exhaustive = matches!(inputs, Inputs::Every(_));
        let report = |(subject, tally)| Outcome::new(case, judge, subject, is_exhaustive, shard, tally);
        Ok(subjects.iter().zip(tallies).map(report).collect())
    }

    fn subjects(&self, case: &Case) -> anyhow::Result<Vec<Subject>> {
        let Scope { shapes, flush, arch, approximations, options: PassFlags(options), .. } = &self.settings;
        let shapes = if shapes.is_empty() { OpShape::value_variants() } else { shapes };
        let flushing = if *flush { &[false, true][..] } else { &[false] };
        let mut jobs = Vec::new();
        for device in &self.devices {
            // On NVPTX a vector's lanes get the scalar's sequence.
            let own =
                |shape| if shape == OpShape::Vector && device.is_none() { OpShape::Scalar } else { shape };
            let distinct = BTreeSet::from_iter(shapes.iter().copied().map(own));
            jobs.extend(distinct.into_iter().map(|shape| (device, shape)));
        }
        let groups = jobs.into_par_iter().map(|(device, shape)| match device {
            Some(device) => Subject::compiled(case, device, shape, flushing, options),
            None => Subject::modelled(case, *arch, shape, flushing, approximations, options),
        });
        Ok(groups.collect::<anyhow::Result<Vec<_>>>()?.concat())
    }
}
