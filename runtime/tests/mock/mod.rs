//! Builds the stand-in for libcuda.

use assert_cmd::Command;
use std::{fs, path::PathBuf, sync::LazyLock};

static FOLDER: LazyLock<PathBuf> = LazyLock::new(|| {
    let folder =
        PathBuf::from(env!("CARGO_TARGET_TMPDIR")).join(concat!("libcuda-", env!("CARGO_CRATE_NAME")));
    fs::create_dir_all(&folder).unwrap();
    Command::new("cc")
        .args(["-shared", "-fPIC", "-x", "c", "-", "-lm", "-o", "libcuda.so"])
        .current_dir(&folder)
        .write_stdin(include_str!("cuda.c"))
        .assert()
        .success();
    folder
});

/// A command that finds the stand-in before any real driver.
pub fn command(program: &str) -> Command {
    let mut command = Command::new(program);
    command.env("LD_LIBRARY_PATH", &*FOLDER);
    command
}
