//! The implementations that are compared, each as an MLIR function `@apply` and the options to compile it with.

use super::kernels::{self, shaped};
use crate::passes;
use truepow::{
    Accuracy, Family, Format, Options,
    cases::Case,
    graph::Type,
    ops::{Operation, Signature},
};

/// One implementation of a case.
#[derive(Clone, Copy, Debug, strum::Display, strum::EnumString, Eq, PartialEq, strum::VariantArray)]
#[strum(serialize_all = "kebab-case")]
pub enum Contender {
    /// truepow at `accuracy=faithful`.
    Faithful,
    /// truepow at `accuracy=fast`.
    Fast,
    /// truepow at `accuracy=correct`.
    Correct,
    /// The faithful tier with `tables=true`.
    Tables,
    /// The faithful tier with `tables=false`.
    NoTables,
    /// The faithful tier, rewritten inside a `linalg` body.
    Linalg,
    /// NVIDIA's library, keeping subnormals.
    Libdevice,
    /// The same, flushing as Triton has it.
    LibdeviceFtz,
    /// The same, keeping subnormals, and compiled by nvcc.
    Nvcc,
    /// glibc's vector library.
    Libmvec,
    /// SLEEF's functions of 1 ulp.
    Sleef,
    /// MLIR's own lowering, or the C library's scalar function.
    Stock,
    /// The same loads and stores, and no arithmetic.
    Copy,
}

/// Where a subject runs.
#[derive(Clone, Copy, PartialEq)]
pub enum Platform {
    Gpu,
    Cpu,
}

impl Contender {
    /// truepow's tiers, and then the peers that have the case.
    pub fn all(case: &Case, platform: Platform) -> Vec<Self> {
        let (is_gpu, is_double) = (platform == Platform::Gpu, case.result == Type::Float(Format::F64));
        let is_tiny = case.result.format().is_some_and(|format| format != Format::E8M0 && format.bits() < 16);
        let in_libdevice = match case.operation {
            Operation::Powi => case.arguments[1].ty.bits() <= 32,
            Operation::Ldexp | Operation::Exp2OfInt | Operation::Sqrt => true,
            _ => case.has_tiers(),
        };
        let in_vector_libraries =
            case.has_tiers() && case.operation != Operation::Rsqrt || case.operation == Operation::Exp2OfInt;
        let in_stock = match case.operation {
            Operation::Powi | Operation::Ipowi | Operation::DivideByScale | Operation::ScalingExtend => true,
            Operation::FloorLog2 | Operation::CeilLog2 | Operation::TimesScale | Operation::OverAnyScale => {
                true
            }
            Operation::Ldexp | Operation::Sqrt | Operation::Rsqrt => !is_gpu,
            other => other.is_cast() && case.rounding.is_none(),
        };
        let tiers = [
            (Self::Faithful, true),
            (Self::Fast, case.has_tiers()),
            (Self::Correct, case.has_tiers() && !is_double),
            (Self::Linalg, is_gpu && case.has_tiers()),
        ];
        let peers = [
            (Self::Libdevice, is_gpu && in_libdevice),
            (Self::LibdeviceFtz, is_gpu && in_libdevice && !is_double),
            (Self::Libmvec, !is_gpu && in_vector_libraries && cfg!(target_arch = "x86_64")),
            (Self::Sleef, !is_gpu && in_vector_libraries && cfg!(target_arch = "x86_64")),
            (Self::Stock, in_stock),
        ];
        let peers = peers.into_iter().filter(|_| !is_tiny);
        tiers.into_iter().chain(peers).filter(|&(_, applies)| applies).map(|(subject, _)| subject).collect()
    }

    /// What a user gets who names no tier.
    pub fn default_for(case: &Case) -> Self {
        if case.request(&Options::default()).accuracy == Accuracy::Fast { Self::Fast } else { Self::Faithful }
    }

    /// The tier, if this is truepow.
    pub fn accuracy(self) -> Option<Accuracy> {
        match self {
            Self::Faithful | Self::Tables | Self::NoTables | Self::Linalg => Some(Accuracy::Faithful),
            Self::Fast => Some(Accuracy::Fast),
            Self::Correct => Some(Accuracy::Correct),
            _ => None,
        }
    }

    /// The peers share truepow's narrowing to bf16 on a CPU, where LLVM's may call a library that is missing.
    pub fn options(self) -> Options {
        Options {
            accuracy: self.accuracy(),
            ops: self.accuracy().is_none().then(|| vec![Family::Bf16]),
            tables: matches!(self, Self::Tables | Self::NoTables).then_some(self == Self::Tables),
            ..Options::default()
        }
    }

    /// `@apply`, and whatever it needs beside it in a module.
    pub fn function(self, case: &Case, lanes: usize, platform: Platform) -> anyhow::Result<String> {
        if self == Self::Linalg {
            let passes = "truepow{accuracy=faithful},convert-linalg-to-loops,canonicalize,mem2reg";
            return passes::run(passes, &kernels::in_linalg(case));
        }
        let Some(working) = case.result.format().map(Format::working).filter(|_| self != Self::Copy) else {
            return match self {
                Self::Copy => Ok(kernels::copy(case, lanes, case.inputs().len())),
                Self::Stock => expanded(case, lanes, platform),
                _ => Ok(case.function(lanes)),
            };
        };
        let (f, d) = if working == Format::F32 { ("f", "f") } else { ("", "d") };
        let called = match case.operation {
            Operation::Exp2OfInt => Operation::Exp2,
            Operation::Powi if platform == Platform::Cpu => Operation::Pow,
            operation => operation,
        };
        let stem = called.description().functions.first().copied().unwrap_or_default();
        let (abi, isa) =
            if lanes * working.bits() as usize == 512 { ('e', "avx512f") } else { ('d', "avx2") };
        let call = |symbol: String, width| {
            calling(case, lanes, &symbol, width, called.description().signature == Signature::WithInteger)
        };
        let flush = r#"llvm.module_flags [#llvm.mlir.module_flag<override, "nvvm-reflect-ftz", 1 : i32>]"#;
        Ok(match self {
            Self::Libdevice => call(format!("__nv_{stem}{f}"), 1),
            Self::LibdeviceFtz => call(format!("__nv_{stem}{f}"), 1) + flush + "\n",
            Self::Libmvec => {
                call(format!("_ZGV{abi}N{lanes}{}_{stem}{f}", "v".repeat(case.arguments.len())), lanes)
            }
            Self::Sleef => call(format!("Sleef_{stem}{d}{lanes}_u10{isa}"), lanes),
            Self::Stock if case.operation == Operation::Ldexp => call(format!("ldexp{f}"), 1),
            Self::Stock => expanded(case, lanes, platform)?,
            _ => case.function(lanes),
        })
    }
}

/// The case as MLIR lowers it to a library: widen, call a function of `width` lanes, and narrow.
fn calling(case: &Case, lanes: usize, symbol: &str, width: usize, takes_integer: bool) -> String {
    let working = Type::Float(case.result.format().expect("a float").working());
    let types = [working, if takes_integer { Type::Int(32) } else { working }];
    let operands = || ["%x", "%y"].into_iter().zip(&case.arguments).zip(types);
    let list = |item: &dyn Fn(&str, Type) -> String| {
        operands().map(|((name, _), ty)| item(name, ty)).collect::<Vec<_>>().join(", ")
    };
    let signature = format!("({}) -> {}", list(&|_, ty| shaped(ty, width)), shaped(working, width));
    let mut body = kernels::opening(case, lanes);
    for ((name, argument), ty) in operands() {
        body += &kernels::cast(&format!("{name}_wide"), name, argument.ty, ty, lanes);
    }
    if width == lanes {
        body += &format!(
            "%wide = llvm.call @{symbol}({}) : {signature}\n",
            list(&|name, _| format!("{name}_wide"))
        );
    } else {
        for lane in 0..lanes {
            for ((name, _), ty) in operands() {
                body += &format!(
                    "{name}{lane} = vector.extract {name}_wide[{lane}] : {ty} from {}\n",
                    shaped(ty, lanes)
                );
            }
            let arguments = list(&|name, _| format!("{name}{lane}"));
            body += &format!("%r{lane} = llvm.call @{symbol}({arguments}) : {signature}\n");
        }
        let results: Vec<_> = (0..lanes).map(|lane| format!("%r{lane}")).collect();
        body +=
            &format!("%wide = vector.from_elements {} : {}\n", results.join(", "), shaped(working, lanes));
    }
    body += &kernels::cast("%r", "%wide", working, case.result, lanes);
    format!("{body}return %r : {}\n}}\nllvm.func @{symbol}{signature}\n", shaped(case.result, lanes))
}

/// The case after the stock pass that expands it.
fn expanded(case: &Case, lanes: usize, platform: Platform) -> anyhow::Result<String> {
    let pass = match case.operation {
        Operation::Powi | Operation::Ipowi => "convert-math-to-funcs",
        _ if platform == Platform::Cpu => "arith-expand{include-f8e8m0 include-bf16}",
        _ => "arith-expand{include-f8e8m0}",
    };
    passes::run(pass, &case.function(lanes))
}
