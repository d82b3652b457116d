//! Which ops are taken from a host, and which form goes where. It knows no IR: a pass describes the place.

use crate::{
    format::Format,
    graph::{Fence, Form, Graph},
    modes::DenormalMode,
    ops::{Description, Family, Taken},
    options::Options,
    plan::{Operation, Request},
    targets::Target,
};

/// Longer vectors get the general form, because tables and PTX instructions go a lane at a time.
const MOST_LANES: usize = 64;

/// Beyond this many sequences that branch in one function, none is inlined. The copies would crowd the
/// instruction cache, and several of LLVM's passes are quadratic in them.
const MOST_COPIES: usize = 128;

/// How far a host has lowered the code around an op.
#[derive(Clone, Copy, Debug, Default, Eq, Ord, PartialEq, PartialOrd)]
pub enum Stage {
    /// It is ready for LLVM.
    #[default]
    Code,
    /// Its loops may yet be vectorised, or mapped to threads or to another device.
    Loops,
    /// It is on whole arrays, which the host may yet fuse or match; or nothing is known of it.
    Arrays,
}

/// The values that an op works on.
#[derive(Clone, Copy, Debug, Eq, Hash, PartialEq)]
pub enum Lanes {
    /// So many in a row. A scalar has one.
    Fixed(usize),
    /// A multiple of so many, which is known only at run time.
    Scalable(usize),
    /// An array that is not cut into rows.
    Array,
}

/// What a pass knows of the place where an op stands.
#[derive(Clone, Copy, Debug, Default)]
pub struct Place {
    /// Which instructions the device has.
    pub target: Target,
    /// Whether it is a GPU of any vendor.
    pub is_gpu: bool,
    /// Whether the code is bound for SPIR-V, which has no place for LLVM's ops and may split an fma.
    pub is_spirv: bool,
    /// How far the code is lowered.
    pub stage: Stage,
    /// Whether functions and tables may be added.
    pub takes_symbols: bool,
    /// Whether the code is marked as flushing f32 subnormals.
    pub flushes_single: bool,
    /// Whether it is marked as flushing those of the other formats.
    pub flushes_others: bool,
    /// Whether the function has bf16 values. On x86, LLVM flushes one that is live across a branch.
    pub has_bf16: bool,
    /// Whether a new branch could end up around some caller's bf16.
    pub may_flush_caller: bool,
}

/// How a sequence is made for its place.
#[derive(Clone, Copy, Debug, Eq, Hash, PartialEq)]
pub struct Choice {
    /// Which instructions it may use.
    pub target: Target,
    /// What it may hold beyond arithmetic.
    pub form: Form,
    /// Whether the host has an fma that rounds once.
    pub has_fma: bool,
    /// Whether it may use LLVM's own ops, which nothing lowers to a library and nothing vectorises.
    pub uses_llvm: bool,
    /// Whether its branches may be inlined.
    may_inline: bool,
}

/// What sets an op apart from others of its family.
#[derive(Clone, Copy, Debug, Default)]
pub struct Traits {
    /// It names an approximation, as `__nv_fast_powf` does.
    pub is_approximation: bool,
    /// It is part of a larger op that the host knows by name, such as a matrix product.
    pub is_part_of_named_op: bool,
}

impl Place {
    /// Takes in a function's `denormal-fp-math` and `denormal-fp-math-f32`, which `attribute` looks up.
    pub fn read_denormal_modes<'a>(&mut self, attribute: impl Fn(&str) -> Option<&'a str>) {
        let flushes = |key| attribute(key).map(|modes| modes.split(',').any(|mode| mode != "ieee"));
        if let Some(flushes) = flushes("denormal-fp-math") {
            (self.flushes_single, self.flushes_others) = (flushes, flushes);
        }
        self.flushes_single = flushes("denormal-fp-math-f32").unwrap_or(self.flushes_single);
    }

    /// Why an op on this format is left to the host, if it is.
    pub fn leaves(
        &self,
        operation: Operation,
        format: Option<Format>,
        traits: Traits,
        options: &Options,
    ) -> Option<&'static str> {
        let Description { family, taken, .. } = *operation.description();
        let is_listed = options.ops.is_some();
        let is_asked_for = is_listed || options.accuracy.is_some();
        let has_mode = format.is_some_and(|format| options.denormals.names(format));
        let is_named = has_mode || options.ops.as_ref().is_some_and(|ops| ops.contains(&family));
        match taken {
            Taken::Never => Some("stock passes do it well"),
            _ if !options.selects(family) => Some("ops= does not list it"),
            _ if traits.is_approximation && !is_asked_for => Some("it names an approximation"),
            Taken::IfAskedFor
                if !is_asked_for && !has_mode && !format.is_some_and(|format| self.flushes(format)) =>
            {
                Some("no tier is named, and the code is not marked as flushing")
            }
            Taken::InPlainCode
                if !is_named && (traits.is_part_of_named_op || self.stage == Stage::Arrays && !is_listed) =>
            {
                Some("on tensors and in linalg, only ops=bf16 or a denormal mode for bf16 takes it")
            }
            _ => None,
        }
    }

    /// Whether arithmetic on bf16 is moved to f32, as a CPU's own narrowing of the result may flush.
    pub fn takes_bf16_arithmetic(&self, options: &Options) -> bool {
        let is_for_cpu = !self.is_gpu && !self.is_spirv;
        is_for_cpu && self.stage < Stage::Arrays && options.selects(Family::Bf16) && !options.fold_only
    }

    /// Whether the device's own instruction does a bf16 conversion right, where nothing asks for ours.
    pub fn converts_well(&self, request: &Request, options: &Options) -> bool {
        let keeps = |format| request.denormals.of(format) == DenormalMode::default();
        let formats = [request.arguments[0].ty, request.result].map(|ty| ty.format());
        // LLVM takes an f64 through f32, in which the code may flush.
        let is_direct = !formats.contains(&Some(Format::F64));
        let is_trusted = self.target != Target::Portable || self.is_gpu && options.ops.is_none();
        let is_widening = request.result.format() != Some(Format::BF16);
        match is_widening {
            true => !self.is_gpu,
            false => is_trusted && is_direct && keeps(Format::BF16) && keeps(Format::F32),
        }
    }

    /// How to make a sequence for results of this format, or for integers.
    pub fn choose(&self, lanes: Lanes, format: Option<Format>, options: &Options) -> Choice {
        let has_fma = options.fma.unwrap_or(!self.is_spirv);
        let uses_llvm = self.stage == Stage::Code && lanes != Lanes::Array && has_fma && !self.is_spirv;
        let (width, is_fixed) = match lanes {
            Lanes::Fixed(width) => (width, true),
            Lanes::Scalable(width) => (width, false),
            Lanes::Array => (usize::MAX, false),
        };
        let is_concrete = uses_llvm && width <= MOST_LANES;
        // A call is no branch, so it spares a bf16. But it would keep LLVM from vectorising a loop of scalars.
        let must_not_branch = !self.is_gpu && self.has_bf16 && width == 1;
        // A CPU reads a table a lane at a time, which pays only against f64's long polynomials, and for few lanes.
        let tables_pay = self.is_gpu || width <= if format == Some(Format::F64) { 4 } else { 1 };
        let form = match options.tables.unwrap_or(tables_pay) {
            _ if !is_concrete || !self.takes_symbols || must_not_branch => Form::General,
            true if is_fixed => Form::Tuned,
            _ => Form::TableFree,
        };
        Choice {
            target: if is_concrete && is_fixed { self.target } else { Target::Portable },
            form,
            has_fma,
            uses_llvm,
            may_inline: self.is_gpu || !(self.has_bf16 || self.may_flush_caller),
        }
    }

    fn flushes(&self, format: Format) -> bool {
        // Narrower formats are computed in f32.
        self.flushes_single && format != Format::F64 || self.flushes_others && format != Format::F32
    }
}

impl Choice {
    /// Whether a sequence that branches is inlined, given how many of them its function has.
    pub fn inlines(self, copies: usize) -> bool {
        self.may_inline && copies <= MOST_COPIES
    }

    /// The request, for this target and form.
    pub fn applied_to(self, request: Request) -> Request {
        Request { target: self.target, form: self.form, ..request }
    }

    /// A planned graph, made safe for any host. A back end prints what this gives.
    pub fn prepare(self, graph: Graph) -> Graph {
        if !self.has_fma {
            return graph.fenced(Fence::Bits).without_fma().without_cancellation();
        }
        let primitives = self.target.primitives();
        let fenced = graph.fenced(primitives.unfused.map_or(Fence::Fma, Fence::Rounding));
        if primitives.needs_pins { fenced.with_pinned_tables() } else { fenced }
    }

    /// A prepared graph, tuned for scalars in a function that has it inlined. Lanes share their constants already.
    pub fn for_inlined_scalar(self, graph: &Graph) -> Graph {
        if self.target.primitives().needs_pins { graph.with_pinned_constants() } else { graph.clone() }
    }

    /// A prepared graph, tuned for vectors.
    pub fn for_lanes(self, graph: &Graph) -> Graph {
        self.target
            .primitives()
            .opaque_truth
            .map_or_else(|| graph.clone(), |copy| graph.with_pinned_conditions(copy))
    }
}
