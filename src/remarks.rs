//! What the passes say of an op, in MLIR and in LLVM IR alike.

use crate::{Options, error::Severity, plan::Request};

/// A message, unless the options ask for none.
pub type Remark = Option<(Severity, String)>;

pub fn left_to_host(op: &str, reason: &str, options: &Options) -> Remark {
    (options.report && !options.fold_only)
        .then(|| (Severity::Remark, format!("truepow left {op} to the host: {reason}")))
}

pub fn widened(op: &str, options: &Options) -> Remark {
    let message = || format!("truepow moved {op} on bf16 to a wider type, to narrow its result in integers");
    options.report.then(|| (Severity::Remark, message()))
}

/// For an op that is taken, but cannot be rewritten.
pub fn left_alone(op: &str, reason: &str, options: &Options) -> Remark {
    let severity = if options.strict { Severity::Error } else { Severity::Warning };
    (!options.fold_only).then(|| (severity, format!("truepow left {op} alone: {reason}")))
}

pub fn rewritten(op: &str, request: &Request, sequence: &str, options: &Options) -> Remark {
    let (limit, mut message) = (
        "accuracy=correct is not available for f64",
        format!("truepow rewrote {op} on {}: {sequence}", request.result),
    );
    if request.is_only_reproducible() {
        if options.strict {
            let advice = "ask for faithful on this op or its function";
            return Some((Severity::Error, format!("truepow cannot rewrite {op}: {limit}; {advice}")));
        }
        message += &format!("; {limit}, so it is faithful, with the same bits on every target");
    }
    options.report.then_some((Severity::Remark, message))
}
