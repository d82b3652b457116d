//! truepow's sequences for powers, for any compiler. It needs no LLVM.
//!
//! [`plan::plan`] turns a request into a [`graph::Graph`] of scalar arithmetic, with its error bound.
//! [`policy`] says which form suits a place in a host, and prepares the graph for it. A back end is then
//! one `match` over [`graph::Op`], as the two in [`export`] are.
//!
//! ```
//! use truepow_core::{Options, cases::Case, graph::Machine, plan, policy};
//!
//! let case: Case = "f32:pow".parse()?;
//! let choice = policy::Place::default().choose(policy::Lanes::Fixed(1), case.result.format(), &Options::default());
//! let plan = plan::plan(&choice.applied_to(case.request(&Options::default())));
//! assert!(matches!(plan.bound, plan::Bound::Ulp(bound) if bound < 1.0));
//!
//! let [three, fifteen] = [3f32, 15.0].map(|value| [u64::from(value.to_bits())]);
//! let bits = Machine::default().run(&choice.prepare(plan.graph), &[&three, &fifteen]);
//! assert_eq!(f32::from_bits(bits[0] as u32), 14348907.0);
//! # Ok::<(), truepow_core::cases::UnknownCase>(())
//! ```
#![warn(missing_docs)]

// Each module imports only from those above it.
mod format;

mod modes;

pub mod graph;

pub mod targets;

pub mod numerics;

pub mod ops;

mod options;

pub mod plan;

pub mod literal;

pub mod cases;

pub mod names;

pub mod facts;

pub mod policy;

pub mod export;

pub use format::{Format, NonFinite, Rounding};
pub use modes::{Accuracy, DenormalMode, Denormals, Flush, OptionError, ScaleOverflow, choose};
pub use ops::Family;
pub use options::{Options, Setting, TargetChoice};
