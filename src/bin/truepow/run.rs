//! `truepow run`

use crate::{
    device::{Device, DeviceChoice},
    flags::PassFlags,
};
use anyhow::{Context, ensure};
use std::path::PathBuf;
use truepow::{
    Source,
    graph::Type,
    literal::{self, show, show_bits},
};

#[derive(clap::Args)]
pub struct RunCommand {
    /// MLIR text or bytecode, or - for standard input
    file: PathBuf,
    /// The func.func to run
    #[arg(long)]
    entry: String,
    /// Where to run it
    #[arg(long, value_enum, default_value_t)]
    device: DeviceChoice,
    /// A list for each operand, of decimals, hex floats, inf or nan. A list of one value is repeated
    #[arg(value_name = "V,V,...")]
    lists: Vec<String>,
    #[command(flatten)]
    options: PassFlags,
}

impl RunCommand {
    pub fn execute(self) -> anyhow::Result<()> {
        let (source, device) = (Source::read(&self.file)?, Device::open(self.device)?);
        let function = device.compile(&source, self.entry.trim_start_matches('@'), &self.options.0)?;
        function.diagnostics().iter().for_each(|diagnostic| eprintln!("{diagnostic}"));
        let signature = function.signature();
        let columns = self.columns(&signature.operands)?;
        eprintln!("running on {device}");
        crate::crash::report_from_now_on()?;
        let results = function.call(&columns.iter().map(Vec::as_slice).collect::<Vec<_>>())?;
        let row = |(index, &bits): (usize, &u64)| {
            let operands =
                columns.iter().zip(&signature.operands).map(|(column, &ty)| show(column[index], ty));
            operands.chain([show(bits, signature.result), show_bits(bits, signature.result)]).collect()
        };
        crate::print(&crate::table(results.iter().enumerate().map(row)))
    }

    fn columns(&self, types: &[Type]) -> anyhow::Result<Vec<Vec<u64>>> {
        let (wanted, given) = (types.len(), self.lists.len());
        ensure!(
            wanted == given,
            "@{} has {wanted} operands, so it needs {wanted} lists of values, not {given}",
            self.entry
        );
        let parse = |(number, (list, &ty)): (usize, (&String, &Type))| {
            let values = list.split_terminator(',').map(|text| literal::parse(text, ty));
            values.collect::<Result<Vec<_>, _>>().with_context(|| format!("operand {number}"))
        };
        let columns =
            (1..).zip(self.lists.iter().zip(types)).map(parse).collect::<anyhow::Result<Vec<_>>>()?;
        let lengths: Vec<_> = columns.iter().map(Vec::len).collect();
        let count = lengths.iter().copied().max().unwrap_or(1).max(1);
        ensure!(
            lengths.iter().all(|&length| length == count || length == 1),
            "the lists must have one length, or one value, but have {lengths:?}"
        );
        Ok(columns.into_iter().map(|column| column.into_iter().cycle().take(count).collect()).collect())
    }
}
