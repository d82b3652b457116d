//! Prints the nodes of a graph. Branches and tables occur only in functions of its own, in LLVM's dialect.

use super::{
    site::{Dialects, Site},
    symbols::Caller,
};
use crate::{
    Format,
    graph::{Builtin, Graph, Instruction, Op, Region, Relation, Table, Type},
    mlir::{
        cursor::Cursor,
        ir::ValueRef,
        shape::{Kind, Shape},
        surroundings::OWN_MARK,
    },
    targets::constraint,
};
use melior::ir::ValueLike;
use rustc_hash::FxHashMap;
use std::sync::Arc;

/// How much less often a rare region runs than not, as LLVM has it for `__builtin_expect`.
const ODDS: u32 = 2000;

pub struct Body<'c, 'v, 's, 'b> {
    /// It moves on at each branch.
    pub site: Site<'c, 'v>,
    pub caller: Option<&'b mut Caller<'c, 'v, 's>>,
}

impl<'c, 'v, 's> Body<'c, 'v, 's, '_> {
    /// The graph's outputs. An input that it does not read may be absent.
    pub fn graph(&mut self, graph: &Graph, inputs: &[Option<ValueRef<'c>>]) -> Vec<ValueRef<'c>> {
        let (mut values, mut rows) = (Vec::new(), FxHashMap::default());
        for node in &graph.nodes {
            let operands: Vec<_> = node.operands.iter().map(|&operand| values[operand]).collect();
            let source = node.operands.first().map_or(node.ty, |&operand| graph.nodes[operand].ty);
            let (site, ty, is_float) = (self.site, self.site.ty(node.ty), source.format().is_some());
            let plain = |names| site.op(names, &operands).value(ty);
            let either = |float, integer| plain(if is_float { float } else { integer });
            let math = |name| site.cursor.op(name, &operands).set(OWN_MARK, "unit").value(ty);
            values.push(match &node.op {
                Op::Input(index) => inputs[*index].expect("the graph reads it"),
                Op::Constant(bits) => site.constant(*bits, node.ty),
                Op::Add => either(["arith.addf", "llvm.fadd"], ["arith.addi", "llvm.add"]),
                Op::Sub => either(["arith.subf", "llvm.fsub"], ["arith.subi", "llvm.sub"]),
                Op::Mul => either(["arith.mulf", "llvm.fmul"], ["arith.muli", "llvm.mul"]),
                Op::Div => plain(["arith.divf", "llvm.fdiv"]),
                Op::Sqrt if site.dialects == Dialects::Math => math("math.sqrt"),
                // NVVM's lowering rejects llvm.intr.sqrt.
                Op::Sqrt => site.call("llvm.sqrt", &operands).set("truepow.skip", "unit").value(ty),
                Op::Fma if site.dialects == Dialects::Math => math("math.fma"),
                Op::Fma => plain(["llvm.intr.fma"; 2]),
                Op::Neg => plain(["arith.negf", "llvm.fneg"]),
                Op::And => plain(["arith.andi", "llvm.and"]),
                Op::Or => plain(["arith.ori", "llvm.or"]),
                Op::Xor => plain(["arith.xori", "llvm.xor"]),
                Op::ShiftLeft => plain(["arith.shli", "llvm.shl"]),
                Op::ShiftRight => plain(["arith.shrui", "llvm.lshr"]),
                Op::ShiftRightSigned => plain(["arith.shrsi", "llvm.ashr"]),
                Op::Min => plain(["arith.minsi", "llvm.intr.smin"]),
                Op::Max => plain(["arith.maxsi", "llvm.intr.smax"]),
                Op::Compare(relation) => {
                    let names =
                        if is_float { ["arith.cmpf", "llvm.fcmp"] } else { ["arith.cmpi", "llvm.icmp"] };
                    site.op(names, &operands).set("predicate", predicate(*relation, is_float)).value(ty)
                }
                Op::Select => plain(["arith.select", "llvm.select"]),
                Op::Bitcast => site.bitcast(operands[0], ty),
                Op::Convert if !is_float && node.ty.format().is_some() => {
                    plain(["arith.sitofp", "llvm.sitofp"])
                }
                Op::Convert if node.ty.bits() > source.bits() => {
                    either(["arith.extf", "llvm.fpext"], ["arith.extsi", "llvm.sext"])
                }
                Op::Convert => either(["arith.truncf", "llvm.fptrunc"], ["arith.trunci", "llvm.trunc"]),
                Op::ZeroExtend => site.resize(operands[0], source.bits(), node.ty.bits()),
                Op::HiddenZero => hidden_zero(site),
                Op::Instruction(instruction) => by_lanes(site, instruction, [source, node.ty], &operands),
                Op::Lookup(table, column) => {
                    let rows: &Vec<_> = rows
                        .entry((*table, node.operands[0]))
                        .or_insert_with(|| self.rows(table, operands[0], operands.get(1).copied()));
                    site.column(rows, *column, table.columns, ty)
                }
                Op::Rare(region) => self.rare(region, &operands),
                Op::Loop(body) => self.repeat(body, &operands),
            });
        }
        graph.outputs.iter().map(|&output| values[output]).collect()
    }

    /// Calls the function for a region, which is made if it is new.
    pub fn call(&mut self, region: &Arc<Region>, inputs: &[Option<ValueRef<'c>>]) -> ValueRef<'c> {
        let (site, graph) = (self.site, &region.graph);
        let inner = Site { dialects: Dialects::Llvm, ..site };
        let pass = |site: Site<'c, 'v>, value, ty: Type| {
            let held = site.bitcast(value, inner.ty(ty));
            site.resize(held, ty.bits(), passed_bits(ty))
        };
        let take = |site: Site<'c, 'v>, value, ty: Type| {
            site.bitcast(site.resize(value, passed_bits(ty), ty.bits()), site.ty(ty))
        };
        let given = || inputs.iter().zip(&graph.inputs);
        let arguments: Vec<_> = given().filter_map(|(&input, &ty)| Some(pass(site, input?, ty))).collect();
        let parameters: Vec<_> = arguments.iter().map(ValueLike::r#type).collect();
        let result = match graph.result() {
            ty if passed_bits(ty) == ty.bits() => inner.ty(ty),
            ty => inner.ty(Type::Int(passed_bits(ty))),
        };
        let (name, entry) = self.caller().function(region, site.shape, &parameters, result);
        if let Some(cursor) = entry {
            let (start, mut arguments) = (Site { cursor, ..inner }, cursor.arguments().into_iter());
            let receive =
                |(input, &ty): (&Option<_>, _)| input.and_then(|_| Some(take(start, arguments.next()?, ty)));
            let inputs: Vec<_> = given().map(receive).collect();
            self.site = start;
            let output = self.graph(graph, &inputs)[0];
            let end = std::mem::replace(&mut self.site, site);
            end.cursor.op("llvm.return", &[pass(end, output, graph.result())]).finish(&[]);
        }
        let call =
            site.cursor.op("llvm.call", &arguments).with("callee", name).without_bundles(arguments.len());
        take(site, call.value(result), graph.result())
    }

    fn caller(&mut self) -> &mut Caller<'c, 'v, 's> {
        self.caller.as_mut().expect("the form has functions and tables")
    }

    /// One load for each lane's row.
    fn rows(
        &mut self,
        table: &'static Table,
        index: ValueRef<'c>,
        pin: Option<ValueRef<'c>>,
    ) -> Vec<ValueRef<'c>> {
        let (site, cursor) = (self.site, self.site.cursor);
        let (global, pointer) = self.caller().table(table);
        let row = format!("vector<{}x{}>", table.columns, table.format);
        let offset = |base, index| {
            let step = cursor.op("llvm.getelementptr", &[base, index]).set("elem_type", &row);
            step.set("rawConstantIndices", format!("array<i32: {}>", i32::MIN)).value(pointer)
        };
        let start = cursor.op("llvm.mlir.addressof", &[]).with("global_name", global).value(pointer);
        let start = pin.map_or(start, |zero| offset(start, zero));
        let load = |index| {
            cursor
                .op("llvm.load", &[offset(start, index)])
                .set("invariant", "unit")
                .value(cursor.vocabulary.ty(&row))
        };
        site.split(index).into_iter().map(load).collect()
    }

    fn rare(&mut self, region: &Arc<Region>, operands: &[ValueRef<'c>]) -> ValueRef<'c> {
        let [condition, ordinary, inputs @ ..] = operands else { unreachable!() };
        let (before, ty, any) = (self.site.cursor, ordinary.r#type(), self.any(*condition));
        let (after, taken) = (before.next_block(&[ty]), before.next_block(&[]));
        let branch =
            before.op("llvm.cond_br", &[any, *ordinary]).segments(&[1, 0, 1]).successors(&[taken, after]);
        branch.set("branch_weights", format!("array<i32: 1, {ODDS}>")).finish(&[]);

        self.site.cursor = taken;
        let inputs: Vec<_> = inputs.iter().copied().map(Some).collect();
        let mut value = if region.is_outlined {
            self.call(region, &inputs)
        } else {
            self.graph(&region.graph, &inputs)[0]
        };
        if self.site.shape.is_shaped() && !region.is_complete {
            value = self.site.cursor.op("llvm.select", &[*condition, value, *ordinary]).value(ty);
        }
        self.jump(after, &[value])[0]
    }

    fn repeat(&mut self, body: &Graph, start: &[ValueRef<'c>]) -> ValueRef<'c> {
        let types: Vec<_> = start.iter().map(ValueLike::r#type).collect();
        let (after, head) = (self.site.cursor.next_block(&[]), self.site.cursor.next_block(&types));
        let inputs: Vec<_> = self.jump(head, start).into_iter().map(Some).collect();
        let mut state = self.graph(body, &inputs);
        let again = self.any(state.pop().expect("a condition"));
        let branch = self.site.cursor.op("llvm.cond_br", &[&[again], &state[..]].concat());
        branch.segments(&[1, state.len(), 0]).successors(&[head, after]).finish(&[]);
        self.site.cursor = after;
        state[0]
    }

    /// Goes on in another block, and gives its arguments.
    fn jump(&mut self, target: Cursor<'c, 'v>, values: &[ValueRef<'c>]) -> Vec<ValueRef<'c>> {
        self.site.cursor.op("llvm.br", values).successors(&[target]).finish(&[]);
        self.site.cursor = target;
        target.arguments()
    }

    /// Whether a condition holds in any lane.
    fn any(&mut self, condition: ValueRef<'c>) -> ValueRef<'c> {
        let (site, flag) = (self.site, Shape(condition.r#type()).element());
        match site.shape.kind() {
            // A GPU keeps each lane in a predicate of its own, and LLVM would pack them to reduce them.
            Kind::Vector { is_scalable, .. } if is_scalable || !self.caller().is_gpu => {
                site.cursor.op("llvm.intr.vector.reduce.or", &[condition]).value(flag)
            }
            _ => {
                let either = |a, b| site.cursor.op("llvm.or", &[a, b]).value(flag);
                site.split(condition).into_iter().reduce(either).expect("a lane")
            }
        }
    }
}

/// The width at which a value is passed. For NVPTX, LLVM stores a vector of odd widths past its parameter's end.
fn passed_bits(ty: Type) -> u32 {
    8 * ty.bytes() as u32
}

/// A block's index is below the grid's size.
fn hidden_zero<'c>(site: Site<'c, '_>) -> ValueRef<'c> {
    let (cursor, ty) = (site.cursor, site.cursor.vocabulary.ty("i32"));
    let grid =
        ["nctaid", "ctaid"].map(|name| site.intrinsic(&format!("llvm.nvvm.read.ptx.sreg.{name}.x"), &[], ty));
    cursor.op("llvm.lshr", &[cursor.op("llvm.sub", &grid).value(ty), site.number(31, "i32")]).value(ty)
}

/// An instruction, a lane at a time.
fn by_lanes<'c>(
    site: Site<'c, '_>,
    instruction: &Instruction,
    [source, result]: [Type; 2],
    operands: &[ValueRef<'c>],
) -> ValueRef<'c> {
    let (cursor, scalar) = (site.cursor, site.cursor.vocabulary.ty(result));
    if site.shape.is_shaped() && instruction.builtin == Some(Builtin::NarrowingToBf16) {
        // LLVM narrows two lanes with one instruction, and that one never flushes.
        let half = site.shape.of(cursor.vocabulary.ty(Format::BF16));
        let narrowed =
            site.op(["arith.truncf", "llvm.fptrunc"], operands).set("truepow.skip", "unit").value(half);
        return site.resize(site.bitcast(narrowed, site.ty(Type::Int(16))), 16, result.bits());
    }
    // MLIR cannot say that inline assembly is pure, so a stock pipeline moves no load across it. These have intrinsics.
    let letter = if result.bits() == 64 { 'd' } else { 'f' };
    let intrinsic =
        |name, operands: &[_]| site.intrinsic(&format!("llvm.nvvm.{name}.rn.{letter}"), operands, scalar);
    let one = |operands: &[ValueRef<'c>]| match instruction.builtin {
        Some(Builtin::Sum) => intrinsic("add", operands),
        Some(Builtin::Difference) => {
            intrinsic("add", &[operands[0], cursor.op("llvm.fneg", &operands[1..]).value(scalar)])
        }
        Some(Builtin::Product { .. }) => intrinsic("mul", operands),
        _ => {
            let inputs = format!(",{}", constraint(source)).repeat(operands.len());
            cursor
                .op("llvm.inline_asm", operands)
                .set("asm_string", format!("\"{}{}\"", instruction.text(result), Instruction::MARK))
                .set("constraints", format!("\"={}{inputs}\"", constraint(result)))
                .value(scalar)
        }
    };
    let lanes: Vec<_> = operands.iter().map(|&operand| site.split(operand)).collect();
    let lane = |index: usize| one(&lanes.iter().map(|lanes| lanes[index]).collect::<Vec<_>>());
    site.join(&(0..lanes[0].len()).map(lane).collect::<Vec<_>>(), site.ty(result))
}

/// Its number, which is the same in arith and in LLVM.
fn predicate(relation: Relation, is_float: bool) -> u8 {
    match (relation, is_float) {
        (Relation::Equal, true) => 1,
        (Relation::Less, true) => 4,
        (Relation::LessOrEqual, true) => 5,
        (Relation::Unordered, _) => 14,
        (Relation::Equal, false) => 0,
        (Relation::Less, false) => 2,
        (Relation::LessOrEqual, false) => 3,
        (Relation::Below, _) => 6,
    }
}
