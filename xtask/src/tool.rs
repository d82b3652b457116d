//! Runs the `truepow` command that was last built.

use anyhow::Context;
use serde::de::DeserializeOwned;
use std::process::{Command, Stdio};

/// What it prints.
pub fn output(arguments: &[&str]) -> anyhow::Result<String> {
    let run = Command::new(std::env::current_exe()?.with_file_name("truepow"))
        .args(arguments)
        .stderr(Stdio::inherit())
        .output();
    let text = String::from_utf8(run.context("cannot run truepow; `make build` builds it")?.stdout)?;
    anyhow::ensure!(!text.is_empty(), "truepow has failed");
    Ok(text)
}

/// What it prints with `--json`. A report of a broken contract is a report too.
pub fn json<T: DeserializeOwned>(arguments: &[&str]) -> anyhow::Result<T> {
    Ok(serde_json::from_str(&output(&[arguments, &["--json"]].concat())?)?)
}
