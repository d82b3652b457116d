//! Runs subjects on rows of inputs, a chunk at a time on every core, and keeps the worst result of each.

use super::{
    judge::{Judge, Verdict},
    profile::Profile,
    subject::{Route, Subject},
};
use indicatif::ProgressBar;
use rayon::prelude::*;
use std::{fmt, ops::Range, str::FromStr};
use truepow::{cases::Case, graph::Type};

/// Few enough rows for a chunk's columns to stay in the cache.
const CHUNK: u64 = 1 << 12;
/// Enough rows to hide the cost of a launch.
const GPU_CHUNK: u64 = 1 << 18;
const NARROW_STRIPE: u64 = 1 << 6;

/// The rows of a sweep.
pub enum Inputs {
    /// Every combination of values of these types, of 32 bits or fewer in all.
    Every(Vec<Type>),
    /// A column for each input.
    Listed(Vec<Vec<u64>>),
}

impl Inputs {
    fn rows(&self) -> u64 {
        match self {
            Self::Every(types) => types.iter().map(|ty| 1 << ty.bits()).product(),
            Self::Listed(columns) => columns[0].len() as u64,
        }
    }

    fn columns(&self, rows: Range<u64>) -> Vec<Vec<u64>> {
        let rows = rows.start as usize..rows.end as usize;
        match self {
            // The last input runs fastest, so a chunk of powers has one base.
            Self::Every(types) => {
                let column = |(index, ty): (usize, &Type)| {
                    let (place, mask) =
                        (types[index + 1..].iter().map(|ty| ty.bits()).sum::<u32>(), ty.mask());
                    rows.clone().map(|row| row as u64 >> place & mask).collect()
                };
                types.iter().enumerate().map(column).collect()
            }
            Self::Listed(columns) => columns.iter().map(|column| column[rows.clone()].to_vec()).collect(),
        }
    }
}

/// One of N parts of a sweep, as in `2/8`. The parts are interleaved, so they take equally long.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub struct Shard {
    number: u32,
    total: u32,
}

impl Shard {
    /// The only shard of one.
    pub const WHOLE: Self = Self { number: 1, total: 1 };

    /// The ranges of rows that it takes. They do not depend on the device, so shards can run on any.
    fn chunks(self, rows: u64, chunk: u64) -> impl IndexedParallelIterator<Item = Range<u64>> {
        let (number, total) = (u64::from(self.number), u64::from(self.total));
        // Shards take stripes in turn. Wide ones suit a GPU, but only narrow ones share a short sweep evenly.
        let stripe = if total == 1 || rows >= 16 * total * GPU_CHUNK { GPU_CHUNK } else { NARROW_STRIPE };
        let chunk = chunk.min(stripe);
        let stripes = rows.div_ceil(stripe).saturating_sub(number - 1).div_ceil(total);
        let chunks = (stripes * stripe).min(rows).div_ceil(chunk);
        (0..chunks as usize).into_par_iter().map(move |index| {
            let own = index as u64 * chunk;
            let start = (own / stripe * total + number - 1) * stripe + own % stripe;
            start.min(rows)..(start + chunk).min(rows)
        })
    }
}

impl FromStr for Shard {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let shard = text.split_once('/').and_then(|(number, total)| {
            Some(Self { number: number.parse().ok()?, total: total.parse().ok()? })
        });
        shard
            .filter(|shard| (1..=shard.total).contains(&shard.number))
            .ok_or("expected I/N, with I from 1 to N")
    }
}

impl fmt::Display for Shard {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{}/{}", self.number, self.total)
    }
}

/// What a sweep has seen of one subject.
#[derive(Clone, Default)]
pub struct Tally {
    /// The rows that were run and judged.
    pub rows: u64,
    /// Those that broke the contract.
    pub breaches: u64,
    /// The first of the worst.
    pub worst: Option<Finding>,
    /// The errors along the first input, if they were asked for.
    pub profile: Profile,
}

/// One row and its result.
#[derive(Clone)]
pub struct Finding {
    /// The bits of each input.
    pub inputs: Vec<u64>,
    /// The result's bits.
    pub result: u64,
    /// How bad it is.
    pub verdict: Verdict,
}

impl Tally {
    fn is_beaten_by(&self, verdict: Verdict) -> bool {
        self.worst.as_ref().is_none_or(|worst| verdict > worst.verdict)
    }

    fn merge(&mut self, later: Self) {
        self.rows += later.rows;
        self.breaches += later.breaches;
        self.profile.merge(later.profile);
        if let Some(finding) = later.worst.filter(|finding| self.is_beaten_by(finding.verdict)) {
            self.worst = Some(finding);
        }
    }
}

/// A case, its judge, and the subjects that share each reference.
pub struct Sweep<'a> {
    /// What is computed.
    pub case: &'a Case,
    /// What is right.
    pub judge: &'a Judge,
    /// Who computes it.
    pub subjects: &'a [Subject],
    /// Whether to fill in each [`Tally::profile`].
    pub profiles: bool,
}

impl Sweep<'_> {
    /// A tally for each subject.
    pub fn run(&self, inputs: &Inputs, shard: Shard, progress: &ProgressBar) -> anyhow::Result<Vec<Tally>> {
        let has_gpu = self.subjects.iter().any(|subject| subject.route == Route::Cuda);
        let chunks = shard.chunks(inputs.rows(), if has_gpu { GPU_CHUNK } else { CHUNK });
        progress.set_position(0);
        progress.set_length(chunks.len() as u64);
        let empty = || vec![Tally::default(); self.subjects.len()];
        let add_chunk = |mut tallies: Vec<Tally>, rows| {
            self.run_chunk(&inputs.columns(rows), &mut tallies)?;
            progress.inc(1);
            Ok(tallies)
        };
        // Some stretches of inputs cost ten times as much as others, so no core may be left with a long one.
        chunks.with_max_len(1 << 11).try_fold(empty, add_chunk).try_reduce(empty, |mut earlier, later| {
            earlier.iter_mut().zip(later).for_each(|(tally, later)| tally.merge(later));
            Ok(earlier)
        })
    }

    fn run_chunk(&self, columns: &[Vec<u64>], tallies: &mut [Tally]) -> anyhow::Result<()> {
        let columns: Vec<_> = columns.iter().map(Vec::as_slice).collect();
        if columns[0].is_empty() {
            return Ok(());
        }
        let (reference, axis) = (self.judge.reference(&columns), self.case.inputs()[0]);
        for (subject, tally) in self.subjects.iter().zip(tallies) {
            let results = subject.run(self.case, &columns)?;
            tally.rows += results.len() as u64;
            let floor = match &tally.worst {
                None => -1.0,
                Some(worst) if self.profiles => worst.verdict.ulp.min(tally.profile.floor(axis, columns[0])),
                Some(worst) => worst.verdict.ulp,
            };
            reference.judge(&results, subject.is_on_paper(), floor, |row, verdict| {
                tally.breaches += u64::from(verdict.is_breach);
                if self.profiles {
                    tally.profile.record(axis, columns[0][row], verdict.ulp);
                }
                if tally.is_beaten_by(verdict) {
                    let inputs = columns.iter().map(|column| column[row]).collect();
                    tally.worst = Some(Finding { inputs, result: results[row], verdict });
                }
            });
        }
        Ok(())
    }
}
