//! The machines that sequences are planned for. Each is one file, which lists its primitives.

mod nvptx;
mod portable;
pub mod sfu;

pub use nvptx::{INSTRUCTIONS, constraint};

use crate::graph::Primitives;

/// Which instructions a graph may use.
#[derive(Clone, Copy, Debug, Default, strum::Display, Eq, Hash, PartialEq)]
#[strum(serialize_all = "lowercase")]
pub enum Target {
    /// Those of any machine with an fma.
    #[default]
    Portable,
    /// PTX instructions too.
    Nvptx {
        /// The architecture, as in 90 for sm_90.
        sm: u32,
        /// Whether its name ends in `a` or `f`, which unlocks instructions of its family alone.
        specific: bool,
    },
}

impl Target {
    /// The instructions of every architecture that truepow supports.
    pub const ANY_NVPTX: Self = Self::Nvptx { sm: 75, specific: false };

    /// The target for a name such as `sm_90` or `sm_100a`.
    pub fn for_chip(name: &str) -> Option<Self> {
        let suffixed = name.strip_prefix("sm_")?;
        let digits = suffixed.strip_suffix(['a', 'f']).unwrap_or(suffixed);
        Some(Self::Nvptx { sm: digits.parse().ok()?, specific: digits != suffixed })
    }

    /// What it offers.
    pub fn primitives(self) -> Primitives {
        match self {
            Self::Portable => portable::PRIMITIVES,
            Self::Nvptx { sm, specific } => nvptx::primitives(sm, specific),
        }
    }
}
