//! Turns a graph into ops, on any shape.

mod body;
mod site;
mod symbols;

pub use site::{Dialects, Site};
pub use symbols::{Caller, Symbols};

use super::{
    cursor::Cursor,
    ir::{self, ValueRef},
    shape::{Kind, Shape},
};
use crate::graph::{Graph, Region};
use body::Body;
use melior::ir::{Type, TypeLike, ValueLike};
use std::sync::Arc;

/// What stands in an op's place.
pub enum Substitute {
    /// The graph's own ops.
    Inline(Arc<Graph>),
    /// A call, with these constants after the operands.
    Call(Arc<Region>, Vec<u64>),
}

/// Emits the code for one op.
pub struct Emitter<'c, 'v, 's> {
    pub code: &'s Substitute,
    pub dialects: Dialects,
    /// Whether a tensor gets a `linalg.generic`, where it could take each op whole.
    pub prefers_generic: bool,
    /// Present if the code is a call.
    pub caller: Option<Caller<'c, 'v, 's>>,
}

impl<'c, 'v> Emitter<'c, 'v, '_> {
    /// The code's result, as a value of this type. An operand may be a scalar where the result is not.
    pub fn emit(&mut self, cursor: Cursor<'c, 'v>, operands: &[ValueRef<'c>], ty: Type<'c>) -> ValueRef<'c> {
        let site = Site { cursor, shape: Shape(ty), dialects: self.dialects };
        match site.shape.kind() {
            Kind::Dynamic => self.in_generic(site, operands),
            Kind::Whole if self.prefers_generic && ty.is_tensor() => self.in_generic(site, operands),
            // LLVM takes vectors of one dimension.
            Kind::Vector { .. } if self.dialects != Dialects::Math && site.shape.sizes().len() != 1 => {
                self.by_rows(site, operands)
            }
            _ => self.on_whole(site, operands),
        }
    }

    fn graph(&self) -> &Graph {
        match self.code {
            Substitute::Inline(graph) => graph,
            Substitute::Call(callee, _) => &callee.graph,
        }
    }

    fn on_whole(&mut self, site: Site<'c, 'v>, operands: &[ValueRef<'c>]) -> ValueRef<'c> {
        let graph = self.graph();
        let adapted = |(index, &operand): (usize, &ValueRef<'c>)| {
            graph.reads_input(index).then(|| site.adapt(operand, graph.inputs[index]))
        };
        let mut inputs: Vec<_> = operands.iter().enumerate().map(adapted).collect();
        let mut body = Body { site, caller: self.caller.as_mut() };
        let output = match self.code {
            Substitute::Inline(graph) => body.graph(graph, &inputs)[0],
            Substitute::Call(callee, constants) => {
                let types = &callee.graph.inputs[operands.len()..];
                inputs.extend(constants.iter().zip(types).map(|(&bits, &ty)| Some(site.constant(bits, ty))));
                body.call(callee, &inputs)
            }
        };
        site.restore(output)
    }

    fn by_rows(&mut self, site: Site<'c, 'v>, operands: &[ValueRef<'c>]) -> ValueRef<'c> {
        let Site { cursor, shape, .. } = site;
        let sizes = shape.sizes();
        let mut positions = vec![String::new()];
        for &size in &sizes[..sizes.len().saturating_sub(1)] {
            positions = positions
                .iter()
                .flat_map(|outer| (0..size).map(move |index| format!("{outer}, {index}")))
                .collect();
        }
        let zeros = Site { dialects: Dialects::Math, ..site }.literal(&[0], self.graph().result(), shape.0);
        positions.iter().fold(zeros, |whole, position| {
            let position = format!("array<i64{}>", position.replacen(',', ":", 1));
            let row_of = |&operand: &ValueRef<'c>| match Shape(operand.r#type()) {
                shape if !shape.is_shaped() => operand,
                shape => cursor
                    .op("vector.extract", &[operand])
                    .set("static_position", &position)
                    .value(shape.row()),
            };
            let row = self.emit(cursor, &operands.iter().map(row_of).collect::<Vec<_>>(), shape.row());
            cursor.op("vector.insert", &[row, whole]).set("static_position", &position).value(shape.0)
        })
    }

    fn in_generic(&mut self, site: Site<'c, 'v>, operands: &[ValueRef<'c>]) -> ValueRef<'c> {
        let (Site { cursor, shape, .. }, is_tensor) =
            (site, |operand: &ValueRef| operand.r#type().is_tensor());
        let operands: Vec<_> = operands.iter().map(|&operand| site.with_result_sizes(operand)).collect();
        let (sizes, index) = (shape.sizes(), cursor.vocabulary.ty("index"));
        let tensor = operands.iter().copied().find(is_tensor).expect("an operand has the result's shape");
        let size =
            |dimension| cursor.op("tensor.dim", &[tensor, site.number(dimension, "index")]).value(index);
        let dynamic: Vec<_> = (0..sizes.len()).filter(|&dimension| sizes[dimension] < 0).map(size).collect();
        let all = [&operands[..], &[cursor.op("tensor.empty", &dynamic).value(shape.0)]].concat();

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
            .segments(&[operands.len(), 1])
            .region(&all.iter().map(|operand| Shape(operand.r#type()).element()).collect::<Vec<_>>())
            .finish(&[shape.0]);
        let body = Cursor::inside(generic, cursor.vocabulary);
        let element = self.emit(body, &body.arguments()[..operands.len()], shape.element());
        body.op("linalg.yield", &[element]).finish(&[]);
        ir::result(generic)
    }
}
