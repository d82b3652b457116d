//! The options of the pass. One definition serves the command line, pipelines and attributes.

use crate::format::{Format, Rounding};
use clap::{Args, Command, FromArgMatches, ValueEnum};
use std::{collections::BTreeMap, fmt, str::FromStr};
use strum::{Display, VariantArray};

/// What the pass rewrites, and how.
#[derive(Args, Clone, Debug, Default, Eq, PartialEq)]
#[command(about = None, long_about = None, next_help_heading = "Pass options")]
pub struct Options {
    /// The error allowed [default: fast for exp and for ops marked afn, otherwise faithful]
    #[arg(long)]
    pub accuracy: Option<Accuracy>,
    /// Denormal modes by type, as in bf16:preserve-sign,f32:ieee [default: ieee]
    #[arg(long, default_value = "", hide_default_value = true, value_name = "TYPE:MODE,...")]
    pub denormals: Denormals,
    /// The operations to rewrite [default: those that a host gets wrong; all, where there is no host]
    #[arg(long, value_delimiter = ',')]
    pub ops: Option<Vec<Family>>,
    /// Which instructions the rewritten code may use
    #[arg(long, value_enum, default_value_t)]
    pub target: TargetChoice,
    /// Whether sequences may read tables [default: on a GPU, and on a CPU for scalars and up to four f64]
    #[arg(long, value_name = "BOOL")]
    pub tables: Option<bool>,
    /// Whether sequences may use an fma. Say false for a host that splits one in two [default: true, but for SPIR-V]
    #[arg(long, value_name = "BOOL")]
    pub fma: Option<bool>,
    /// How a narrowing to E8M0 rounds when the op names no mode [default: toward-zero]
    #[arg(long, value_name = "MODE")]
    pub e8m0_rounding: Option<Rounding>,
    /// What a narrowing to E8M0 gives for infinity and overflow
    #[arg(long, value_enum, default_value_t)]
    pub e8m0_overflow: ScaleOverflow,
    /// Only fold the ops whose operands are all constant, for a run ahead of canonicalisation
    #[arg(long, num_args = 0..=1, require_equals = true, default_value = "false", default_missing_value = "true")]
    #[arg(action = clap::ArgAction::Set, hide_possible_values = true, hide_default_value = true, value_name = "BOOL")]
    pub fold_only: bool,
    /// Make it an error to leave an op in scope alone
    #[arg(long, num_args = 0..=1, require_equals = true, default_value = "false", default_missing_value = "true")]
    #[arg(action = clap::ArgAction::Set, hide_possible_values = true, hide_default_value = true, value_name = "BOOL")]
    pub strict: bool,
    /// Emit a remark for each op: its sequence and error bound, or that it was left to the host
    #[arg(long, num_args = 0..=1, require_equals = true, default_value = "false", default_missing_value = "true")]
    #[arg(action = clap::ArgAction::Set, hide_possible_values = true, hide_default_value = true, value_name = "BOOL")]
    pub report: bool,
}

/// The error that a rewritten op may have.
#[derive(Clone, Copy, Debug, Display, Eq, Hash, PartialEq, ValueEnum)]
#[strum(serialize_all = "lowercase")]
pub enum Accuracy {
    /// At most 4 ulp
    Fast,
    /// Below 1 ulp
    Faithful,
    /// Rounded to nearest; f64 is faithful, with the same bits everywhere
    Correct,
}

/// A group of ops that `ops=` selects.
#[derive(Clone, Copy, Debug, Display, Eq, Hash, strum::IntoStaticStr, PartialEq, ValueEnum)]
#[strum(serialize_all = "lowercase")]
#[allow(missing_docs)]
pub enum Family {
    All,
    None,
    Exp2,
    Exp,
    Exp10,
    Pow,
    Powi,
    Ipowi,
    Ldexp,
    E8m0,
    Bf16,
}

/// Which instructions the rewritten code may use.
#[derive(Clone, Copy, Debug, Default, Eq, PartialEq, ValueEnum)]
pub enum TargetChoice {
    /// nvptx under an NVVM target, otherwise portable
    #[default]
    Auto,
    /// Upstream dialects that lower to any LLVM target
    Portable,
    /// PTX instructions too
    Nvptx,
}

/// What a narrowing to E8M0 gives for infinity and overflow.
#[derive(Clone, Copy, Debug, Default, Eq, Hash, PartialEq, ValueEnum)]
pub enum ScaleOverflow {
    /// 0xFF
    #[default]
    Nan,
    /// 0xFE
    Saturate,
}

/// What becomes of a subnormal, in LLVM's words.
#[derive(Clone, Copy, Debug, Default, Eq, Hash, PartialEq, ValueEnum)]
pub enum Flush {
    /// It is kept.
    #[default]
    Ieee,
    /// It becomes a zero of its sign.
    PreserveSign,
    /// It becomes +0.
    PositiveZero,
}

/// What becomes of the subnormal results and operands of one format.
#[derive(Clone, Copy, Debug, Default, Eq, Hash, PartialEq)]
#[allow(missing_docs)]
pub struct DenormalMode {
    pub output: Flush,
    pub input: Flush,
}

/// The denormal mode of each format. A format that is not named keeps its subnormals.
#[derive(Clone, Debug, Default, Eq, Hash, PartialEq)]
pub struct Denormals(BTreeMap<Format, DenormalMode>);

/// An option or attribute that cannot be understood.
#[derive(Clone, Debug, Eq, PartialEq, thiserror::Error)]
#[error("{0}")]
pub struct OptionError(pub(crate) String);

impl Options {
    /// Whether `ops=` selects the family.
    pub fn selects(&self, family: Family) -> bool {
        self.ops.as_ref().is_none_or(|ops| ops.contains(&family) || ops.contains(&Family::All))
    }

    /// These options where there is no host, so that every operation is taken unless `ops=` says otherwise.
    pub fn without_host(&self) -> Self {
        Self { ops: self.ops.clone().or(Some(vec![Family::All])), fold_only: false, ..self.clone() }
    }

    /// The name and the help line of each option.
    pub fn descriptions() -> Vec<(String, String)> {
        let describe =
            |option: &clap::Arg| Some((option.get_long()?.to_owned(), option.get_help()?.to_string()));
        Self::command().get_arguments().filter_map(describe).collect()
    }

    /// The options of a pipeline, each as `name=value`. MLIR prints one that is not set as `name=`.
    pub(crate) fn spell_out(text: &str) -> Result<Vec<String>, OptionError> {
        let names: Vec<_> = Self::descriptions().into_iter().map(|(name, _)| name).collect();
        let text = text.replace(['{', '}', '"', '\''], "").replace(", ", ",");
        let check = |(name, value)| match names.iter().any(|known| known == name) {
            true => Ok(format!("{name}={value}")),
            false => Err(unknown("option", name, &names)),
        };
        pairs(&text).filter(|(_, value)| !value.is_empty()).map(check).collect()
    }

    fn command() -> Command {
        Self::augment_args(Command::new("truepow").no_binary_name(true).disable_help_flag(true))
    }
}

impl FromStr for Options {
    type Err = OptionError;

    /// Reads options as a pass pipeline writes them: `accuracy=fast ops=pow,exp2 strict`.
    fn from_str(text: &str) -> Result<Self, OptionError> {
        let flags = Self::spell_out(text)?.into_iter().map(|word| format!("--{word}"));
        Self::command().try_get_matches_from(flags).and_then(|found| Self::from_arg_matches(&found)).map_err(
            |error| {
                let message = error.to_string().replace("'--", "'");
                let first_paragraph = message.split("\n\n").next().unwrap_or_default();
                OptionError(first_paragraph.split_whitespace().skip(1).collect::<Vec<_>>().join(" "))
            },
        )
    }
}

impl Denormals {
    /// The mode of one format.
    pub fn of(&self, format: Format) -> DenormalMode {
        self.0.get(&format).copied().unwrap_or_default()
    }

    /// Whether a mode is given for the format, even `ieee`.
    pub fn names(&self, format: Format) -> bool {
        self.0.contains_key(&format)
    }

    /// Takes over the modes of the formats that `inner` names.
    pub fn override_with(&mut self, inner: Self) {
        self.0.extend(inner.0);
    }
}

impl FromStr for Denormals {
    type Err = OptionError;

    fn from_str(text: &str) -> Result<Self, OptionError> {
        let formats: Vec<_> = Format::VARIANTS.iter().filter(|&&format| format != Format::E8M0).collect();
        let entry = |entry: &str| {
            let (name, modes) = entry.trim().split_once(':').ok_or_else(|| {
                OptionError(format!("expected TYPE:MODE, as in bf16:preserve-sign, but found '{entry}'"))
            })?;
            let format = name.parse().ok().filter(|format| formats.contains(&format));
            let format = format.ok_or_else(|| unknown("type", name, &formats))?;
            let (output, input) = modes.split_once('/').unwrap_or((modes, modes));
            let (output, input) = (choose("denormal mode", output)?, choose("denormal mode", input)?);
            Ok((format, DenormalMode { output, input }))
        };
        text.split_terminator(',').map(entry).collect::<Result<_, _>>().map(Self)
    }
}

/// The names and values in the options of a pipeline. Quotes or braces keep a value with spaces together.
pub(crate) fn pairs(text: &str) -> impl Iterator<Item = (&str, &str)> {
    let mut is_enclosed = false;
    let words = text.split(move |letter: char| {
        is_enclosed ^= matches!(letter, '"' | '\'' | '{' | '}');
        letter.is_whitespace() && !is_enclosed
    });
    words.filter(|word| !word.is_empty()).map(|word| word.split_once('=').unwrap_or((word, "true")))
}

/// Reads one of the values of an option.
pub(crate) fn choose<T: ValueEnum>(what: &str, text: &str) -> Result<T, OptionError> {
    T::from_str(text, false)
        .map_err(|_| unknown(what, text, &T::value_variants().iter().map(word).collect::<Vec<_>>()))
}

fn unknown(what: &str, word: &str, valid: &[impl ToString]) -> OptionError {
    let valid: Vec<_> = valid.iter().map(ToString::to_string).collect();
    OptionError(format!("unknown {what} '{word}'; the valid ones are {}", valid.join(", ")))
}

impl fmt::Display for Options {
    /// Writes the options that differ from the defaults, as a pass pipeline does.
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let modes = self
            .denormals
            .0
            .iter()
            .map(|(format, mode)| format!("{format}:{}/{}", word(&mode.output), word(&mode.input)));
        let default = Self::default();
        let values = [
            ("accuracy", self.accuracy.as_ref().map(word)),
            ("denormals", (self.denormals != default.denormals).then(|| modes.collect::<Vec<_>>().join(","))),
            (
                "ops",
                self.ops.as_ref().map(|ops| {
                    ops.iter()
                        .chain(ops.is_empty().then_some(&Family::None))
                        .map(word)
                        .collect::<Vec<_>>()
                        .join(",")
                }),
            ),
            ("target", (self.target != default.target).then(|| word(&self.target))),
            ("tables", self.tables.map(|tables| tables.to_string())),
            ("fma", self.fma.map(|fma| fma.to_string())),
            ("e8m0-rounding", self.e8m0_rounding.as_ref().map(word)),
            (
                "e8m0-overflow",
                (self.e8m0_overflow != default.e8m0_overflow).then(|| word(&self.e8m0_overflow)),
            ),
            ("fold-only", self.fold_only.then(|| true.to_string())),
            ("strict", self.strict.then(|| true.to_string())),
            ("report", self.report.then(|| true.to_string())),
        ];
        let words: Vec<_> =
            values.into_iter().filter_map(|(name, value)| Some(format!("{name}={}", value?))).collect();
        formatter.write_str(&words.join(" "))
    }
}

fn word(value: &impl ValueEnum) -> String {
    value.to_possible_value().expect("no value is skipped").get_name().to_owned()
}
