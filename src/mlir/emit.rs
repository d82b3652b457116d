//! Turns a graph into ops, on any shape.

use super::{
    constants,
    ir::{self, Cursor, Value},
    placement::Placement,
    shape::{Kind, Shape},
    site::Site,
    symbols::Symbols,
};
use crate::graph::{Graph, Op, Region, Relation, Table, Target};
use melior::ir::{Type, TypeLike, ValueLike};
use rustc_hash::FxHashMap;
use std::sync::Arc;

/// Emits one sequence.
pub struct Emitter<'c, 'v, 's> {
    pub placement: Placement<'c>,
    /// Present unless the form is general.
    pub symbols: Option<&'s mut Symbols<'c, 'v>>,
    /// The whole sequence, if it is to be called and not repeated.
    pub callee: Option<Arc<Region>>,
}

impl<'c, 'v> Emitter<'c, 'v, '_> {
    /// The graph's output, as a value of this type. An operand may be a scalar where the result is not.
    pub fn emit(
        &mut self,
        cursor: Cursor<'c, 'v>,
        graph: &Graph,
        operands: &[Value<'c>],
        ty: Type<'c>,
    ) -> Value<'c> {
        let shape = Shape(ty);
        match shape.kind() {
            Kind::Dynamic => self.in_generic(cursor, graph, operands, ty),
            Kind::Vector { .. } if shape.sizes().len() != 1 => self.by_rows(cursor, graph, operands, ty),
            _ => {
                let site = Site { cursor, shape, is_outlined: false };
                let inputs: Vec<_> = operands
                    .iter()
                    .zip(&graph.inputs)
                    .map(|(&operand, &ty)| site.adapt(operand, ty))
                    .collect();
                let output = match self.callee.clone() {
                    Some(callee) => self.call(site, &callee, &inputs),
                    None => self.graph(site, graph, &inputs)[0],
                };
                if output.r#type() == ty {
                    output
                } else {
                    cursor.op("arith.index_cast", &[output]).value(ty)
                }
            }
        }
    }

    fn by_rows(
        &mut self,
        cursor: Cursor<'c, 'v>,
        graph: &Graph,
        operands: &[Value<'c>],
        ty: Type<'c>,
    ) -> Value<'c> {
        let sizes = Shape(ty).sizes();
        let mut positions = vec![String::new()];
        for &size in &sizes[..sizes.len().saturating_sub(1)] {
            positions = positions
                .iter()
                .flat_map(|outer| (0..size).map(move |index| format!("{outer}, {index}")))
                .collect();
        }
        positions.iter().fold(constants::emit(cursor, &[0], graph.result(), ty), |whole, position| {
            let position = format!("array<i64{}>", position.replacen(',', ":", 1));
            let row_of = |&operand: &Value<'c>| match Shape(operand.r#type()) {
                shape if !shape.is_shaped() => operand,
                shape => cursor
                    .op("vector.extract", &[operand])
                    .set("static_position", &position)
                    .value(shape.row(cursor.vocabulary)),
            };
            let rows: Vec<_> = operands.iter().map(row_of).collect();
            let row = self.emit(cursor, graph, &rows, Shape(ty).row(cursor.vocabulary));
            cursor.op("vector.insert", &[row, whole]).set("static_position", &position).value(ty)
        })
    }

    fn in_generic(
        &mut self,
        cursor: Cursor<'c, 'v>,
        graph: &Graph,
        operands: &[Value<'c>],
        ty: Type<'c>,
    ) -> Value<'c> {
        let (shape, is_tensor) = (Shape(ty), |operand: &Value| operand.r#type().is_tensor());
        let (sizes, index) = (shape.sizes(), cursor.vocabulary.ty("index"));
        let tensor = operands.iter().copied().find(is_tensor).expect("an operand has the result's shape");
        let size =
            |dimension| cursor.op("tensor.dim", &[tensor, cursor.number(dimension, "index")]).value(index);
        let dynamic: Vec<_> = (0..sizes.len()).filter(|&dimension| sizes[dimension] < 0).map(size).collect();
        let all = [operands, &[cursor.op("tensor.empty", &dynamic).value(ty)]].concat();

        let loops = (0..sizes.len()).map(|dimension| format!("d{dimension}")).collect::<Vec<_>>().join(", ");
        let map =
            |operand| format!("affine_map<({loops}) -> ({})>", if is_tensor(operand) { &loops } else { "" });
        let generic = cursor
            .op("linalg.generic", &all)
            .set("indexing_maps", format!("[{}]", all.iter().map(map).collect::<Vec<_>>().join(", ")))
            .set(
                "iterator_types",
                format!("[{}]", vec!["#linalg.iterator_type<parallel>"; sizes.len()].join(", ")),
            )
            .set("operandSegmentSizes", format!("array<i32: {}, 1>", operands.len()))
            .region(&all.iter().map(|operand| Shape(operand.r#type()).element()).collect::<Vec<_>>())
            .finish(&[ty]);
        let body = Cursor::inside(generic, 0, cursor.vocabulary);
        let element = self.emit(body, graph, &body.arguments()[..operands.len()], shape.element());
        body.op("linalg.yield", &[element]).finish(&[]);
        ir::result(generic)
    }

    fn graph(&mut self, site: Site<'c, 'v>, graph: &Graph, inputs: &[Value<'c>]) -> Vec<Value<'c>> {
        let (mut values, mut rows) = (Vec::new(), FxHashMap::default());
        // Lanes share their constants already.
        let pins = self.placement.target != Target::Portable && !site.shape.is_shaped() && !site.is_outlined;
        let pinned = if pins { graph.constants_to_pin() } else { Vec::new() };
        for (id, node) in graph.nodes.iter().enumerate() {
            let operands: Vec<_> = node.operands.iter().map(|&operand| values[operand]).collect();
            let source = node.operands.first().map_or(node.ty, |&operand| graph.nodes[operand].ty);
            let (cursor, ty, is_float) = (site.cursor, site.ty(node.ty), source.format().is_some());
            let plain = |name: &str| cursor.op(name, &operands).value(ty);
            let either = |float: &str, integer: &str| plain(if is_float { float } else { integer });
            values.push(match &node.op {
                Op::Input(index) => inputs[*index],
                Op::Constant(bits) if pinned.contains(&id) => site.pinned(*bits),
                Op::Constant(bits) => constants::emit(cursor, &[*bits], node.ty, ty),
                Op::Add => either("arith.addf", "arith.addi"),
                Op::Sub => either("arith.subf", "arith.subi"),
                Op::Mul => either("arith.mulf", "arith.muli"),
                Op::Div => plain("arith.divf"),
                // NVVM's lowering rejects llvm.intr.sqrt.
                Op::Sqrt if self.placement.uses_llvm => site.intrinsic("llvm.sqrt", &operands, ty),
                Op::Sqrt => plain("math.sqrt"),
                Op::Fma => plain(if self.placement.uses_llvm { "llvm.intr.fma" } else { "math.fma" }),
                Op::Neg => plain("arith.negf"),
                Op::And => plain("arith.andi"),
                Op::Or => plain("arith.ori"),
                Op::Xor => plain("arith.xori"),
                Op::ShiftLeft => plain("arith.shli"),
                Op::ShiftRight => plain("arith.shrui"),
                Op::ShiftRightSigned => plain("arith.shrsi"),
                Op::Min => plain("arith.minsi"),
                Op::Max => plain("arith.maxsi"),
                Op::Compare(relation) => {
                    let name = if is_float { "arith.cmpf" } else { "arith.cmpi" };
                    cursor.op(name, &operands).set("predicate", predicate(*relation, is_float)).value(ty)
                }
                Op::Select => plain("arith.select"),
                Op::Bitcast => plain("arith.bitcast"),
                Op::Convert if !is_float && node.ty.format().is_some() => plain("arith.sitofp"),
                Op::Convert if node.ty.bits() > source.bits() => either("arith.extf", "arith.extsi"),
                Op::Convert => either("arith.truncf", "arith.trunci"),
                Op::ZeroExtend => plain("arith.extui"),
                Op::Ptx(instruction) => site.ptx(*instruction, source, node, &operands),
                Op::Lookup(table, column) => {
                    let rows: &Vec<_> = rows
                        .entry((*table, node.operands[0]))
                        .or_insert_with(|| self.rows(site, table, operands[0]));
                    site.join(&rows.iter().map(|&row| site.element(row, *column)).collect::<Vec<_>>(), ty)
                }
                Op::Rare(region) => self.rare(site, region, &operands),
                Op::Loop(body) => self.repeat(site, body, &operands),
            });
        }
        graph.outputs.iter().map(|&output| values[output]).collect()
    }

    /// One load for each lane's row.
    fn rows(&mut self, site: Site<'c, 'v>, table: &'static Table, index: Value<'c>) -> Vec<Value<'c>> {
        let (cursor, address_space) = (site.cursor, u32::from(self.placement.is_gpu));
        let global = self.symbols.as_mut().expect("the form has tables").table(table, address_space);
        let (pointer, row) = (
            cursor.vocabulary.ty(format!("!llvm.ptr<{address_space}>")),
            format!("vector<{}x{}>", table.columns, table.format),
        );
        let offset = |base, index| {
            let step = cursor.op("llvm.getelementptr", &[base, index]).set("elem_type", &row);
            step.set("rawConstantIndices", format!("array<i32: {}>", i32::MIN)).value(pointer)
        };
        let mut start = cursor.op("llvm.mlir.addressof", &[]).with("global_name", global).value(pointer);
        if self.placement.target != Target::Portable {
            start = offset(start, site.hidden_zero());
        }
        let load = |index| {
            cursor
                .op("llvm.load", &[offset(start, index)])
                .set("invariant", "unit")
                .value(cursor.vocabulary.ty(&row))
        };
        site.split(index).into_iter().map(load).collect()
    }

    fn rare(&mut self, site: Site<'c, 'v>, region: &Arc<Region>, operands: &[Value<'c>]) -> Value<'c> {
        let [condition, ordinary, inputs @ ..] = operands else { unreachable!() };
        let (cursor, ty, any) = (site.cursor, ordinary.r#type(), site.any(*condition, self.placement));
        let seldom = cursor.op("llvm.intr.expect", &[any, cursor.number(0, "i1")]).value(any.r#type());
        let branch = cursor.op("scf.if", &[seldom]).region(&[]).region(&[]).finish(&[ty]);
        let [taken, skipped] = [0, 1].map(|region| Cursor::inside(branch, region, cursor.vocabulary));
        let inner = Site { cursor: taken, ..site };
        let mut value = if site.is_outlined {
            self.graph(inner, &region.graph, inputs)[0]
        } else {
            self.call(inner, region, inputs)
        };
        if site.shape.is_shaped() {
            value = taken.op("arith.select", &[*condition, value, *ordinary]).value(ty);
        }
        taken.op("scf.yield", &[value]).finish(&[]);
        skipped.op("scf.yield", &[*ordinary]).finish(&[]);
        ir::result(branch)
    }

    fn call(&mut self, site: Site<'c, 'v>, region: &Arc<Region>, inputs: &[Value<'c>]) -> Value<'c> {
        let (parameters, ty): (Vec<_>, _) =
            (inputs.iter().map(ValueLike::r#type).collect(), site.ty(region.graph.result()));
        let (helper, body) =
            self.symbols.as_mut().expect("the form has helpers").helper(region, &parameters, ty);
        if let Some(body) = body {
            let output = self.graph(
                Site { cursor: body, is_outlined: true, ..site },
                &region.graph,
                &body.arguments(),
            );
            body.op("llvm.return", &output).finish(&[]);
        }
        site.cursor.op("llvm.call", inputs).with("callee", helper).without_bundles(inputs.len()).value(ty)
    }

    fn repeat(&mut self, site: Site<'c, 'v>, body: &Graph, start: &[Value<'c>]) -> Value<'c> {
        let types: Vec<_> = start.iter().map(ValueLike::r#type).collect();
        let op = site.cursor.op("scf.while", start).region(&types).region(&types).finish(&types);
        let [step, back] =
            [0, 1].map(|region| Site { cursor: Cursor::inside(op, region, site.cursor.vocabulary), ..site });
        let mut state = self.graph(step, body, &step.cursor.arguments());
        let again = step.any(state.pop().expect("a condition"), self.placement);
        step.cursor.op("scf.condition", &[&[again], &state[..]].concat()).finish(&[]);
        back.cursor.op("scf.yield", &back.cursor.arguments()).finish(&[]);
        ir::result(op)
    }
}

/// Its number in `arith.cmpf` or `arith.cmpi`.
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
