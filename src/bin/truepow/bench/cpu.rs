//! Throughput on one core, at its widest vector. Every subject is compiled into the same loop.

use super::{Contender, Distribution, contender::Platform};
use anyhow::Context;
use rayon::prelude::*;
use std::{
    convert::Infallible,
    fs,
    time::{Duration, Instant},
};
use truepow::{Source, cases::Case, elementwise::HostFunction};
use truepow_runtime::{progress, report::Timing, warm_medians};

/// Few enough to stay in the L2 cache.
const ELEMENTS: usize = 1 << 14;
const ROUNDS: usize = 200;
const BUDGET: Duration = Duration::from_millis(60);

/// This machine's processor.
pub fn processor() -> String {
    let text = fs::read_to_string("/proc/cpuinfo").unwrap_or_default();
    let model = text.lines().find_map(|line| line.strip_prefix("model name")?.split_once(':'));
    model.map_or(std::env::consts::ARCH, |(_, name)| name.trim()).to_owned()
}

/// The widest vector's name and bits.
fn vector() -> anyhow::Result<(&'static str, u32)> {
    #[cfg(target_arch = "x86_64")]
    return match (is_x86_feature_detected!("avx512f"), is_x86_feature_detected!("avx2")) {
        (true, _) => Ok(("AVX-512", 512)),
        (_, true) => Ok(("AVX2", 256)),
        _ => anyhow::bail!("the CPU timings need AVX2"),
    };
    #[cfg(not(target_arch = "x86_64"))]
    Ok(("128 bits", 128))
}

/// Times every subject of every case, on those of the distributions that it has.
pub fn measure(cases: &[Case], distributions: &[Distribution]) -> anyhow::Result<Vec<Timing>> {
    let ((workload, bits), mut timings) = (vector()?, Vec::new());
    for case in progress("CPU", cases.len()).wrap_iter(cases.iter()) {
        let subjects = Contender::all(case, Platform::Cpu);
        let functions: Vec<_> = subjects
            .par_iter()
            .map(|&subject| compile(case, subject, bits))
            .collect::<anyhow::Result<_>>()?;
        for distribution in distributions {
            let Some(arrays) = distribution.arrays(case, ELEMENTS) else { continue };
            let mut arrays: Vec<_> = arrays.iter().map(|array| Aligned::new(array)).collect();
            let arrays: Vec<_> = arrays.iter_mut().map(|array| &*array.bytes()).collect();
            let mut results = Aligned::new(&vec![0; ELEMENTS * case.result.bytes()]);
            let Ok(medians) = warm_medians(&functions, ROUNDS, BUDGET, |function| {
                let start = Instant::now();
                function.call_packed(&arrays, results.bytes());
                Ok::<_, Infallible>(start.elapsed().as_secs_f64() * 1e12 / ELEMENTS as f64)
            });
            timings.push(Timing {
                case: case.name.clone(),
                inputs: distribution.to_string(),
                workload: workload.into(),
                picoseconds: subjects.iter().map(Contender::to_string).zip(medians).collect(),
            });
        }
    }
    Ok(timings)
}

/// The subject on vectors of this many bits, in the format that its arithmetic is done in.
pub fn compile(case: &Case, subject: Contender, vector_bits: u32) -> anyhow::Result<HostFunction> {
    let library = match subject {
        Contender::Libmvec => Some(("libmvec.so.1", "glibc")),
        Contender::Sleef => Some(("libsleef.so", "libsleef-dev")),
        _ => None,
    };
    if let Some((library, package)) = library {
        inkwell::support::load_library_permanently(library.as_ref())
            .with_context(|| format!("cannot load {library}; install {package}"))?;
    }
    let lanes = vector_bits
        / case.result.format().map_or(case.result.bits().max(8), |format| format.working().bits());
    let source = Source::new(&case.name, subject.function(case, lanes as usize, Platform::Cpu)?)?;
    // SAFETY: the function is arithmetic, and calls to a math library.
    unsafe { HostFunction::compile(&source, "apply", &subject.options()) }
        .with_context(|| format!("cannot compile {} for {subject}", case.name))
}

/// Bytes that start on a cache line, so that no vector straddles two.
struct Aligned(Vec<u8>, usize);

impl Aligned {
    fn new(bytes: &[u8]) -> Self {
        let mut aligned = Self(vec![0; bytes.len() + 63], bytes.len());
        aligned.bytes().copy_from_slice(bytes);
        aligned
    }

    fn bytes(&mut self) -> &mut [u8] {
        let start = self.0.as_ptr().align_offset(64);
        &mut self.0[start..][..self.1]
    }
}

#[test]
#[cfg(target_arch = "x86_64")]
fn the_cpu_peers_compute_what_truepow_does() {
    use truepow::graph::unpack;

    let peers = [
        ("f32:pow", Contender::Libmvec),
        ("f64:exp10", Contender::Sleef),
        ("bf16:x^2.2", Contender::Sleef),
        ("f16:2^int", Contender::Libmvec),
        ("f32:ldexp", Contender::Stock),
        ("i16:ipowi", Contender::Stock),
        ("f32:e8m0-divide", Contender::Stock),
    ];
    peers.par_iter().for_each(|&(name, peer)| {
        let case: Case = name.parse().unwrap();
        let arrays = Distribution::Ordinary.arrays(&case, 64).unwrap();
        let columns: Vec<_> =
            arrays.iter().zip(case.inputs()).map(|(array, ty)| unpack(array, ty.bytes())).collect();
        let columns: Vec<_> = columns.iter().map(Vec::as_slice).collect();
        let ours = compile(&case, Contender::Faithful, 256).unwrap().call(&columns);
        for bits in [256, 512] {
            // Compiling finds the library's symbols, on any processor.
            let function = compile(&case, peer, bits).unwrap();
            if bits == 256 || is_x86_feature_detected!("avx512f") {
                assert!(
                    function.call(&columns).iter().zip(&ours).all(|(a, b)| a.abs_diff(*b) <= 4),
                    "{name}"
                );
            }
        }
    });
}
