//! Computes each fma from products and sums, for hosts that would round it twice.
//!
//! The result has the fma's own bits unless a partial product underflows, so every bound still holds.
//! The method is Boldo and Melquiond's, "Emulation of a FMA and correctly rounded sums" (2008). Every
//! product in it is exact, so it does not matter if the host fuses some of them again.

use crate::graph::{Float, Graph, Op};

impl Graph {
    /// The same values with no fma, for a graph with no rare regions. Fence it with `Fence::Bits` first.
    pub fn without_fma(&self) -> Self {
        self.rewritten(|_, id, operands| match (&self.nodes[id].op, operands) {
            (Op::Fma, &[a, b, c]) => Some(fma(Float(a), Float(b), Float(c)).0),
            _ => None,
        })
    }
}

fn fma<'g>(a: Float<'g>, b: Float<'g>, c: Float<'g>) -> Float<'g> {
    let rounded_twice = a * b + c;
    let is_power_of_two =
        |x: Float| x.0.constant().is_some_and(|bits| bits & x.format().fraction_mask() == 0);
    if is_power_of_two(a) || is_power_of_two(b) {
        return rounded_twice;
    }
    let (product, product_error) = exact_product(a, b);
    let (sum, sum_error) = exact_sum(c, product);
    let (errors, rest) = exact_sum(sum_error, product_error);
    let result = sum + errors.rounded_to_odd(rest);
    // The errors of an infinity are NaN, and those of a zero lose its sign.
    (result.abs().gt(0.0) & result.abs().lt(f64::INFINITY)).select(result, rounded_twice)
}

/// x as the sum of two numbers of half its precision, whose products are exact.
fn halves(x: Float) -> (Float, Float) {
    let step = 1i64 << (x.format().fraction_bits() / 2 + 1);
    let high = ((x.bits() + step / 2) & -step).as_float(x.format());
    (high, x - high)
}

fn exact_product<'g>(a: Float<'g>, b: Float<'g>) -> (Float<'g>, Float<'g>) {
    let ((a_high, a_low), (b_high, b_low)) = (halves(a), halves(b));
    let (leading, middle) = (a_high * b_high, a_high * b_low + a_low * b_high);
    let product = leading + middle;
    (product, (leading - product) + middle + a_low * b_low)
}

fn exact_sum<'g>(a: Float<'g>, b: Float<'g>) -> (Float<'g>, Float<'g>) {
    let sum = a + b;
    let from_b = sum - a;
    (sum, (a - (sum - from_b)) + (b - from_b))
}
