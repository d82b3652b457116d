//! The requests whose plans are proved.

use anyhow::Result;
use strum::VariantArray;
use truepow_core::{
    Accuracy, Denormals, Format, Options, cases::Case, graph::Form, literal, numerics::chain, plan::Request,
    targets::Target,
};

/// The narrower formats are swept.
pub const FORMATS: [Format; 2] = [Format::F32, Format::F64];
/// Bases beyond the usual cases: with a logarithm of one word, negative, next to 1, subnormal in f32, and huge.
const BASES: [&str; 7] = ["0.5", "-2", "-3", "0x1.000002p0", "0x1.fffffep-1", "1e-40", "3e38"];
/// Exponents beyond the usual cases that get no chain.
const EXPONENTS: [&str; 2] = ["-0.3", "100"];
/// The search for exponents that get a chain goes so far, in halves.
const HALVES: i32 = 4096;

/// Each request, with a name for messages.
pub fn all() -> Result<Vec<(String, Request)>> {
    let mut requests = Vec::new();
    for format in FORMATS {
        let named = |name: String| format!("{format}:{name}").parse::<Case>();
        let mut cases: Vec<_> =
            Case::all().into_iter().filter(|case| case.result.format() == Some(format)).collect();
        let more =
            BASES.map(|base| format!("{base}^x")).into_iter().chain(EXPONENTS.map(|y| format!("x^{y}")));
        for name in more.chain(["powi-i8".to_owned()]) {
            cases.push(named(name)?);
        }
        // No case has an integer exponent and a constant operand.
        for (index, constant) in [(0, "10"), (1, "-3"), (1, "100")] {
            let mut case = named("powi-i64".to_owned())?;
            case.arguments[index].constant = Some(literal::parse(constant, case.arguments[index].ty)?);
            cases.push(Case { name: format!("{} with operand {index} = {constant}", case.name), ..case });
        }
        for denormals in [Denormals::default(), format!("{format}:preserve-sign").parse()?] {
            requests.extend(cases.iter().flat_map(|case| variants(case, Accuracy::VARIANTS, &denormals)));
        }
        for y in (-HALVES..=HALVES).map(|halves| f64::from(halves) / 2.0).filter(|&y| chain::takes(y)) {
            requests.extend(variants(&named(format!("x^{y}"))?, Accuracy::VARIANTS, &Denormals::default()));
        }
    }
    Ok(requests)
}

/// A case at these tiers, in every form and on every target.
fn variants(case: &Case, tiers: &[Accuracy], denormals: &Denormals) -> Vec<(String, Request)> {
    let mut variants = Vec::new();
    for &accuracy in tiers {
        for form in [Form::Tuned, Form::TableFree, Form::General] {
            for target in [Target::Portable, Target::ANY_NVPTX] {
                let request = Request {
                    accuracy,
                    form,
                    target,
                    denormals: denormals.clone(),
                    ..case.request(&Options::default())
                };
                variants.push((
                    format!("{} at {accuracy}, in the {form:?} form, for {target}", case.name),
                    request,
                ));
            }
        }
    }
    variants
}
