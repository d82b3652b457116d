//! Runs the pass in a pipeline of one's own, and then compiles the result to PTX.

use truepow::{
    CompileOptions, Options,
    melior::{
        Context,
        dialect::DialectRegistry,
        ir::Module,
        pass::{PassManager, transform},
        utility::register_all_dialects,
    },
};

const CUBE: &str = "
func.func @cube(%x: f32) -> f32 {
  %three = arith.constant 3.0 : f32
  %r = math.powf %x, %three : f32
  return %r : f32
}";

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let registry = DialectRegistry::new();
    register_all_dialects(&registry);
    let context = Context::new_with_registry(&registry, true);
    let mut module = Module::parse(&context, CUBE).ok_or("the text is not valid MLIR")?;

    let manager = PassManager::new(&context);
    manager.add_pass(truepow::create_pass(&Options::default()));
    manager.add_pass(transform::create_cse());
    manager.run(&mut module)?;
    println!("{}", module.as_operation());

    let options = CompileOptions { arch: "sm_80".parse()?, ..CompileOptions::default() };
    let compiled = truepow::compile(&module, &options)?;
    compiled.diagnostics.iter().for_each(|diagnostic| eprintln!("{diagnostic}"));
    println!("{}", String::from_utf8(compiled.output)?);
    Ok(())
}
