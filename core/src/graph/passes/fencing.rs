//! Keeps every rounding of a sequence, and of its caller, where a host fuses products with sums.
//!
//! Such a host, as `llc -fp-contract=fast` or ptxas, ignores the flags of each op. Fused, a product
//! loses the rounding that its low word makes up for, so that word counts twice. The product may be
//! the caller's too, as in exp2(a * b), and so may the sum, as in x^2 + c.

use crate::graph::{Float, Graph, Instruction, Node, Op, Unfused, Value};

/// How a product is kept from a sum.
#[derive(Clone, Copy, Debug)]
pub enum Fence {
    /// Every sum and product is an instruction that names its rounding, which costs nothing.
    Rounding(Unfused),
    /// The product passes through an fma that leaves it as it is.
    Fma,
    /// The product passes through integer code. This also guards an fma that is still to be split.
    Bits,
}

/// What a host can tell of a value.
#[derive(Clone, Copy, Default)]
struct Origin {
    /// Whether it may be a product, or become one when the code around it folds.
    is_product: bool,
    /// The inputs that it depends on, a bit each, and [`HIDDEN`].
    sources: u64,
}

/// The source of a value that never folds to a constant.
const HIDDEN: u64 = 1 << 63;

/// 2^-60: times any number, it is far below half of that number's ulp.
const TRACE: f64 = 1.0 / (1u64 << 60) as f64;

impl Graph {
    /// The label of an input that a later compiler will know. What depends on it alone stays plain, so that it folds.
    pub const LATER_CONSTANT: &str = "later constant";

    /// The same values, in a form in which nothing can be fused.
    pub fn fenced(&self, fence: Fence) -> Self {
        let constant = self.labelled(Self::LATER_CONSTANT).map(|id| &self.nodes[id].op);
        let operand = |index: usize| match constant == Some(&Op::Input(index)) {
            true => Origin::default(),
            false => Origin { is_product: true, sources: 1 << index },
        };
        self.fenced_within(fence, &(0..self.inputs.len()).map(operand).collect::<Vec<_>>(), true)
    }

    /// The same values, where no host can shorten (a + b) - b to a, as IREE's VMVX does.
    pub fn without_cancellation(&self) -> Self {
        let is_sum = |node: &Node| matches!(node.op, Op::Add | Op::Sub) && node.ty.format().is_some();
        self.rewritten(|builder, id, operands| {
            let node = Some(&self.nodes[id]).filter(|&node| is_sum(node))?;
            let guarded = [(0, 1), (1, 0)].map(|(this, other)| match &self.nodes[node.operands[this]] {
                inner if is_sum(inner) && inner.operands.contains(&node.operands[other]) => {
                    Fence::Bits.around(operands[this])
                }
                _ => operands[this],
            });
            Some(builder.append_as_it_is(node.op.clone(), node.ty, &guarded))
        })
    }

    fn fenced_within(&self, fence: Fence, inputs: &[Origin], is_inlined: bool) -> Self {
        let origins = self.origins(fence, inputs);
        let escaping = if is_inlined { self.seen_from_outputs() } else { vec![false; self.nodes.len()] };
        self.rewritten(|builder, id, operands| {
            let node = &self.nodes[id];
            let append = |op, operands: &[_]| Some(builder.append_as_it_is(op, node.ty, operands));
            let guarded = |needs_guard: &dyn Fn(Origin) -> bool| -> Vec<_> {
                let origins = node.operands.iter().map(|&operand| origins[operand]);
                let guard = |(&value, origin): (_, Origin)| match origin.is_product && needs_guard(origin) {
                    true => fence.around(value),
                    false => value,
                };
                operands.iter().zip(origins).map(guard).collect()
            };
            match &node.op {
                Op::Rare(region) if region.is_outlined => {
                    let parameters = vec![Origin { is_product: false, sources: HIDDEN }; operands.len() - 2];
                    append(region.with_graph(region.graph.fenced_within(fence, &parameters, false)), operands)
                }
                Op::Rare(region) => {
                    let captured: Vec<_> = node.operands[2..].iter().map(|&id| origins[id]).collect();
                    append(
                        region.with_graph(region.graph.fenced_within(fence, &captured, is_inlined)),
                        operands,
                    )
                }
                _ if node.ty.format().is_none() || origins[id].sources == 0 => None,
                _ if let Fence::Rounding(unfused) = fence
                    && let Some((instruction, operands)) =
                        with_named_rounding(unfused, &node.op, operands) =>
                {
                    append(Op::Instruction(instruction), &operands)
                }
                Op::Add | Op::Sub => append(node.op.clone(), &guarded(&|_| true)),
                Op::Mul if escaping[id] && origins[id].is_product => {
                    append(Op::Mul, operands).map(|product| fence.around(product))
                }
                Op::Fma => {
                    let is_exposed =
                        |origin| matches!(fence, Fence::Bits) || self.may_become_sum(node, origin, &origins);
                    append(Op::Fma, &guarded(&is_exposed))
                }
                _ => None,
            }
        })
    }

    /// Whether an fma may turn into a plain sum of this operand: if a factor is 1 or -1, or folds to that without it.
    fn may_become_sum(&self, fma: &Node, operand: Origin, origins: &[Origin]) -> bool {
        fma.operands[..2].iter().any(|&factor| match self.nodes[factor].constant_value() {
            Some(value) => value.abs() == 1.0,
            None => origins[factor].sources & (operand.sources | HIDDEN) == 0,
        })
    }

    fn origins(&self, fence: Fence, inputs: &[Origin]) -> Vec<Origin> {
        let (mut origins, names_rounding) = (Vec::<Origin>::new(), matches!(fence, Fence::Rounding(_)));
        for node in &self.nodes {
            let sources = node.operands.iter().fold(0, |sources, &id| sources | origins[id].sources);
            let is_product = self.seen_through(node).iter().any(|&id| origins[id].is_product);
            origins.push(match node.op {
                Op::Input(index) => inputs[index],
                Op::Mul if !names_rounding && node.ty.format().is_some() => {
                    Origin { is_product: !self.is_exact_product(node), sources }
                }
                // Such a target pins a table's address too.
                Op::Instruction(_) | Op::Lookup(..) if names_rounding => {
                    Origin { is_product: false, sources: HIDDEN }
                }
                _ => Origin { is_product, sources },
            });
        }
        origins
    }

    /// Whether a factor is zero, infinite or a power of two, so that there is no rounding to lose.
    fn is_exact_product(&self, product: &Node) -> bool {
        let fraction = product.ty.format().map_or(0, |format| format.fraction_mask());
        product.operands.iter().flat_map(|&id| self.nodes[id].constant()).any(|bits| bits & fraction == 0)
    }

    /// For each node, whether a host may find it right behind an output.
    fn seen_from_outputs(&self) -> Vec<bool> {
        let (mut seen, mut pending) = (vec![false; self.nodes.len()], self.outputs.clone());
        while let Some(id) = pending.pop() {
            if !std::mem::replace(&mut seen[id], true) {
                pending.extend(self.seen_through(&self.nodes[id]));
            }
        }
        seen
    }

    /// The operands that a node may pass on but for their sign or their type.
    fn seen_through<'n>(&self, node: &'n Node) -> &'n [usize] {
        let drops_sign = |&mask: &usize| self.nodes[mask].constant() == Some(node.ty.mask() >> 1);
        let keeps_kind =
            |&source: &usize| self.nodes[source].ty.format().is_some() && node.ty.format().is_some();
        match node.op {
            Op::Neg | Op::Bitcast | Op::Or | Op::Xor => &node.operands,
            Op::And if node.operands.iter().any(drops_sign) => &node.operands,
            Op::Convert if node.operands.iter().all(keeps_kind) => &node.operands,
            Op::Select => &node.operands[1..],
            Op::Rare(_) => &node.operands[1..2],
            _ => &[],
        }
    }
}

/// The instruction and the operands for a sum, a product, or an fma with a factor of 1 or -1.
fn with_named_rounding<'g>(
    unfused: Unfused,
    op: &Op,
    operands: &[Value<'g>],
) -> Option<(&'static Instruction, Vec<Value<'g>>)> {
    match op {
        Op::Add => Some((unfused.sum, operands.to_vec())),
        Op::Sub => Some((unfused.difference, operands.to_vec())),
        Op::Mul => Some((unfused.product, operands.to_vec())),
        Op::Fma => [(0, 1), (1, 0)].into_iter().find_map(|(factor, term)| {
            let sign = Float(operands[factor]).constant().filter(|value| value.abs() == 1.0)?;
            Some((
                if sign > 0.0 { unfused.sum } else { unfused.difference },
                vec![operands[2], operands[term]],
            ))
        }),
        _ => None,
    }
}

impl Fence {
    /// The same number, which no compiler can trace to a product.
    fn around(self, value: Value) -> Value {
        let x = Float(value);
        if let Some(negated) = x.negated() {
            return (-Float(self.around(negated.0))).0;
        }
        if !matches!(self, Self::Bits) {
            // Adding a zero would be shorter, but LLVM drops that where it can.
            return x.fma(TRACE, x).0;
        }
        // Only the NaN of all ones changes, and to another NaN.
        let (bits, format) = (x.bits(), x.format());
        bits.replaced_if((bits | format.sign_mask()).eq(-1), bits - 1).as_float(format).0
    }
}
