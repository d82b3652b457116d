//! The library's options and choices, as flags.

use clap::{
    Arg, ArgAction, ArgMatches, Command,
    builder::{NonEmptyStringValueParser, PossibleValuesParser, TypedValueParser},
    error::ErrorKind,
};
use std::{fmt::Display, str::FromStr};
use strum::VariantArray;
use truepow::{Options, Setting};

/// The options of the pass.
#[derive(Clone, Debug, Default)]
pub struct PassFlags(pub Options);

/// These commands have no host, which could finish what `fold-only` leaves.
fn settings() -> impl Iterator<Item = &'static Setting> {
    Options::SETTINGS.iter().filter(|setting| setting.name != "fold-only")
}

impl clap::Args for PassFlags {
    fn augment_args(command: Command) -> Command {
        let flag = |setting: &Setting| {
            let flag = Arg::new(setting.name).long(setting.name).help(setting.help).action(ArgAction::Append);
            match setting.value {
                Some(value) => flag.value_name(value).value_parser(NonEmptyStringValueParser::new()),
                None => {
                    flag.value_name("BOOL").num_args(0..=1).require_equals(true).default_missing_value("true")
                }
            }
        };
        command.args(settings().map(flag))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl clap::FromArgMatches for PassFlags {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let mut flags = Self::default();
        flags.update_from_arg_matches(matches).map(|()| flags)
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        for Setting { name, .. } in settings() {
            for value in matches.get_many::<String>(name).into_iter().flatten() {
                let refuse = |error| clap::Error::raw(ErrorKind::InvalidValue, format!("--{name}: {error}"));
                self.0.set(name, value).map_err(refuse)?;
            }
        }
        Ok(())
    }
}

/// Reads one of an enum's values, and lists them in `--help`.
pub fn one_of<T>() -> impl TypedValueParser<Value = T>
where
    T: Clone + Display + FromStr<Err = strum::ParseError> + Send + Sync + VariantArray,
{
    PossibleValuesParser::new(T::VARIANTS.iter().map(T::to_string)).try_map(|name| name.parse::<T>())
}
