//! The options of the pass. One table serves the command line, pipelines and printing.

use crate::{
    format::Rounding,
    modes::{Accuracy, Denormals, OptionError, ScaleOverflow, choose},
    ops::Family,
};
use std::{fmt, str::FromStr};
use strum::{Display, EnumString, VariantArray};

/// What the pass rewrites, and how.
///
/// Releases add fields, so end a literal with `..Options::default()`, or parse `"accuracy=fast ops=pow"`.
#[derive(Clone, Debug, Default, Eq, PartialEq)]
pub struct Options {
    /// The error allowed. With none, each operation has its usual tier.
    pub accuracy: Option<Accuracy>,
    /// The denormal mode of each type.
    pub denormals: Denormals,
    /// The operations to rewrite. With none, [`crate::policy`] decides.
    pub ops: Option<Vec<Family>>,
    /// Which instructions the rewritten code may use.
    pub target: TargetChoice,
    /// Whether sequences may read tables.
    pub tables: Option<bool>,
    /// Whether the host has an fma that rounds once.
    pub fma: Option<bool>,
    /// How a narrowing to E8M0 rounds when the op names no mode.
    pub e8m0_rounding: Option<Rounding>,
    /// What a narrowing to E8M0 gives for infinity and overflow.
    pub e8m0_overflow: ScaleOverflow,
    /// Whether to rewrite only the ops whose operands are all constant.
    pub fold_only: bool,
    /// Whether it is an error that an op cannot be rewritten.
    pub strict: bool,
    /// Whether each op gets a remark.
    pub report: bool,
}

/// Which instructions the rewritten code may use.
#[derive(Clone, Copy, Debug, Default, Display, EnumString, Eq, PartialEq, VariantArray)]
#[strum(serialize_all = "kebab-case")]
pub enum TargetChoice {
    /// `Nvptx` under an NVVM target, otherwise `Portable`.
    #[default]
    Auto,
    /// Those of any target that LLVM has.
    Portable,
    /// PTX instructions too.
    Nvptx,
}

/// One of the [`Options`], as text.
pub struct Setting {
    /// As in `e8m0-rounding`.
    pub name: &'static str,
    /// What its value looks like, or none for a flag, whose name alone means `true`.
    pub value: Option<&'static str>,
    /// A line for `--help`.
    pub help: &'static str,
    read: fn(&mut Options, &str) -> Result<(), OptionError>,
    write: fn(&Options) -> String,
}

impl Options {
    /// Every option.
    pub const SETTINGS: &[Setting] = &[
        Setting {
            name: "accuracy",
            value: Some("fast|faithful|correct"),
            help: "The error allowed [default: fast for exp and for ops marked afn, otherwise faithful]",
            read: |options, text| choose("accuracy", text).map(|tier| options.accuracy = Some(tier)),
            write: |options| optional(options.accuracy),
        },
        Setting {
            name: "denormals",
            value: Some("TYPE:MODE,..."),
            help: "Denormal modes by type, as in bf16:preserve-sign,f32:ieee [default: ieee]",
            read: |options, text| text.parse().map(|modes| options.denormals = modes),
            write: |options| options.denormals.to_string(),
        },
        Setting {
            name: "ops",
            value: Some("NAME,..."),
            help: "The operations to rewrite [default: those that a host gets wrong; all, where there is no host]",
            read: |options, text| {
                let listed: Result<Vec<Family>, _> =
                    text.split(',').map(|name| choose("operation", name)).collect();
                listed.map(|listed| options.ops.get_or_insert_default().extend(listed))
            },
            write: |options| match options.ops.as_deref() {
                Some([]) => Family::None.to_string(),
                ops => ops.unwrap_or_default().iter().map(Family::to_string).collect::<Vec<_>>().join(","),
            },
        },
        Setting {
            name: "target",
            value: Some("auto|portable|nvptx"),
            help: "Which instructions the rewritten code may use [default: nvptx under an NVVM target, otherwise portable]",
            read: |options, text| choose("target", text).map(|target| options.target = target),
            write: |options| options.target.to_string(),
        },
        Setting {
            name: "tables",
            value: Some("BOOL"),
            help: "Whether sequences may read tables [default: on a GPU, and on a CPU for scalars and up to four f64]",
            read: |options, text| flag(text).map(|tables| options.tables = Some(tables)),
            write: |options| optional(options.tables),
        },
        Setting {
            name: "fma",
            value: Some("BOOL"),
            help: "Whether sequences may use an fma; false is for a host that splits one [default: true, but for SPIR-V]",
            read: |options, text| flag(text).map(|fma| options.fma = Some(fma)),
            write: |options| optional(options.fma),
        },
        Setting {
            name: "e8m0-rounding",
            value: Some("MODE"),
            help: "How a narrowing to E8M0 rounds when the op names no mode [default: toward-zero]",
            read: |options, text| choose("rounding", text).map(|mode| options.e8m0_rounding = Some(mode)),
            write: |options| optional(options.e8m0_rounding),
        },
        Setting {
            name: "e8m0-overflow",
            value: Some("nan|saturate"),
            help: "What a narrowing to E8M0 gives for infinity and overflow [default: nan]",
            read: |options, text| choose("overflow", text).map(|rule| options.e8m0_overflow = rule),
            write: |options| options.e8m0_overflow.to_string(),
        },
        Setting {
            name: "fold-only",
            value: None,
            help: "Only fold the ops whose operands are all constant, for a run ahead of canonicalisation",
            read: |options, text| flag(text).map(|is_on| options.fold_only = is_on),
            write: |options| options.fold_only.to_string(),
        },
        Setting {
            name: "strict",
            value: None,
            help: "Make it an error that an op cannot be rewritten",
            read: |options, text| flag(text).map(|is_on| options.strict = is_on),
            write: |options| options.strict.to_string(),
        },
        Setting {
            name: "report",
            value: None,
            help: "Emit a remark for each op: its sequence and error bound, or that it was left to the host",
            read: |options, text| flag(text).map(|is_on| options.report = is_on),
            write: |options| options.report.to_string(),
        },
    ];

    /// Sets one option from its text. Each `ops` adds to the list.
    pub fn set(&mut self, name: &str, value: &str) -> Result<(), OptionError> {
        let names = || Self::SETTINGS.iter().map(|setting| setting.name);
        let setting = Self::SETTINGS.iter().find(|setting| setting.name == name);
        let setting = setting.ok_or_else(|| OptionError::unknown("option", name, names()))?;
        // MLIR prints an option that is not set as `name=`, and may put a list in braces or quotes.
        let value = value.replace(['{', '}', '"', '\'', ' '], "");
        if value.is_empty() { Ok(()) } else { (setting.read)(self, &value) }
    }

    /// The names and values in the options of a pipeline. Quotes or braces keep a value with spaces together.
    pub fn pairs(text: &str) -> impl Iterator<Item = (&str, &str)> {
        let (mut is_enclosed, mut is_in_list) = (false, false);
        let words = text.split(move |letter: char| {
            is_enclosed ^= matches!(letter, '"' | '\'' | '{' | '}');
            is_in_list = letter == ',' || is_in_list && letter.is_whitespace();
            letter.is_whitespace() && !is_enclosed && !is_in_list
        });
        words.filter(|word| !word.is_empty()).map(|word| word.split_once('=').unwrap_or((word, "true")))
    }

    /// Whether `ops=` selects the family, as it does any where it is not given.
    pub fn selects(&self, family: Family) -> bool {
        self.ops.as_ref().is_none_or(|ops| ops.contains(&family) || ops.contains(&Family::All))
    }

    /// These options where there is no host, so that every operation is taken unless `ops=` says otherwise.
    pub fn without_host(&self) -> Self {
        Self { ops: self.ops.clone().or(Some(vec![Family::All])), fold_only: false, ..self.clone() }
    }
}

fn flag(text: &str) -> Result<bool, OptionError> {
    text.parse().map_err(|_| OptionError::unknown("value", text, [true, false]))
}

fn optional(value: Option<impl ToString>) -> String {
    value.map(|value| value.to_string()).unwrap_or_default()
}

impl FromStr for Options {
    type Err = OptionError;

    /// Reads options as a pass pipeline writes them: `accuracy=fast ops=pow,exp2 strict`.
    fn from_str(text: &str) -> Result<Self, OptionError> {
        let mut options = Self::default();
        Self::pairs(text).try_for_each(|(name, value)| options.set(name, value))?;
        Ok(options)
    }
}

impl fmt::Display for Options {
    /// Writes the options that differ from the defaults, as a pass pipeline does.
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let changed = Self::SETTINGS
            .iter()
            .filter(|setting| (setting.write)(self) != (setting.write)(&Self::default()));
        let words: Vec<_> =
            changed.map(|setting| format!("{}={}", setting.name, (setting.write)(self))).collect();
        formatter.write_str(&words.join(" "))
    }
}
