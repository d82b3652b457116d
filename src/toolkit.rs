//! Finds the parts of the CUDA toolkit, and runs ptxas.

use crate::{arch::Arch, error::Error};
use std::{
    env, fs,
    path::{Path, PathBuf},
    process::Command,
};

/// Finds a file such as `bin/ptxas`: under `CUDA_HOME` if that is set; otherwise in NVIDIA's pip
/// wheels for the `python3` on `PATH`, beside the programs on `PATH`, or under `/usr/local/cuda`.
pub fn find(file: &str) -> Option<PathBuf> {
    let existing = |root: PathBuf| Some(root.join(file)).filter(|path| path.is_file());
    if let Some(home) = env::var_os("CUDA_HOME").filter(|home| !home.is_empty()) {
        return existing(home.into());
    }
    let path = env::var_os("PATH").unwrap_or_default();
    let installed = env::split_paths(&path).map(|folder| folder.join("..")).chain(["/usr/local/cuda".into()]);
    wheels().into_iter().chain(installed).find_map(existing)
}

fn wheels() -> Vec<PathBuf> {
    let script = "import nvidia; print(*nvidia.__path__, sep='\\n')";
    let output = Command::new("python3")
        .args(["-P", "-c", script])
        .output()
        .map(|output| output.stdout)
        .unwrap_or_default();
    let folders = String::from_utf8_lossy(&output);
    folders
        .lines()
        .flat_map(|folder| ["cu13", "cuda_nvcc"].map(|wheel| Path::new(folder).join(wheel)))
        .collect()
}

/// Assembles PTX to a cubin.
pub fn assemble(ptx: &[u8], arch: Arch) -> Result<Vec<u8>, Error> {
    let missing = "cannot find ptxas; set CUDA_HOME to a CUDA toolkit, or run `pip install nvidia-cuda-nvcc`";
    let ptxas = find("bin/ptxas").ok_or_else(|| Error::Toolkit(missing.into()))?;
    let failed = |cause| Error::Toolkit(format!("cannot run {}: {cause}", ptxas.display()));
    let folder = tempfile::tempdir().map_err(failed)?;
    let (input, output) = (folder.path().join("kernel.ptx"), folder.path().join("kernel.cubin"));
    fs::write(&input, ptx).map_err(failed)?;
    let run = Command::new(&ptxas)
        .arg(format!("-arch={arch}"))
        .arg(&input)
        .arg("-o")
        .arg(&output)
        .output()
        .map_err(failed)?;
    if !run.status.success() {
        return Err(Error::Toolkit(format!("ptxas failed: {}", String::from_utf8_lossy(&run.stderr).trim())));
    }
    fs::read(output).map_err(failed)
}
