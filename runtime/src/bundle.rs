//! Kernels and operands to take to a GPU machine: a folder of files, and a manifest that names them.
//! A file whose name ends in `.gz` is compressed there, as PTX shrinks to a fifth.
//!
//! A bundle is code. Run only one that you trust as you would a program.

use crate::{Gpu, Kernel, files};
use anyhow::{Context, ensure};
use flate2::{
    Compression,
    read::{GzDecoder, GzEncoder},
};
use serde::{Deserialize, Serialize};
use std::{
    collections::BTreeMap,
    fs::{self, File},
    io::{self, Read},
    path::Path,
};

const MANIFEST: &str = "manifest.json";

/// A manifest, and the files that it names.
pub struct Bundle {
    /// What to run.
    pub manifest: Manifest,
    /// PTX and operands, by name.
    pub files: BTreeMap<String, Vec<u8>>,
}

/// What to run.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Manifest {
    /// The architecture that the PTX is for, as in `sm_90`.
    pub arch: String,
    /// The kernel's name in every PTX file.
    pub entry: String,
    /// The model's hash of each approximate instruction.
    pub hashes: BTreeMap<String, u64>,
    /// In the order in which they run.
    pub cases: Vec<Trial>,
}

/// One operation on one type.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Trial {
    /// As in `f32:pow`.
    pub name: String,
    /// The size of each operand.
    pub operand_bytes: Vec<usize>,
    /// The size of a result.
    pub result_bytes: usize,
    /// The elements that a `stream` kernel takes at each step.
    pub lanes: usize,
    /// How often a `chain` kernel applies the operation to each element.
    pub chain_length: usize,
    /// The implementations to compare.
    pub subjects: Vec<Entrant>,
    /// What they are timed on.
    pub inputs: Vec<Pattern>,
    /// A kernel that takes the operands and a result, and estimates the error, as a nonnegative f32.
    pub filter: String,
    /// What the filter compares with.
    pub reference: String,
    /// What they are checked on.
    pub sweeps: Vec<Batch>,
    /// Whether the sweeps cover every input.
    pub exhaustive: bool,
}

/// One implementation.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Entrant {
    /// Several, where different options give the same code.
    pub names: Vec<String>,
    /// The memory-bound kernel, which is also the one that is checked.
    pub stream: String,
    /// The compute-bound kernel. A plain copy has none, and is not checked.
    pub chain: Option<String>,
    /// The greatest error that it may have. A peer has no limit.
    pub limit: Option<f32>,
}

/// Operands drawn from one distribution.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Pattern {
    /// The distribution.
    pub name: String,
    /// A file for each operand, which is repeated to fill its array.
    pub files: Vec<String>,
}

/// Operands that are made on the GPU: seeds, repeated, each with some bits flipped.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Batch {
    /// How many, as a multiple of the lanes.
    pub count: u64,
    /// One for each operand.
    pub walks: Vec<Walk>,
}

/// Operand i is its seed, with the bits `i * stride >> shift & mask` flipped. The product wraps at 64 bits.
#[derive(Clone, Debug, Deserialize, Serialize)]
#[allow(missing_docs)]
pub struct Walk {
    /// A file of seeds. With none, they are zero.
    pub seeds: Option<String>,
    pub stride: u64,
    pub shift: u32,
    pub mask: u64,
}

impl Bundle {
    /// Reads a folder.
    pub fn read(folder: &Path) -> anyhow::Result<Self> {
        let read = |name: &str| {
            let path = folder.join(name);
            let bytes = File::open(&path).and_then(|file| {
                if name.ends_with(".gz") { drain(GzDecoder::new(file)) } else { drain(file) }
            });
            bytes.with_context(|| format!("cannot read {}", path.display()))
        };
        let manifest: Manifest = serde_json::from_slice(&read(MANIFEST)?)
            .with_context(|| format!("{} is not a bundle's manifest", folder.join(MANIFEST).display()))?;
        let mut files = BTreeMap::new();
        for case in &manifest.cases {
            ensure!(case.is_consistent(), "the manifest's sizes for {} do not fit together", case.name);
            for name in case.files() {
                let bytes = read(name)?;
                ensure!(!bytes.is_empty(), "{} is empty", folder.join(name).display());
                files.insert(name.clone(), bytes);
            }
        }
        Ok(Self { manifest, files })
    }

    /// Writes a folder, in place of any bundle there. Until the last file is whole, it has no manifest.
    pub fn write(&self, folder: &Path) -> anyhow::Result<()> {
        let manifest = folder.join(MANIFEST);
        fs::create_dir_all(folder).with_context(|| format!("cannot create {}", folder.display()))?;
        if manifest.exists() {
            let old = Self::read(folder).context("the folder holds something other than a bundle")?;
            for name in [MANIFEST]
                .into_iter()
                .chain(old.files.keys().map(String::as_str))
                .filter(|name| !name.contains('/'))
            {
                fs::remove_file(folder.join(name))
                    .with_context(|| format!("cannot remove the old {name}"))?;
            }
        }
        for (name, bytes) in &self.files {
            let stored = if name.ends_with(".gz") {
                &drain(GzEncoder::new(&bytes[..], Compression::default()))?
            } else {
                bytes
            };
            files::write(&folder.join(name), stored)?;
        }
        files::write(&manifest, &serde_json::to_vec(&self.manifest)?)
    }

    pub(crate) fn load(&self, gpu: &Gpu, file: &str) -> anyhow::Result<Kernel> {
        let ptx = String::from_utf8_lossy(&self.files[file]);
        gpu.load(&ptx, &self.manifest.entry).context(file.to_owned())
    }
}

fn drain(mut reader: impl Read) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    reader.read_to_end(&mut bytes).map(|_| bytes)
}

impl Trial {
    fn files(&self) -> impl Iterator<Item = &String> {
        let kernels = self.subjects.iter().flat_map(|subject| subject.chain.iter().chain([&subject.stream]));
        let seeds = self.sweeps.iter().flat_map(|sweep| &sweep.walks).flat_map(|walk| &walk.seeds);
        kernels.chain(seeds).chain([&self.filter]).chain(self.inputs.iter().flat_map(|inputs| &inputs.files))
    }

    fn is_consistent(&self) -> bool {
        let operands = self.operand_bytes.len();
        let sizes = self.operand_bytes.iter().chain([&self.result_bytes, &self.lanes]);
        sizes.copied().all(|size| matches!(size, 1 | 2 | 4 | 8))
            && self.chain_length > 0
            && self.inputs.iter().all(|inputs| inputs.files.len() == operands)
            && self
                .sweeps
                .iter()
                .all(|sweep| sweep.walks.len() == operands && sweep.count.is_multiple_of(self.lanes as u64))
    }
}
