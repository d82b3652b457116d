//! x^n for integers, by square and multiply, wrapping.
//!
//! A negative exponent gives 1 or -1 for those bases and 0 for all others, 0 included.

use crate::graph::{Bool, Form, Int};

/// x^n, for operands of one width.
pub fn ipowi<'g>(x: Int<'g>, n: Int<'g>) -> Int<'g> {
    let (builder, width) = (x.builder(), x.width());
    // The narrowest types cannot hold the constants below, and a GPU has no narrow multiplier.
    let working = width.max(if builder.is_nvptx() { 32 } else { 8 });
    let (x, n) = (x.resize(working), n.resize(working));
    let is_negative = n.lt(0);
    let start = [x.like(1).unless(is_negative & !((x + 1) & !2).eq(0), 0), x, n.unless(is_negative, n & 1)];
    let power = if builder.form == Form::General || n.constant().is_some() {
        (0..width).fold(start, |state, _| step(state).0)[0]
    } else {
        builder.repeat(start, step)
    };
    power.resize(width)
}

fn step([product, square, n]: [Int; 3]) -> ([Int; 3], Bool) {
    let rest = n >> 1;
    ([product.unless((n & 1).eq(1), product * square), square * square, rest], !rest.eq(0))
}
