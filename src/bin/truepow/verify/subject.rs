//! The code under test: compiled for a device, or an NVPTX sequence on the interpreter.

use super::flushing::flushing;
use crate::{
    device::{Device, Runnable},
    passes,
};
use std::sync::Arc;
use truepow::{
    Arch, Options, Source, TargetChoice,
    cases::Case,
    graph::{Approximation, Form, Graph, Machine, Op},
    plan::{Request, plan},
};

/// As many f32 as an AVX2 register holds.
const LANES: usize = 8;

/// Where a case runs.
#[derive(
    Clone, Copy, Debug, Eq, Ord, PartialEq, PartialOrd, clap::ValueEnum, serde::Serialize, strum::Display,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Route {
    /// The CPU, through LLVM's JIT
    Cpu,
    /// An NVIDIA GPU
    Cuda,
    /// The NVPTX sequences on an interpreter, with approximate instructions as on the hardware, and at both ends of their error
    Model,
}

/// Which of an operation's sequences runs.
#[derive(
    Clone, Copy, Debug, Eq, Ord, PartialEq, PartialOrd, clap::ValueEnum, serde::Serialize, strum::Display,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum OpShape {
    /// What a scalar op gets
    Scalar,
    /// What a vector op gets
    Vector,
    /// The form with no branch, call or table, which tensors and linalg bodies get
    General,
}

/// One way of computing a case.
#[derive(Clone)]
pub struct Subject {
    /// Where it runs.
    pub route: Route,
    /// Its sequence.
    pub shape: OpShape,
    /// Whether the code around it flushes subnormals.
    pub flushes: bool,
    /// Where its approximate instructions land, if it is a model that has any.
    pub approximation: Option<Approximation>,
    code: Executable,
}

#[derive(Clone)]
enum Executable {
    Compiled(Arc<Runnable>),
    Graph(Graph),
}

impl Subject {
    /// The case compiled for a device, once for each of `surroundings`, which say whether they flush.
    pub fn compiled(
        case: &Case,
        device: &Device,
        shape: OpShape,
        surroundings: &[bool],
        options: &Options,
    ) -> anyhow::Result<Vec<Self>> {
        let route = if matches!(device, Device::Cpu) { Route::Cpu } else { Route::Cuda };
        let mut subjects: Vec<Self> = Vec::new();
        for &flushes in surroundings {
            let code = match subjects.first() {
                // A CPU flushes by a flag of the thread, and a GPU by the instructions that it is given.
                Some(plain) if route == Route::Cpu => plain.code.clone(),
                _ => {
                    let source = source(case, route, shape, flushes && route == Route::Cuda, options)?;
                    Executable::Compiled(device.compile(&source, "apply", options)?.into())
                }
            };
            subjects.push(Self { route, shape, flushes, approximation: None, code });
        }
        Ok(subjects)
    }

    /// The case's NVPTX sequence, once for each of `surroundings` and each of these approximations.
    pub fn modelled(
        case: &Case,
        arch: Arch,
        shape: OpShape,
        surroundings: &[bool],
        approximations: &[Approximation],
        options: &Options,
    ) -> anyhow::Result<Vec<Self>> {
        let form = match options.tables {
            _ if shape == OpShape::General => Form::General,
            Some(false) => Form::TableFree,
            _ => Form::Tuned,
        };
        let target = arch.target();
        let graph = plan(&Request { target, form, ..case.request(options) }).graph;
        let ends = if approximates(&graph) {
            approximations.iter().copied().map(Some).collect()
        } else {
            vec![None]
        };
        let subject = |flushes, approximation| Self {
            route: Route::Model,
            shape,
            flushes,
            approximation,
            code: Executable::Graph(graph.clone()),
        };
        Ok(surroundings
            .iter()
            .flat_map(|&flushes| ends.iter().map(move |&end| subject(flushes, end)))
            .collect())
    }

    /// Whether its approximate instructions are as bad as the manual allows.
    pub fn is_on_paper(&self) -> bool {
        matches!(self.approximation, Some(Approximation::Low | Approximation::High))
    }

    /// The results' bits, for a column of bits for each input.
    pub fn run(&self, case: &Case, inputs: &[&[u64]]) -> anyhow::Result<Vec<u64>> {
        match &self.code {
            Executable::Compiled(function) if self.flushes && self.route == Route::Cpu => {
                flushing(|| function.call(inputs))
            }
            Executable::Compiled(function) => function.call(inputs),
            Executable::Graph(graph) => {
                // The graph has an input for a constant too, which it never reads.
                let mut variables = inputs.iter().copied();
                let columns = case.arguments.iter().map(|argument| match argument.constant {
                    Some(_) => inputs[0],
                    None => variables.next().expect("a column for each input"),
                });
                let approximation = self.approximation.unwrap_or_default();
                Ok(Machine { flushes: self.flushes, approximation }.run(graph, &columns.collect::<Vec<_>>()))
            }
        }
    }
}

fn source(
    case: &Case,
    route: Route,
    shape: OpShape,
    is_marked: bool,
    options: &Options,
) -> anyhow::Result<Source> {
    let mut text = case.function(if shape == OpShape::Scalar { 1 } else { LANES });
    if is_marked {
        let mark =
            r#"attributes {passthrough = [["denormal-fp-math-f32", "preserve-sign,preserve-sign"]]} {"#;
        text = text.replacen('{', mark, 1);
    }
    if shape == OpShape::General {
        // Anchored on a function, the pass has no module for helpers and tables, so it emits the general form.
        let target = if route == Route::Cuda { TargetChoice::Nvptx } else { options.target };
        text = passes::run(
            &format!("func.func(truepow{{{}}})", Options { target, ..options.without_host() }),
            &text,
        )?;
    }
    Ok(Source::new(&case.name, text)?)
}

fn approximates(graph: &Graph) -> bool {
    graph.nodes.iter().any(|node| match &node.op {
        Op::Instruction(instruction) => instruction.error.is_some(),
        Op::Rare(region) => approximates(&region.graph),
        Op::Loop(body) => approximates(body),
        _ => false,
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use truepow::{CompileOptions, elementwise::compile_kernel};

    /// As much of `--device cuda` as runs without a GPU.
    #[test]
    fn a_gpu_gets_the_form_and_the_flushing_that_were_asked_for() {
        let case = "f32:pow".parse().unwrap();
        for shape in [OpShape::Scalar, OpShape::Vector, OpShape::General] {
            for is_marked in [false, true] {
                let source = source(&case, Route::Cuda, shape, is_marked, &Options::default()).unwrap();
                let (compiled, _) = compile_kernel(&source, "apply", &CompileOptions::default()).unwrap();
                let ptx = String::from_utf8(compiled.output).unwrap();
                assert_eq!(ptx.contains("log2_table"), shape != OpShape::General, "{shape}");
                assert_eq!(ptx.contains("fma.rn.ftz.f32"), is_marked, "{shape}");
                assert!(ptx.contains("rcp.approx"), "{shape} is not an NVPTX sequence");
            }
        }
    }
}
