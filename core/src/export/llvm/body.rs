//! Turns a graph into LLVM IR. For NVPTX, LLVM 7, which is libNVVM's, reads it as well as the newest.

use super::Spelling;
use crate::{
    export::{compared_magnitude, symbols::Definitions},
    format::Format,
    graph::{Graph, Instruction, Op, Region, Relation, Table, Type},
    policy::Lanes,
    targets::constraint,
};
use rustc_hash::FxHashMap;

/// The LLVM type that holds a value. Narrow floats are held as their bits.
pub fn storage(ty: Type) -> String {
    match ty {
        Type::Float(Format::F32) => "float".into(),
        Type::Float(Format::F64) => "double".into(),
        _ => format!("i{}", ty.bits()),
    }
}

/// The vector of integers that holds a row.
pub fn row_type(table: &Table) -> String {
    format!("<{} x i{}>", table.columns, table.format.bits())
}

/// A constant, without its type.
pub fn constant(bits: u64, ty: Type) -> String {
    match ty {
        // LLVM spells a float as the double of its value.
        Type::Float(Format::F32) => format!("{:#018X}", f64::from(f32::from_bits(bits as u32)).to_bits()),
        Type::Float(Format::F64) => format!("{bits:#018X}"),
        Type::Int(1) => (bits == 1).to_string(),
        _ => ty.signed(bits).to_string(),
    }
}

/// An internal function's definition.
pub fn function(
    name: &str,
    graph: &Graph,
    definitions: &Definitions,
    spelling: Spelling,
    inlining: &str,
) -> String {
    let mut body = LlvmBody { definitions, spelling, text: String::new(), block: "entry".into(), count: 0 };
    let inputs: Vec<_> = graph.inputs.iter().map(|_| format!("%{}", body.fresh())).collect();
    let (output, result) = (body.graph(graph, &inputs).remove(0), body.ty(graph.result()));
    format!(
        "define internal {result} @{name}({}) {inlining} #0 {{\nentry:\n{}  ret {result} {output}\n}}\n",
        body.typed(&graph.inputs, &inputs),
        body.text
    )
}

struct LlvmBody<'s> {
    definitions: &'s Definitions,
    spelling: Spelling,
    text: String,
    /// The label of the block that is being written.
    block: String,
    count: usize,
}

impl LlvmBody<'_> {
    fn graph(&mut self, graph: &Graph, inputs: &[String]) -> Vec<String> {
        let (mut values, mut rows) = (Vec::<String>::new(), FxHashMap::default());
        let is_nvptx = self.spelling.is_nvptx;
        for node in &graph.nodes {
            let value_of =
                |&operand: &usize| match compared_magnitude(graph, node, operand).filter(|_| is_nvptx) {
                    Some(x) => {
                        let ty = graph.nodes[x].ty;
                        let operand = self.typed(&[ty], &values[x..=x]);
                        self.assign(assembly(&format!("abs.{ty} $0, $1;"), ty, &[ty], &operand))
                    }
                    None => values[operand].clone(),
                };
            let operands: Vec<_> = node.operands.iter().map(value_of).collect();
            let types: Vec<_> = node.operands.iter().map(|&operand| graph.nodes[operand].ty).collect();
            let [a, b] = [0, 1].map(|index| operands.get(index).map_or("", String::as_str));
            let (ty, source) = (node.ty, types.first().copied().unwrap_or(node.ty));
            let (is_float, from, to, all) =
                (source.format().is_some(), self.ty(source), self.ty(ty), self.typed(&types, &operands));

            let binary = |name: &str| format!("{name} {from} {a}, {b}");
            let arithmetic = |name: &str| binary(&format!("{}{name}", if is_float { "f" } else { "" }));
            let cast = |name: &str| format!("{name} {from} {a} to {to}");
            let assembly = |text: &str| assembly(text, ty, &types, &all);
            let instruction = match &node.op {
                Op::Input(index) => {
                    values.push(inputs[*index].clone());
                    continue;
                }
                Op::HiddenZero => "call i32 @hidden_zero()".into(),
                Op::Constant(bits) => {
                    values.push(self.splat(*bits, ty));
                    continue;
                }
                Op::Add => arithmetic("add"),
                Op::Sub => arithmetic("sub"),
                Op::Mul => arithmetic("mul"),
                Op::Div if is_nvptx => assembly(&format!("div.rn.{ty} $0, $1, $2;")),
                Op::Div => arithmetic("div"),
                Op::Sqrt if is_nvptx => assembly(&format!("sqrt.rn.{ty} $0, $1;")),
                Op::Sqrt => format!("call {to} @llvm.sqrt.{ty}({all})"),
                Op::Fma => format!("call {to} @llvm.fma.{ty}({all})"),
                // LLVM 7 has no fneg.
                Op::Neg if is_nvptx => format!("fsub {to} -0.0, {a}"),
                Op::Neg => format!("fneg {all}"),
                Op::And => binary("and"),
                Op::Or => binary("or"),
                Op::Xor => binary("xor"),
                Op::ShiftLeft => binary("shl"),
                Op::ShiftRight => binary("lshr"),
                Op::ShiftRightSigned => binary("ashr"),
                Op::Min | Op::Max => {
                    let is_first =
                        self.assign(binary(if node.op == Op::Min { "icmp slt" } else { "icmp sgt" }));
                    format!("select {} {is_first}, {all}", self.ty(Type::Int(1)))
                }
                Op::Compare(relation) => binary(comparison(*relation, is_float)),
                Op::Select => format!("select {all}"),
                Op::Bitcast => cast("bitcast"),
                // In PTX it needs no 16-bit type in the language.
                Op::Convert if is_float && is_nvptx && source.bits().min(ty.bits()) == 16 => {
                    let rounding = if ty.bits() < source.bits() { ".rn" } else { "" };
                    assembly(&format!("cvt{rounding}.{ty}.{source} $0, $1;"))
                }
                Op::Convert if is_float => self.convert(a, source, ty),
                Op::Convert if ty.format().is_some() => cast("sitofp"),
                Op::Convert => cast(if ty.bits() > source.bits() { "sext" } else { "trunc" }),
                Op::ZeroExtend => cast("zext"),
                Op::Instruction(instruction) => assembly(&(instruction.text(ty) + Instruction::MARK)),
                Op::Lookup(table, column) => {
                    let row = rows.entry((*table, node.operands[0])).or_insert_with(|| match is_nvptx {
                        true => {
                            let (index, offset) = narrow_index(graph, node.operands[0]);
                            self.pinned_row(table, &values[index], offset, b)
                        }
                        false => self.row(table, &format!("@{}", self.definitions.table(table)), a),
                    });
                    let word = self.assign(format!("extractelement {} {row}, i32 {column}", row_type(table)));
                    format!("bitcast i{} {word} to {to}", ty.bits())
                }
                Op::Rare(region) => self.rare(region, &operands),
                Op::Loop(body) => self.repeat(body, &operands),
            };
            values.push(self.assign(instruction));
        }
        graph.outputs.iter().map(|&output| values[output].clone()).collect()
    }

    fn ty(&self, ty: Type) -> String {
        self.in_lanes(&storage(ty))
    }

    fn in_lanes(&self, scalar: &str) -> String {
        match self.spelling.lanes {
            Lanes::Fixed(1) | Lanes::Array => scalar.into(),
            Lanes::Fixed(count) => format!("<{count} x {scalar}>"),
            Lanes::Scalable(count) => format!("<vscale x {count} x {scalar}>"),
        }
    }

    fn splat(&self, bits: u64, ty: Type) -> String {
        let value = constant(bits, ty);
        if self.ty(ty) == storage(ty) { value } else { format!("splat ({} {value})", storage(ty)) }
    }

    fn typed(&self, types: &[Type], values: &[String]) -> String {
        let each = types.iter().zip(values).map(|(&ty, value)| format!("{} {value}", self.ty(ty)));
        each.collect::<Vec<_>>().join(", ")
    }

    /// Gives the last instruction of a conversion between floats.
    fn convert(&mut self, value: &str, from: Type, to: Type) -> String {
        let (source, result, half) = (self.ty(from), self.ty(to), self.in_lanes("half"));
        match (from.bits(), to.bits()) {
            (16, _) => format!(
                "fpext {half} {} to {result}",
                self.assign(format!("bitcast {source} {value} to {half}"))
            ),
            (_, 16) => format!(
                "bitcast {half} {} to {result}",
                self.assign(format!("fptrunc {source} {value} to {half}"))
            ),
            (32, _) => format!("fpext {source} {value} to {result}"),
            _ => format!("fptrunc {source} {value} to {result}"),
        }
    }

    fn row(&mut self, table: &Table, start: &str, index: &str) -> String {
        let (row, space) = (row_type(table), u8::from(self.spelling.is_gpu));
        let (pointer, size) = (format!("{row} addrspace({space})*"), row_bytes(table));
        let address = self.assign(format!("getelementptr {row}, {pointer} {start}, i64 {index}"));
        self.assign(format!("load {row}, {pointer} {address}, align {size}, !invariant.load !{{}}"))
    }

    /// The row at an i32 index plus an offset. ptxas makes one instruction of this product and sum, but two of the
    /// `mad.wide` that newer LLVMs would join them into.
    fn pinned_row(&mut self, table: &Table, index: &str, offset: i64, zero: &str) -> String {
        let (row, name) = (row_type(table), self.definitions.table(table));
        let array = format!("[{} x {row}]", table.entries.len() / table.columns);
        let start = self.assign(format!(
            "call i64 @pinned(i64 ptrtoint ({array} addrspace(1)* @{name} to i64), i32 {zero})"
        ));
        let product = format!("mul.wide.u32 $0, $1, {};", row_bytes(table));
        let bytes = self.assign(assembly(&product, Type::Int(64), &[Type::Int(32)], &format!("i32 {index}")));
        let address = self.assign(format!("add i64 {start}, {bytes}"));
        let address = self.assign(format!("inttoptr i64 {address} to {row} addrspace(1)*"));
        self.row(table, &address, &offset.to_string())
    }

    /// Writes the branch, and gives the instruction that joins its two sides.
    fn rare(&mut self, Region { graph: region, is_outlined, .. }: &Region, operands: &[String]) -> String {
        let [condition, ordinary, inputs @ ..] = operands else { unreachable!() };
        let (ty, before, taken, after) =
            (storage(region.result()), self.block.clone(), self.fresh(), self.fresh());
        let seldom = "!prof !{!\"branch_weights\", i32 1, i32 2000}";
        self.branch(format!("i1 {condition}, label %{taken}, label %{after}, {seldom}"), &taken);
        let value = if !is_outlined {
            self.graph(region, inputs).remove(0)
        } else {
            self.assign(format!(
                "call {ty} @{}({})",
                self.definitions.region(region),
                self.typed(&region.inputs, inputs)
            ))
        };
        let last = self.branch(format!("label %{after}"), &after);
        format!("phi {ty} [{ordinary}, %{before}], [{value}, %{last}]")
    }

    /// Writes the loop, and gives the instruction that takes its result out.
    fn repeat(&mut self, body: &Graph, start: &[String]) -> String {
        let (head, after) = (self.fresh(), self.fresh());
        let before = self.branch(format!("label %{head}"), &head);
        let (top, state): (_, Vec<_>) =
            (self.text.len(), start.iter().map(|_| format!("%{}", self.fresh())).collect());
        let next = self.graph(body, &state);
        let last = self.branch(format!("i1 {}, label %{head}, label %{after}", next[start.len()]), &after);
        for (index, &ty) in body.inputs.iter().enumerate() {
            let incoming = format!("[{}, %{before}], [{}, %{last}]", start[index], next[index]);
            self.text.insert_str(top, &format!("  {} = phi {} {incoming}\n", state[index], storage(ty)));
        }
        format!("phi {} [{}, %{last}]", storage(body.result()), next[0])
    }

    /// Ends the block and starts the next. Gives the label of the one that ended.
    fn branch(&mut self, operands: String, next: &str) -> String {
        self.text += &format!("  br {operands}\n{next}:\n");
        std::mem::replace(&mut self.block, next.to_owned())
    }

    fn assign(&mut self, instruction: String) -> String {
        let name = format!("%{}", self.fresh());
        self.text += &format!("  {name} = {instruction}\n");
        name
    }

    fn fresh(&mut self) -> String {
        self.count += 1;
        format!("v{}", self.count)
    }
}

/// `operands` come with their types.
fn assembly(text: &str, result: Type, types: &[Type], operands: &str) -> String {
    let inputs: String = types.iter().flat_map(|&ty| [',', constraint(ty)]).collect();
    let constraints = format!("={}{inputs}", constraint(result));
    format!("call {} asm \"{text}\", \"{constraints}\"({operands}) #0", storage(result))
}

fn row_bytes(table: &Table) -> usize {
    table.columns * Type::Float(table.format).bytes()
}

/// The i32 that a table's index is widened from, and what is then added to it.
fn narrow_index(graph: &Graph, index: usize) -> (usize, i64) {
    let node = &graph.nodes[index];
    match (&node.op, &node.operands[..]) {
        (Op::ZeroExtend, &[narrow]) => (narrow, 0),
        (Op::Sub, &[wide, amount]) if let Some(amount) = graph.nodes[amount].constant() => {
            (narrow_index(graph, wide).0, -(amount as i64))
        }
        _ => unreachable!("sequences find a row in 32 bits"),
    }
}

fn comparison(relation: Relation, is_float: bool) -> &'static str {
    match (relation, is_float) {
        (Relation::Equal, true) => "fcmp oeq",
        (Relation::Less, true) => "fcmp olt",
        (Relation::LessOrEqual, true) => "fcmp ole",
        (Relation::Unordered, _) => "fcmp uno",
        (Relation::Equal, false) => "icmp eq",
        (Relation::Less, false) => "icmp slt",
        (Relation::LessOrEqual, false) => "icmp sle",
        (Relation::Below, _) => "icmp ult",
    }
}
