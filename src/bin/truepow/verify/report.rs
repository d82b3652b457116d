//! What a sweep found, for people and for programs.

use super::{
    judge::Judge,
    profile::Profile,
    subject::{OpShape, Route, Subject},
    sweep::{Finding, Shard, Tally},
};
use serde::Serialize;
use truepow::{
    cases::Case,
    graph::Type,
    literal::{show, show_bits},
};

/// The outcome for one subject of one case.
#[derive(Clone, Debug, Serialize)]
pub struct Outcome {
    /// The case's name.
    pub case: String,
    /// `fast`, `faithful` or `correct`; or `exact` for an operation with one right result.
    pub tier: String,
    /// Where it ran.
    pub device: Route,
    /// Its sequence.
    pub shape: OpShape,
    /// Whether the code around it flushed subnormals.
    pub flushing: bool,
    /// `low`, `hardware` or `high`, for a model with approximate instructions.
    pub approximation: Option<String>,
    /// Whether the sweep has every input, once all its shards have run.
    pub exhaustive: bool,
    /// `I/N`, unless this is the whole sweep.
    pub shard: Option<String>,
    /// The rows that were run and judged.
    pub inputs: u64,
    /// Those that broke the contract.
    pub breaches: u64,
    /// The worst breach, or else the largest error.
    pub worst: Worst,
    /// The errors along the first input.
    #[serde(skip)]
    pub profile: Profile,
}

/// One row, as MPFR judges it.
#[derive(Clone, Debug, Serialize)]
pub struct Worst {
    /// The error. A wrong sign or NaN makes it infinite, which is `null` in JSON.
    pub ulp: f64,
    /// The inputs.
    pub operands: Vec<Number>,
    /// What the code gave.
    pub result: Number,
    /// The true value, rounded.
    pub nearest: Number,
}

/// A value of a scalar type.
#[derive(Clone, Debug, Serialize)]
pub struct Number {
    /// In digits that read back as the same value.
    pub value: String,
    /// In hex.
    pub bits: String,
}

impl Number {
    fn new(bits: u64, ty: Type) -> Self {
        Self { value: show(bits, ty), bits: show_bits(bits, ty) }
    }
}

impl Worst {
    fn new(case: &Case, judge: &Judge, subject: &Subject, finding: &Finding) -> Self {
        let columns: Vec<_> = finding.inputs.iter().map(std::slice::from_ref).collect();
        let reference = judge.reference(&columns);
        Self {
            ulp: reference.exact_verdict(0, finding.result, subject.is_on_paper()).ulp,
            operands: finding
                .inputs
                .iter()
                .zip(case.inputs())
                .map(|(&bits, ty)| Number::new(bits, ty))
                .collect(),
            result: Number::new(finding.result, case.result),
            nearest: Number::new(reference.nearest(0), case.result),
        }
    }

    /// The error, cut to four decimals so that one below 1 never reads as 1.
    pub fn error(&self) -> String {
        format!("{:.4}", (self.ulp * 1e4).floor() / 1e4)
    }

    /// The operands' values.
    pub fn place(&self) -> String {
        self.operands.iter().map(|operand| &operand.value[..]).collect::<Vec<_>>().join(", ")
    }
}

impl Outcome {
    /// The titles of [`Self::cells`].
    pub const HEADER: [&str; 8] = ["case", "tier", "code", "sweep", "inputs", "worst ulp", "at", "verdict"];

    pub fn new(
        case: &Case,
        judge: &Judge,
        subject: &Subject,
        exhaustive: bool,
        shard: Shard,
        tally: Tally,
    ) -> Self {
        Self {
            case: case.name.clone(),
            tier: judge.tier().map_or("exact".into(), |tier| tier.to_string()),
            device: subject.route,
            shape: subject.shape,
            flushing: subject.flushes,
            approximation: subject.approximation.map(|end| end.to_string()),
            exhaustive,
            shard: (shard != Shard::WHOLE).then(|| shard.to_string()),
            inputs: tally.rows,
            breaches: tally.breaches,
            worst: Worst::new(case, judge, subject, &tally.worst.expect("a sweep has rows")),
            profile: tally.profile,
        }
    }

    /// The subject, as in `model scalar high flushing`.
    pub fn subject(&self) -> String {
        let words =
            [self.device.to_string(), self.shape.to_string()].into_iter().chain(self.approximation.clone());
        words.chain(self.flushing.then(|| "flushing".into())).collect::<Vec<_>>().join(" ")
    }

    /// `exhaustive` or `sampled`, and the shard.
    pub fn sweep(&self) -> String {
        let kind = if self.exhaustive { "exhaustive" } else { "sampled" };
        self.shard.as_ref().map_or(kind.into(), |shard| format!("shard {shard} of {kind}"))
    }

    /// Its row of a table.
    pub fn cells(&self) -> Vec<String> {
        let (error, place) = (self.worst.error(), self.worst.place());
        let verdict = match &self.worst {
            Worst { result, nearest, .. } if self.breaches > 0 => format!(
                "BREACH on {} of them: gave {} ({}) for {} ({})",
                self.breaches, result.value, result.bits, nearest.value, nearest.bits
            ),
            _ => "ok".into(),
        };
        vec![
            self.case.clone(),
            self.tier.clone(),
            self.subject(),
            self.sweep(),
            self.inputs.to_string(),
            error,
            place,
            verdict,
        ]
    }
}
