//! Turns a graph into C++ statements.
//!
//! NVPTX's float arithmetic uses the intrinsics that name their rounding, which nvcc never fuses or
//! approximates. Integers are unsigned, so that they wrap, and narrow floats are held as their bits.

use crate::{
    export::{compared_magnitude, symbols::Definitions},
    format::Format,
    graph::{Builtin, Graph, Node, Op, Region, Relation, Type},
    targets::constraint,
};
use rustc_hash::FxHashMap;

/// The C++ type that holds a value.
pub fn storage(ty: Type) -> String {
    match ty {
        Type::Int(1) => "bool".into(),
        Type::Float(Format::F32 | Format::F64) => ty.to_string(),
        _ => format!("u{}", ty.bits()),
    }
}

/// A function's definition, but for its qualifiers.
pub fn function(name: &str, graph: &Graph, definitions: &Definitions) -> String {
    let mut body = CudaBody { definitions, text: String::new(), depth: 1, count: 0 };
    let inputs: Vec<_> = graph.inputs.iter().map(|_| body.fresh()).collect();
    let output = body.graph(graph, &inputs).remove(0);
    let parameters: Vec<_> =
        graph.inputs.iter().zip(&inputs).map(|(&ty, name)| format!("{} {name}", storage(ty))).collect();
    format!(
        "{} {name}({}) {{\n{}  return {output};\n}}\n",
        storage(graph.result()),
        parameters.join(", "),
        body.text
    )
}

struct CudaBody<'s> {
    definitions: &'s Definitions,
    text: String,
    depth: usize,
    count: usize,
}

impl CudaBody<'_> {
    fn graph(&mut self, graph: &Graph, inputs: &[String]) -> Vec<String> {
        let (mut values, mut rows) = (Vec::<String>::new(), FxHashMap::default());
        let (later, mut folds) = (graph.labelled(Graph::LATER_CONSTANT), Vec::new());
        for (id, node) in graph.nodes.iter().enumerate() {
            folds.push(match node.op {
                Op::Input(_) | Op::HiddenZero => later == Some(id),
                _ => node.operands.iter().all(|&operand| folds[operand]),
            });
            let value_of = |&operand: &usize| match compared_magnitude(graph, node, operand) {
                Some(x) => format!("magnitude({})", values[x]),
                None => values[operand].clone(),
            };
            let operands: Vec<_> = node.operands.iter().map(value_of).collect();
            let [a, b, c] = [0, 1, 2].map(|index| operands.get(index).map_or("", String::as_str));
            let (ty, source) =
                (node.ty, node.operands.first().map_or(node.ty, |&operand| graph.nodes[operand].ty));
            let (is_float, letter) = (source.format().is_some(), if ty.bits() == 64 { 'd' } else { 'f' });
            let rounded = |name: &str| format!("__{letter}{name}_rn({})", operands.join(", "));
            let compare = |sign: &str| format!("{} {sign} {}", signed(a, source), signed(b, source));
            let value = match &node.op {
                Op::Input(index) => inputs[*index].clone(),
                Op::Constant(bits) => constant(*bits, ty),
                Op::HiddenZero => self.assign(ty, "hidden_zero()".into()),
                Op::Add => self.assign(ty, format!("{a} + {b}")),
                Op::Sub => self.assign(ty, format!("{a} - {b}")),
                // A narrow integer would be promoted to an int, which may not overflow.
                Op::Mul if ty.bits() < 32 => self.assign(ty, format!("u32({a}) * {b}")),
                Op::Mul => self.assign(ty, format!("{a} * {b}")),
                Op::Div => self.assign(ty, format!("quotient({a}, {b})")),
                Op::Sqrt => self.assign(ty, format!("root({a})")),
                Op::Fma if folds[id] => self.assign(ty, format!("folded({a}, {b}, {c})")),
                Op::Fma => self.assign(ty, format!("fused({a}, {b}, {c})")),
                Op::Neg => self.assign(ty, format!("-{a}")),
                Op::And => self.assign(ty, format!("{a} & {b}")),
                Op::Or => self.assign(ty, format!("{a} | {b}")),
                Op::Xor => self.assign(ty, format!("{a} ^ {b}")),
                Op::ShiftLeft => self.assign(ty, format!("{a} << {b}")),
                Op::ShiftRight => self.assign(ty, format!("{a} >> {b}")),
                Op::ShiftRightSigned => self.assign(ty, format!("{} >> {b}", signed(a, ty))),
                Op::Min => self.assign(ty, format!("{} ? {a} : {b}", compare("<"))),
                Op::Max => self.assign(ty, format!("{} ? {a} : {b}", compare(">"))),
                Op::Compare(Relation::Equal) => self.assign(ty, format!("{a} == {b}")),
                Op::Compare(Relation::Less) => self.assign(ty, compare("<")),
                Op::Compare(Relation::LessOrEqual) => self.assign(ty, compare("<=")),
                Op::Compare(Relation::Below) => self.assign(ty, format!("{a} < {b}")),
                Op::Compare(Relation::Unordered) => self.assign(ty, format!("({a} != {a}) | ({b} != {b})")),
                Op::Select => self.assign(ty, format!("{a} ? {b} : {c}")),
                Op::Bitcast if storage(source) == storage(ty) => a.to_owned(),
                Op::Bitcast if is_float => format!("bits({a})"),
                Op::Bitcast => format!("as_{ty}({a})"),
                Op::Convert if is_float && source.bits().min(ty.bits()) == 16 => {
                    self.assign(ty, format!("{source}_to_{ty}({a})"))
                }
                Op::Convert if ty == Type::Int(1) => self.assign(ty, format!("{a} & 1")),
                Op::Convert => self.assign(ty, format!("{}({})", storage(ty), signed(a, source))),
                Op::ZeroExtend => self.assign(ty, a.to_owned()),
                Op::Instruction(instruction) => match instruction.builtin {
                    Some(Builtin::Sum) => self.assign(ty, rounded("add")),
                    Some(Builtin::Difference) => self.assign(ty, rounded("sub")),
                    Some(Builtin::Product { may_flush: true }) => self.assign(ty, rounded("mul")),
                    _ => self.assembly(&instruction.text(ty), node, source, &operands),
                },
                // nvcc reads a table's address from constant memory, which is cheaper than to pin it.
                Op::Lookup(table, column) => {
                    let row = rows.entry((*table, node.operands[0])).or_insert_with(|| {
                        let row = self.fresh();
                        self.line(format!("auto {row} = {}({a});", self.definitions.table(table)));
                        row
                    });
                    format!("as_{ty}({row}.word[{column}])")
                }
                Op::Rare(region) => self.rare(region, &operands),
                Op::Loop(body) => self.repeat(body, &operands),
            };
            values.push(value);
        }
        graph.outputs.iter().map(|&output| values[output].clone()).collect()
    }

    fn rare(&mut self, Region { graph: region, is_outlined, .. }: &Region, operands: &[String]) -> String {
        let [condition, ordinary, inputs @ ..] = operands else { unreachable!() };
        let result = self.assign(region.result(), ordinary.clone());
        self.line(format!("if (__builtin_expect({condition}, 0)) {{"));
        self.depth += 1;
        let value = if !is_outlined {
            self.graph(region, inputs).remove(0)
        } else {
            format!("{}({})", self.definitions.region(region), inputs.join(", "))
        };
        self.line(format!("{result} = {value};"));
        self.close();
        result
    }

    fn repeat(&mut self, body: &Graph, start: &[String]) -> String {
        let copy = |this: &mut Self, values: &[String]| -> Vec<_> {
            body.inputs.iter().zip(values).map(|(&ty, value)| this.assign(ty, value.clone())).collect()
        };
        let (mut state, again) = (copy(self, start), self.fresh());
        self.line(format!("for (bool {again} = true; {again};) {{"));
        self.depth += 1;
        // The copies let every output read the state of this run.
        let current = copy(self, &state);
        for (variable, value) in state.iter().chain([&again]).zip(self.graph(body, &current)) {
            self.line(format!("{variable} = {value};"));
        }
        self.close();
        state.remove(0)
    }

    fn assembly(&mut self, text: &str, node: &Node, source: Type, operands: &[String]) -> String {
        let (result, ty) = (self.fresh(), storage(node.ty));
        let inputs: Vec<_> =
            operands.iter().map(|value| format!("\"{}\"({value})", constraint(source))).collect();
        let (text, output) = (text.replace('$', "%"), constraint(node.ty));
        self.line(format!(
            "{ty} {result}; asm(\"{text}\" : \"={output}\"({result}) : {});",
            inputs.join(", ")
        ));
        result
    }

    fn assign(&mut self, ty: Type, value: String) -> String {
        let name = self.fresh();
        self.line(format!("{} {name} = {value};", storage(ty)));
        name
    }

    fn fresh(&mut self) -> String {
        self.count += 1;
        format!("v{}", self.count)
    }

    fn line(&mut self, line: String) {
        self.text += &format!("{}{line}\n", "  ".repeat(self.depth));
    }

    fn close(&mut self) {
        self.depth -= 1;
        self.line("}".into());
    }
}

/// Floats are given by their bits, as C++11 has no hex floats and a decimal subnormal may be flushed.
fn constant(bits: u64, ty: Type) -> String {
    match (ty, ty.bits()) {
        (Type::Float(Format::F32 | Format::F64), _) => format!("as_{ty}({bits:#x})"),
        (_, 1) => (bits == 1).to_string(),
        (_, 32) => format!("{bits:#x}u"),
        (_, 64) => format!("{bits:#x}ull"),
        _ => format!("{}({bits:#x})", storage(ty)),
    }
}

/// The value as a signed number.
fn signed(value: &str, ty: Type) -> String {
    match ty {
        Type::Float(_) => value.to_owned(),
        Type::Int(1) => format!("-int({value})"),
        Type::Int(bits) => format!("i{bits}({value})"),
    }
}
