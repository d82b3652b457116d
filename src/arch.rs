//! The GPU architectures that truepow compiles for. LLVM would only warn about an unknown one.

use crate::targets::Target;
use std::{fmt, str::FromStr};

/// Each architecture, and the PTX version that it gets: 8.0, or the first that has it and its family.
const KNOWN: &[(&str, u32)] = &[
    ("sm_75", 80),
    ("sm_80", 80),
    ("sm_86", 80),
    ("sm_87", 80),
    ("sm_88", 90),
    ("sm_89", 80),
    ("sm_90", 80),
    ("sm_90a", 80),
    ("sm_100", 87),
    ("sm_100a", 87),
    ("sm_100f", 88),
    ("sm_103", 88),
    ("sm_103a", 88),
    ("sm_103f", 88),
    ("sm_110", 90),
    ("sm_110a", 90),
    ("sm_110f", 90),
    ("sm_120", 87),
    ("sm_120a", 87),
    ("sm_120f", 88),
    ("sm_121", 88),
    ("sm_121a", 88),
    ("sm_121f", 88),
];

/// An NVIDIA architecture, as in `sm_90`, which is the default.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub struct Arch {
    name: &'static str,
    ptx_version: u32,
}

/// A name that is no architecture.
#[derive(Clone, Debug, Eq, PartialEq, thiserror::Error)]
#[error("unknown architecture '{0}'; the valid ones are {names}", names = KNOWN.iter().map(|arch| arch.0).collect::<Vec<_>>().join(", "))]
pub struct UnknownArch(String);

impl Arch {
    /// Every architecture, oldest first.
    pub fn all() -> impl Iterator<Item = Self> {
        KNOWN.iter().map(|&(name, ptx_version)| Self { name, ptx_version })
    }

    /// The instructions that sequences may use on it.
    pub fn target(self) -> Target {
        Target::for_chip(self.name).expect("an architecture is a chip")
    }

    /// LLVM's feature for its PTX version.
    pub(crate) fn features(self) -> String {
        format!("+ptx{}", self.ptx_version)
    }

    /// The newest architecture whose PTX runs on a device of this compute capability, as in 90 for 9.0.
    pub fn for_device(capability: u32) -> Option<Self> {
        Self::all().filter(|arch| arch.name[3..].parse().is_ok_and(|number: u32| number <= capability)).last()
    }
}

impl Default for Arch {
    fn default() -> Self {
        "sm_90".parse().expect("a known architecture")
    }
}

impl FromStr for Arch {
    type Err = UnknownArch;

    fn from_str(name: &str) -> Result<Self, UnknownArch> {
        Self::all().find(|arch| arch.name == name).ok_or_else(|| UnknownArch(name.to_owned()))
    }
}

impl fmt::Display for Arch {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(self.name)
    }
}
