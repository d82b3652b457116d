//! x^n for integers, by square and multiply. It wraps, and is otherwise exact.
//!
//! A negative exponent gives 1 or -1 for those bases and 0 for all others, 0 included.

use super::{CaseName, Description, Export, Family, Signature, Slot, Taken, planner::Sequence};
use crate::graph::{Bool, Form, Int, Type};

const ON_INTEGERS: CaseName = CaseName {
    takes: |ty| ty.format().is_none(),
    usual_types: &[Type::Int(8), Type::Int(16), Type::Int(32), Type::Int(64)],
    ..CaseName::new("ipowi", &[Slot::Named, Slot::Named], "%r = math.ipowi %x, %y : {x}")
};

pub const IPOWI: Description = Description {
    family: Family::Ipowi,
    functions: &["ipowi"],
    signature: Signature::None,
    taken: Taken::Always,
    usual_tier: None,
    manual: Some([
        "`math.ipowi`",
        "Any width, and `index`. It wraps. A negative exponent gives 1 or -1 for those bases, and otherwise 0, for 0 too.",
    ]),
    cases: &[
        ON_INTEGERS,
        CaseName { name: "x^{}", operands: &[Slot::Named, Slot::Constant], usual_types: &[], ..ON_INTEGERS },
    ],
    exports: &[
        Export { symbols: &["ipow32"], ..Export::of_header("ipow", "ipowi", &[Type::Int(32)]) },
        Export { symbols: &["ipow64"], ..Export::of_header("ipow", "ipowi", &[Type::Int(64)]) },
    ],
    sequence: |planner| Sequence::rounded(ipowi(planner.int(0), planner.int(1)).0, "square and multiply"),
};

/// x^n, for operands of one width.
fn ipowi<'g>(x: Int<'g>, n: Int<'g>) -> Int<'g> {
    let (builder, width) = (x.builder(), x.width());
    // The narrowest types could not hold the constants below either.
    let working = width.max(builder.primitives.narrowest_product);
    let (x, n) = (x.resize(working), n.resize(working));
    let unrolled = |start, bits| (0..bits).fold(start, |state, _| step(state).0);
    // With a negative exponent, only 1 and -1 leave anything.
    let unless_negative = |[product, square, rest]: [Int<'g>; 3]| {
        let inverse = x.like(1).replaced_if((n & 1).eq(1), x).replaced_if(!((x + 1) & !2).eq(0), 0);
        [product.replaced_if(n.lt(0), inverse), square, rest.replaced_if(n.lt(0), 0)]
    };
    let start = [x.like(1), x, n];
    if builder.form == Form::General || n.constant().is_some() {
        return unless_negative(unrolled(start, width - 1))[0].resize(width);
    }
    // Beyond 31, few bases leave a result that has not wrapped. A product of 64 bits takes a GPU four times as long.
    let bits = if working > 32 { 4 } else { 5 };
    let last @ [_, square, _] = unrolled(start, bits - 1);
    let [small, ..] = step(last).0;
    let large = || builder.repeat(unless_negative([small, square * square, n >> bits]), step);
    builder.redo("ipowi_loop", !n.below(1 << bits), small, large).resize(width)
}

fn step([product, square, n]: [Int; 3]) -> ([Int; 3], Bool) {
    let rest = n >> 1;
    ([product.replaced_if((n & 1).eq(1), product * square), square * square, rest], !rest.eq(0))
}
