//! Wraps a function in a loop over arrays, so that the host or a GPU can run it on many values.
//!
//! The driver takes a count, the result's array, and an array for each operand.

use crate::{
    error::Error,
    files::Source,
    graph::{Type, pack, unpack},
    mlir::{
        cursor::{Cursor, Vocabulary},
        ir::{self, OpRef},
        session::Session,
        shape::{Kind, Shape},
        shim::position,
    },
};
use melior::ir::{Module, TypeLike, attribute::StringAttribute, operation::OperationLike};

/// The symbol of the loop. It takes a count of calls, the result's array, and an array for each operand.
pub const KERNEL: &str = "truepow_elementwise";

/// The types of a function that can be driven.
#[derive(Clone, Debug, Eq, PartialEq)]
pub struct ElementTypes {
    /// The element types of its operands.
    pub operands: Vec<Type>,
    /// The element type of its result.
    pub result: Type,
    /// The lanes of each of its vectors, or 1 for scalars. The driver counts calls, not lanes.
    pub lanes: usize,
}

impl ElementTypes {
    /// Packs a column of bits for each operand into arrays, and unpacks what `run` makes of them.
    /// It gets the number of calls, the arrays, and the size of the result's array.
    pub fn call<E>(
        &self,
        columns: &[&[u64]],
        run: impl FnOnce(usize, &[&[u8]], usize) -> Result<Vec<u8>, E>,
    ) -> Result<Vec<u64>, E> {
        assert_eq!(columns.len(), self.operands.len(), "a column for each operand");
        let count = columns.first().map_or(1, |column| column.len());
        let (padded, size) = (count.next_multiple_of(self.lanes), self.result.bytes());
        let array = |(column, ty): (&&[u64], &Type)| {
            let mut bytes = pack(column, ty.bytes());
            // Spare lanes repeat the last row, as a zero might be divided by.
            (count..padded).for_each(|_| bytes.extend_from_within(bytes.len() - ty.bytes()..));
            bytes
        };
        let arrays: Vec<_> = columns.iter().zip(&self.operands).map(array).collect();
        let results =
            run(padded / self.lanes, &arrays.iter().map(Vec::as_slice).collect::<Vec<_>>(), padded * size)?;
        Ok(unpack(&results[..count * size], size))
    }
}

/// Where the loop runs.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Launch {
    Host,
    Gpu,
}

/// Adds the driver of a `func.func` to a module, and drops all that it does not call.
pub(super) fn add(
    session: &Session,
    module: &mut Module,
    entry: &str,
    launch: Launch,
) -> Result<ElementTypes, Error> {
    let function = find(ir::root(module), entry)?;
    let types = operand_and_result_types(function);
    let signature = signature(&types).ok_or_else(|| {
        let rule =
            "must take numbers of up to 64 bits and give one: all scalars, or all vectors of one length";
        Error::at(position(function.location()), format!("to be run, @{entry} {rule}"))
    })?;
    let callee = StringAttribute::new(session.context, entry).to_string();
    let text = text(&callee, &types.expect("a signature"), &signature, launch);
    isolate(function, ir::root(module));
    append(session, module, &text)?;
    Ok(signature)
}

/// The `func.func` of this name.
pub(super) fn find<'c>(root: OpRef<'c>, entry: &str) -> Result<OpRef<'c>, Error> {
    let is_defined = |op: OpRef| ir::name(op) == "func.func" && !ir::children(op).is_empty();
    let functions: Vec<_> = ir::descendants(root).map(|(op, _)| op).filter(|&op| is_defined(op)).collect();
    functions.iter().copied().find(|&op| ir::text(op, "sym_name") == Some(entry)).ok_or_else(|| {
        let names: Vec<_> = functions.iter().filter_map(|&op| ir::text(op, "sym_name")).collect();
        Error::at(None, format!("no func.func is named '{entry}'; the module has [{}]", names.join(", ")))
    })
}

/// Adds the one function in this text to a module, and drops what is private and not called.
pub(super) fn append(session: &Session, module: &mut Module, text: &str) -> Result<(), Error> {
    let (parsed, root) = (session.parse_unverified(&Source::new(KERNEL, text)?)?, ir::root(module));
    // SAFETY: the function is in the module that was just parsed, and there is no other handle to it.
    Cursor::inside(root, &Vocabulary::of(root))
        .insert(unsafe { ir::detach(ir::children(ir::root(&parsed))[0]) });
    session.run(module, "symbol-dce")?;
    session.listener.check(module.as_operation().verify())
}

/// Leaves only the function and its siblings, all private, directly in the root.
pub(super) fn isolate<'c>(function: OpRef<'c>, root: OpRef<'c>) {
    let vocabulary = &Vocabulary::of(root);
    let homes: Vec<_> = ir::ancestry(function).skip(1).collect();
    for &home in homes.iter().rev() {
        let options = home.attributes().map(|(name, value)| (ir::identifier(name), value));
        let options: Vec<_> = options.filter(|(name, _)| name.starts_with("truepow.")).collect();
        options.into_iter().for_each(|(name, value)| ir::set_attribute(root, name, value));
    }
    let siblings = ir::children(homes[0]);
    for &symbol in siblings.iter().filter(|op| op.has_attribute("sym_name")) {
        ir::set_attribute(symbol, "sym_visibility", vocabulary.attribute("\"private\""));
    }
    // SAFETY: each op is in a block, and the caller's one handle is to a function that is kept.
    let detach = |op| unsafe { ir::detach(op) };
    let kept: Vec<_> = siblings.into_iter().map(detach).collect();
    ir::children(root).into_iter().map(detach).for_each(drop);
    for op in kept {
        Cursor::inside(root, vocabulary).insert(op);
    }
}

/// With the result last, if there is exactly one.
fn operand_and_result_types(function: OpRef) -> Option<Vec<melior::ir::Type>> {
    let [operands, results] = ir::types_of(function);
    (results.len() == 1).then(|| [operands, results].concat())
}

fn signature(types: &Option<Vec<melior::ir::Type>>) -> Option<ElementTypes> {
    let shapes: Vec<_> = types.as_ref()?.iter().map(|&ty| Shape(ty)).collect();
    let lanes = match shapes[0].kind() {
        Kind::Scalar => 1,
        Kind::Vector { lanes, is_scalable: false, .. } if shapes[0].sizes().len() == 1 => lanes,
        _ => return None,
    };
    let scalar = |shape: &Shape| {
        shape.scalar().filter(|ty| {
            ty.bits() <= 64 && (shape.kind(), shape.sizes()) == (shapes[0].kind(), shapes[0].sizes())
        })
    };
    let mut operands: Vec<_> = shapes.iter().map(scalar).collect::<Option<_>>()?;
    Some(ElementTypes { result: operands.pop()?, operands, lanes })
}

/// Arrays hold integers of whole bytes, which also keeps a bf16 away from instructions that flush.
fn text(callee: &str, types: &[melior::ir::Type], signature: &ElementTypes, launch: Launch) -> String {
    let shaped = |bits: usize| {
        if Shape(types[0]).is_shaped() {
            format!("vector<{}xi{bits}>", signature.lanes)
        } else {
            format!("i{bits}")
        }
    };
    let pointer = if launch == Launch::Gpu { "!llvm.ptr<1>" } else { "!llvm.ptr" };
    let (last, mut body) = (signature.operands.len(), String::new());
    let list = |item: &dyn Fn(usize) -> String| (0..last).map(item).collect::<Vec<_>>().join(", ");
    for (k, (ty, scalar)) in
        types.iter().zip(signature.operands.iter().chain([&signature.result])).enumerate()
    {
        let (stored, bits) = (shaped(8 * scalar.bytes()), shaped(scalar.bits() as usize));
        let reinterpret = if Shape(*ty).element().is_index() { "arith.index_cast" } else { "arith.bitcast" };
        let [cut, fill] = if stored == bits { ["arith.bitcast"; 2] } else { ["arith.trunci", "arith.extui"] };
        // A GPU's arrays are aligned for any vector, and the host needs no more than bytes.
        let alignment = if launch == Launch::Gpu {
            1 << (scalar.bytes() * signature.lanes).trailing_zeros().min(4)
        } else {
            1
        };
        body += &format!(
            "%first{k} = arith.muli %i, %lanes : i64
             %at{k} = llvm.getelementptr %array{k}[%first{k}] : ({pointer}, i64) -> {pointer}, i{}\n",
            8 * scalar.bytes()
        );
        body += &if k < last {
            format!(
                "%stored{k} = llvm.load %at{k} {{alignment = {alignment}}} : {pointer} -> {stored}
                 %bits{k} = {cut} %stored{k} : {stored} to {bits}
                 %value{k} = {reinterpret} %bits{k} : {bits} to {ty}\n"
            )
        } else {
            let (values, operand_types) = (list(&|k| format!("%value{k}")), list(&|k| types[k].to_string()));
            format!(
                "%result = func.call @{callee}({values}) : ({operand_types}) -> {ty}
                 %bits = {reinterpret} %result : {ty} to {bits}
                 %stored = {fill} %bits : {bits} to {stored}
                 llvm.store %stored, %at{k} {{alignment = {alignment}}} : {stored}, {pointer}\n"
            )
        };
    }
    let (attributes, bounds) = match launch {
        Launch::Host => ("", "%start = arith.constant 0 : i64\n%step = arith.constant 1 : i64"),
        Launch::Gpu => (
            "nvvm.kernel",
            "%thread = gpu.global_id x
             %blocks = gpu.grid_dim x
             %threads = gpu.block_dim x
             %total = arith.muli %blocks, %threads : index
             %start = arith.index_cast %thread : index to i64
             %step = arith.index_cast %total : index to i64",
        ),
    };
    let arrays: String = [last]
        .into_iter()
        .chain(0..last)
        .map(|k| format!(", %array{k}: {pointer} {{llvm.noalias}}"))
        .collect();
    format!(
        "llvm.func @{KERNEL}(%count: i64{arrays}) attributes {{{attributes}}} {{
           {bounds}
           %lanes = arith.constant {} : i64
           scf.for %i = %start to %count step %step : i64 {{ {body} }}
           llvm.return
         }}",
        signature.lanes
    )
}
