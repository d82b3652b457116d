//! The library as a guest in another process. It is one test, because it counts the process's threads.

use truepow::{
    CompileOptions, Emit, Error, Source,
    melior::{Context, dialect::DialectRegistry, ir::Module, utility::register_all_dialects},
};

const KERNELS: &str = r#"
gpu.module @first {
  gpu.func @scale(%out: memref<f32>, %x: f32) kernel {
    %r = math.powf %x, %x : f32
    memref.store %r, %out[] : memref<f32>
    gpu.return
  }
  func.func @helper() { return }
}
gpu.module @second { gpu.func @scale() kernel { gpu.return } }"#;

const UNSELECTABLE: &str = r#"func.func @f(%x: f32) -> f32 {
  %r = llvm.call_intrinsic "llvm.tan"(%x) : (f32) -> f32
  return %r : f32
}"#;

#[test]
fn compile_takes_a_module_names_its_kernels_and_leaves_nothing_behind() {
    let threads = || std::fs::read_dir("/proc/self/task").unwrap().count();
    let registry = DialectRegistry::new();
    register_all_dialects(&registry);
    let (context, before) = (Context::new_with_registry(&registry, false), threads());

    let module = Module::parse(&context, KERNELS).unwrap();
    let (text, compiled) =
        (module.as_operation().to_string(), truepow::compile(&module, &Default::default()).unwrap());
    assert_eq!(module.as_operation().to_string(), text);
    assert_eq!(compiled.kernels, ["scale", "second_scale"]);
    assert_eq!(
        compiled.output,
        truepow::compile(&Source::new("k", KERNELS).unwrap(), &Default::default()).unwrap().output
    );
    let early =
        truepow::compile(&module, &CompileOptions { emit: Emit::Mlir, ..Default::default() }).unwrap();
    assert_eq!(early.kernels, ["scale", "scale"]);

    for _ in 0..8 {
        let failure = truepow::compile(&Module::parse(&context, UNSELECTABLE).unwrap(), &Default::default());
        let Err(Error::Rejected(diagnostics)) = failure else { panic!("NVPTX has no tan") };
        assert!(
            diagnostics[0].message.contains("llvm.tan")
                && diagnostics[0].location.as_ref().unwrap().ends_with(":2:8")
        );
    }
    // The system may list a thread for a moment after it is joined.
    assert!(threads() <= before + 1);
}
