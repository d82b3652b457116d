//! `truepow run`

use crate::{
    device::{Device, DeviceChoice},
    flags::PassFlags,
    npy,
};
use anyhow::{Context, ensure};
use std::path::PathBuf;
use truepow::{
    Diagnostic, Source, files,
    graph::{Type, pack, unpack},
    literal::{self, show, show_bits},
    program::{Array, ArrayType, Program},
};

#[derive(clap::Args)]
pub struct RunCommand {
    /// MLIR text or bytecode, or - for standard input
    file: PathBuf,
    /// The func.func to run
    #[arg(long)]
    entry: String,
    /// Where to run it. A function on tensors or memrefs runs on the CPU or the model
    #[arg(long, value_enum, default_value_t)]
    device: DeviceChoice,
    /// For each operand, a .npy file, or a list of decimals, hex floats, inf or nan. A list of one value is repeated
    #[arg(value_name = "FILE.npy|V,V,...")]
    operands: Vec<String>,
    /// A file for each result, which is otherwise printed. A function with no result gives its last memrefs
    #[arg(short, long = "output", value_name = "FILE.npy")]
    outputs: Vec<PathBuf>,
    #[command(flatten)]
    options: PassFlags,
}

impl RunCommand {
    pub fn execute(mut self) -> anyhow::Result<()> {
        self.entry = self.entry.trim_start_matches('@').into();
        let source = Source::read(&self.file)?;
        let compile = if self.device == DeviceChoice::Model { Program::model } else { Program::compile };
        // SAFETY: to run this code is what the user has asked of the command.
        match unsafe { compile(&source, &self.entry, &self.options.0) }? {
            Some(program) => self.run_whole(&program),
            None => self.run_on_each_element(&source),
        }
    }

    fn run_on_each_element(&self, source: &Source) -> anyhow::Result<()> {
        let device = Device::open(self.device)?;
        let function = device.compile(source, &self.entry, &self.options.0)?;
        let signature = function.signature();
        self.check_counts(signature.operands.len(), 1)?;
        let arrays = self.read(signature.operands.iter().copied())?;
        let lengths: Vec<_> = arrays.iter().map(|array| array.bytes.len() / array.element.bytes()).collect();
        let whole =
            arrays.iter().zip(&lengths).max_by_key(|&(array, &length)| (length != 1, array.sizes.len()));
        let (sizes, count) = whole.map_or((Vec::new(), 1), |(array, &length)| (array.sizes.clone(), length));
        ensure!(
            lengths.iter().all(|&length| length == count || length == 1),
            "the lists must have one length, or one value, but have {lengths:?}"
        );
        let columns: Vec<Vec<_>> =
            arrays.iter().map(|array| bits(array).into_iter().cycle().take(count).collect()).collect();
        start(function.diagnostics(), &device)?;
        let (element, results) =
            (signature.result, function.call(&columns.iter().map(Vec::as_slice).collect::<Vec<_>>())?);
        if !self.outputs.is_empty() {
            return self.write(&[Array { element, sizes, bytes: pack(&results, element.bytes()) }]);
        }
        let row = |(index, &bits): (usize, &u64)| {
            let operands =
                columns.iter().zip(&signature.operands).map(|(column, &ty)| show(column[index], ty));
            operands.chain([show(bits, element), show_bits(bits, element)]).collect()
        };
        crate::print(&crate::table(results.iter().enumerate().map(row)))
    }

    fn run_whole(&self, program: &Program) -> anyhow::Result<()> {
        ensure!(
            self.device != DeviceChoice::Cuda,
            "a function on tensors or memrefs runs on the CPU or the model alone"
        );
        let buffers = (0..program.operands.len()).rev().filter(|&index| program.operands[index].is_buffer);
        let written: Vec<_> =
            buffers.take(self.outputs.len().max(1)).filter(|_| program.results.is_empty()).collect();
        self.check_counts(program.operands.len(), program.results.len() + written.len())?;
        let given = self.read(program.operands.iter().map(|ty| ty.element))?;
        let fit = |(index, (array, ty)): (usize, _)| {
            shaped(array, ty, is_file(&self.operands[index])).with_context(|| self.name(index))
        };
        let mut operands = given
            .into_iter()
            .zip(&program.operands)
            .enumerate()
            .map(fit)
            .collect::<anyhow::Result<Vec<_>>>()?;
        start(
            &program.diagnostics,
            if self.device == DeviceChoice::Model { &Device::Model } else { &Device::Cpu },
        )?;
        let mut results = program.call(&mut operands);
        results.extend(written.iter().rev().map(|&index| operands[index].clone()));
        if !self.outputs.is_empty() {
            return self.write(&results);
        }
        let table = |array: &Array| {
            crate::table(
                bits(array)
                    .into_iter()
                    .map(|bits| vec![show(bits, array.element), show_bits(bits, array.element)]),
            )
        };
        crate::print(&results.iter().map(table).collect::<Vec<_>>().join("\n"))
    }

    fn check_counts(&self, operands: usize, results: usize) -> anyhow::Result<()> {
        let (entry, given, files) = (&self.entry, self.operands.len(), self.outputs.len());
        ensure!(
            operands == given,
            "@{entry} has {operands} operands, so it needs {operands} lists of values or files, not {given}"
        );
        ensure!(
            files == 0 || files == results,
            "@{entry} has {results} results, so it needs -o {results} times, not {files}"
        );
        Ok(())
    }

    fn read(&self, elements: impl Iterator<Item = Type>) -> anyhow::Result<Vec<Array>> {
        let read = |text: &str, element: Type| {
            if is_file(text) {
                return npy::read(text.as_ref(), element);
            }
            let values = text
                .split_terminator(',')
                .map(|text| literal::parse(text, element))
                .collect::<Result<Vec<_>, _>>()?;
            Ok(Array { element, sizes: vec![values.len()], bytes: pack(&values, element.bytes()) })
        };
        let each = self.operands.iter().zip(elements).enumerate();
        each.map(|(index, (text, element))| read(text, element).with_context(|| self.name(index))).collect()
    }

    fn name(&self, index: usize) -> String {
        let text = &self.operands[index];
        if is_file(text) {
            format!("operand {}, {text}", index + 1)
        } else {
            format!("operand {}", index + 1)
        }
    }

    fn write(&self, results: &[Array]) -> anyhow::Result<()> {
        results
            .iter()
            .zip(&self.outputs)
            .try_for_each(|(array, path)| Ok(files::write(path, &npy::write(array)?)?))
    }
}

fn start(diagnostics: &[Diagnostic], device: &Device) -> anyhow::Result<()> {
    diagnostics.iter().for_each(|diagnostic| eprintln!("{diagnostic}"));
    eprintln!("running on {device}");
    Ok(crate::crash::report_from_now_on()?)
}

fn is_file(operand: &str) -> bool {
    operand.to_lowercase().ends_with(".npy") || operand.contains('/')
}

fn bits(array: &Array) -> Vec<u64> {
    unpack(&array.bytes, array.element.bytes())
}

/// A file has its own shape. A list takes the operand's, and gives it the size of one dynamic dimension.
fn shaped(array: Array, ty: &ArrayType, is_file: bool) -> anyhow::Result<Array> {
    let count = array.bytes.len() / ty.element.bytes();
    if is_file && count != 1 || ty.admits(&array.sizes) {
        ensure!(ty.admits(&array.sizes), "its shape is {:?}, where the function takes {ty}", array.sizes);
        return Ok(array);
    }
    let known: usize = ty.sizes.iter().flatten().product();
    let mut rest = Some(count.div_ceil(known.max(1)));
    let sizes: Vec<_> = ty.sizes.iter().map(|size| size.or_else(|| rest.take()).unwrap_or(1)).collect();
    let wanted: usize = sizes.iter().product();
    ensure!(count == wanted || count == 1, "{count} values do not fill a {ty}");
    Ok(Array { sizes, bytes: array.bytes.repeat(wanted / count.max(1)), ..array })
}
