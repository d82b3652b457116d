//! Pins a function's PTX, and its results on a GPU, on a machine that has none.

use truepow::{Options, Source, elementwise::HostFunction};

#[test]
fn ptx() -> Result<(), Box<dyn std::error::Error>> {
    let compiled = truepow::compile(&Source::read("tests/gamma.mlir")?, &Default::default())?;
    let ptx = String::from_utf8(compiled.output)?;
    // The filter leaves the tables' contents out.
    insta::with_settings!({filters => [(r"= \{[0-9, ]+\}", "= {...}")]}, { insta::assert_snapshot!(ptx) });
    Ok(())
}

#[test]
fn values() -> Result<(), truepow::Error> {
    // SAFETY: the function is pure arithmetic.
    let gamma =
        unsafe { HostFunction::model(&Source::read("tests/gamma.mlir")?, "gamma", &Options::default()) }?;
    let inputs = [0.0, 1e-19, 0.18, 0.5, 1.0f32];
    let results = gamma.call(&[&inputs.map(|x| x.to_bits().into())]);
    let rows: Vec<_> = inputs.iter().zip(results).map(|(x, bits)| format!("{x:e}: {bits:#010x}")).collect();
    insta::assert_snapshot!(rows.join("\n"));
    Ok(())
}
