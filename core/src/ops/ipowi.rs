//! x^n for integers, by square and multiply. It wraps, and is otherwise exact.
//!
//! A negative exponent gives 1 or -1 for those bases and 0 for all others, 0 included.

use super::{CaseName, Description, Export, Family, Signature, Slot, Taken, planner::Sequence};
use crate::graph::{Bool, Form, Int, Type};

/// Exponents of up to so many bits take straight code. Beyond 31, few bases leave a result that has not wrapped.
const UNROLLED_BITS: u32 = 5;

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
    let unrolled = |start, bits| (0..bits).fold(start, |state, _| step(state).0)[0];
    let start = || {
        let is_negative = n.lt(0);
        [x.like(1).replaced_if(is_negative & !((x + 1) & !2).eq(0), 0), x, n.replaced_if(is_negative, n & 1)]
    };
    if builder.form == Form::General || n.constant().is_some() {
        return unrolled(start(), width).resize(width);
    }
    let small = unrolled([x.like(1), x, n], UNROLLED_BITS);
    Int(builder
        .rare_value("ipowi_loop", !n.below(1 << UNROLLED_BITS), small.0, || builder.repeat(start(), step).0))
    .resize(width)
}

fn step([product, square, n]: [Int; 3]) -> ([Int; 3], Bool) {
    let rest = n >> 1;
    ([product.replaced_if((n & 1).eq(1), product * square), square * square, rest], !rest.eq(0))
}
