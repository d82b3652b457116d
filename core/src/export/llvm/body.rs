//! Turns a graph into LLVM IR that LLVM 7, which is libNVVM's, reads as well as the newest.

use crate::{
    export::{compared_magnitude, conversion, symbols::Definitions},
    format::Format,
    graph::{Graph, Instruction, Op, Region, Relation, Table, Type},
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
pub fn function(name: &str, graph: &Graph, definitions: &Definitions, inlining: &str) -> String {
    let mut body = LlvmBody { definitions, text: String::new(), block: "entry".into(), count: 0 };
    let inputs: Vec<_> = graph.inputs.iter().map(|_| format!("%{}", body.fresh())).collect();
    let (output, result) = (body.graph(graph, &inputs).remove(0), storage(graph.result()));
    format!(
        "define internal {result} @{name}({}) {inlining} #0 {{\nentry:\n{}  ret {result} {output}\n}}\n",
        typed(&graph.inputs, &inputs),
        body.text
    )
}

struct LlvmBody<'s> {
    definitions: &'s Definitions,
    text: String,
    /// The label of the block that is being written.
    block: String,
    count: usize,
}

impl LlvmBody<'_> {
    fn graph(&mut self, graph: &Graph, inputs: &[String]) -> Vec<String> {
        let (mut values, mut rows) = (Vec::<String>::new(), FxHashMap::default());
        for node in &graph.nodes {
            let value_of = |&operand: &usize| match compared_magnitude(graph, node, operand) {
                Some(x) => {
                    let ty = graph.nodes[x].ty;
                    self.assign(assembly(&format!("abs.{ty} $0, $1;"), ty, &[ty], &values[x..=x]))
                }
                None => values[operand].clone(),
            };
            let operands: Vec<_> = node.operands.iter().map(value_of).collect();
            let types: Vec<_> = node.operands.iter().map(|&operand| graph.nodes[operand].ty).collect();
            let [a, b] = [0, 1].map(|index| operands.get(index).map_or("", String::as_str));
            let (ty, source) = (node.ty, types.first().copied().unwrap_or(node.ty));
            let (is_float, from, to, all) =
                (source.format().is_some(), storage(source), storage(ty), typed(&types, &operands));

            let binary = |name: &str| format!("{name} {from} {a}, {b}");
            let cast = |name: &str| format!("{name} {from} {a} to {to}");
            let assembly = |text: &str| assembly(text, ty, &types, &operands);
            let instruction = match &node.op {
                Op::Input(index) => {
                    values.push(inputs[*index].clone());
                    continue;
                }
                Op::HiddenZero => "call i32 @hidden_zero()".into(),
                Op::Constant(bits) => {
                    values.push(constant(*bits, ty));
                    continue;
                }
                // Float sums and products have become instructions.
                Op::Add => binary("add"),
                Op::Sub => binary("sub"),
                Op::Mul => binary("mul"),
                Op::Div => assembly(&format!("div.rn.{ty} $0, $1, $2;")),
                Op::Sqrt => assembly(&format!("sqrt.rn.{ty} $0, $1;")),
                Op::Fma => format!("call {to} @llvm.fma.{ty}({all})"),
                // LLVM 7 has no fneg.
                Op::Neg => format!("fsub {to} -0.0, {a}"),
                Op::And => binary("and"),
                Op::Or => binary("or"),
                Op::Xor => binary("xor"),
                Op::ShiftLeft => binary("shl"),
                Op::ShiftRight => binary("lshr"),
                Op::ShiftRightSigned => binary("ashr"),
                Op::Min => format!("select i1 {}, {all}", self.assign(binary("icmp slt"))),
                Op::Max => format!("select i1 {}, {all}", self.assign(binary("icmp sgt"))),
                Op::Compare(relation) => binary(comparison(*relation, is_float)),
                Op::Select => format!("select {all}"),
                Op::Bitcast => cast("bitcast"),
                Op::Convert if is_float => assembly(&conversion(source, ty)),
                Op::Convert if ty.format().is_some() => cast("sitofp"),
                Op::Convert => cast(if ty.bits() > source.bits() { "sext" } else { "trunc" }),
                Op::ZeroExtend => cast("zext"),
                Op::Instruction(instruction) => assembly(&(instruction.text(ty) + Instruction::MARK)),
                Op::Lookup(table, column) => {
                    let row = rows.entry((*table, node.operands[0])).or_insert_with(|| self.row(table, a, b));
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

    fn row(&mut self, table: &Table, index: &str, zero: &str) -> String {
        let (row, size) = (row_type(table), table.columns * Type::Float(table.format).bytes());
        let (array, name) =
            (format!("[{} x {row}]", table.entries.len() / table.columns), Definitions::table(table));
        let start = self.assign(format!(
            "call i64 @pinned(i64 ptrtoint ({array} addrspace(1)* @{name} to i64), i32 {zero})"
        ));
        let start = self.assign(format!("inttoptr i64 {start} to {row} addrspace(1)*"));
        let address = self.assign(format!("getelementptr {row}, {row} addrspace(1)* {start}, i64 {index}"));
        self.assign(format!("load {row}, {row} addrspace(1)* {address}, align {size}, !invariant.load !{{}}"))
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
                typed(&region.inputs, inputs)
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

fn assembly(text: &str, result: Type, types: &[Type], operands: &[String]) -> String {
    let inputs: String = types.iter().flat_map(|&ty| [',', constraint(ty)]).collect();
    let constraints = format!("={}{inputs}", constraint(result));
    format!("call {} asm \"{text}\", \"{constraints}\"({}) #0", storage(result), typed(types, operands))
}

fn typed(types: &[Type], values: &[String]) -> String {
    types
        .iter()
        .zip(values)
        .map(|(&ty, value)| format!("{} {value}", storage(ty)))
        .collect::<Vec<_>>()
        .join(", ")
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
