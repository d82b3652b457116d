//! The choices that shape a result: its accuracy, and what becomes of subnormals and of overflow.

use crate::format::Format;
use std::{collections::BTreeMap, fmt, str::FromStr};
use strum::{Display, EnumString, VariantArray};

/// The error that a rewritten op may have.
#[derive(Clone, Copy, Debug, Display, EnumString, Eq, Hash, PartialEq, VariantArray)]
#[strum(serialize_all = "kebab-case")]
pub enum Accuracy {
    /// At most 4 ulp.
    Fast,
    /// Below 1 ulp.
    Faithful,
    /// Rounded to nearest. An f64 is faithful, with the same bits everywhere.
    Correct,
}

/// What a narrowing to E8M0 gives for infinity and overflow.
#[derive(Clone, Copy, Debug, Default, Display, EnumString, Eq, Hash, PartialEq, VariantArray)]
#[strum(serialize_all = "kebab-case")]
pub enum ScaleOverflow {
    /// 0xFF
    #[default]
    Nan,
    /// 0xFE
    Saturate,
}

/// What becomes of a subnormal, in LLVM's words.
#[derive(Clone, Copy, Debug, Default, Display, EnumString, Eq, Hash, PartialEq, VariantArray)]
#[strum(serialize_all = "kebab-case")]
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
pub struct DenormalMode {
    /// For results.
    pub output: Flush,
    /// For operands.
    pub input: Flush,
}

/// The denormal mode of each format. A format that is not named keeps its subnormals.
///
/// Parse it from `bf16:preserve-sign,f32:ieee`, or collect it from pairs of a format and its mode.
#[derive(Clone, Debug, Default, Eq, Hash, PartialEq)]
pub struct Denormals(BTreeMap<Format, DenormalMode>);

/// An option or attribute that cannot be understood.
#[derive(Clone, Debug, Eq, PartialEq, thiserror::Error)]
#[error("{0}")]
pub struct OptionError(String);

impl OptionError {
    pub(crate) fn unknown(what: &str, word: &str, valid: impl IntoIterator<Item = impl ToString>) -> Self {
        let valid: Vec<_> = valid.into_iter().map(|word| word.to_string()).collect();
        Self(format!("unknown {what} '{word}'; the valid ones are {}", valid.join(", ")))
    }
}

/// Reads one of the values of an option. An error calls it `what`, and lists them all.
pub fn choose<T: FromStr + fmt::Display + VariantArray>(what: &str, text: &str) -> Result<T, OptionError> {
    text.replace('_', "-").parse().map_err(|_| OptionError::unknown(what, text, T::VARIANTS))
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

impl FromIterator<(Format, DenormalMode)> for Denormals {
    fn from_iter<I: IntoIterator<Item = (Format, DenormalMode)>>(modes: I) -> Self {
        Self(modes.into_iter().filter(|&(format, _)| format != Format::E8M0).collect())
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
            let format = format.ok_or_else(|| OptionError::unknown("type", name, &formats))?;
            let (output, input) = modes.split_once('/').unwrap_or((modes, modes));
            let (output, input) = (choose("denormal mode", output)?, choose("denormal mode", input)?);
            Ok((format, DenormalMode { output, input }))
        };
        text.split_terminator(',').map(entry).collect()
    }
}

impl fmt::Display for Denormals {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let modes = self.0.iter().map(|(format, mode)| format!("{format}:{}/{}", mode.output, mode.input));
        formatter.write_str(&modes.collect::<Vec<_>>().join(","))
    }
}
