//! Compiles the C++ glue, and lets the library find the shared MLIR, which must be the one copy that its host uses too.

use std::env;

fn main() {
    let is_shared = env::var("MLIR_SYS_LINK_SHARED").is_ok_and(|shared| shared == "1");
    assert!(is_shared, "the plugin needs MLIR_SYS_LINK_SHARED=1, which .cargo/config.toml sets");
    let prefix = env::var("MLIR_SYS_220_PREFIX").expect("MLIR_SYS_220_PREFIX names LLVM 22's folder");
    let mut glue = cc::Build::new();
    glue.cpp(true)
        .std("c++17")
        .define("NDEBUG", None)
        .flag("-isystem")
        .flag(format!("{prefix}/include"))
        .opt_level(1);
    glue.file("src/llvm.cpp").compile("truepow_llvm_glue");
    println!("cargo::rerun-if-changed=src/llvm.cpp");
    println!("cargo::rustc-link-arg=-Wl,-rpath,{prefix}/lib,-soname,libtruepow_plugin.so");
    println!("cargo::rerun-if-env-changed=MLIR_SYS_220_PREFIX");
}
