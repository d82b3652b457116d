//! Compiles the C++ shim against the MLIR that mlir-sys links.

fn main() {
    #[cfg(feature = "llvm")]
    shim::build();
    println!("cargo::rerun-if-changed=src/mlir/shim.cpp");
}

#[cfg(feature = "llvm")]
mod shim {
    use std::{env, fs, path::PathBuf, process::Command};

    pub fn build() {
        let (includes, libraries) = (llvm_config("--includedir"), llvm_config("--libdir"));
        let mut shim = cc::Build::new();
        shim.cpp(true).std("c++17").define("NDEBUG", None).flag("-isystem").flag(&includes).opt_level(1);
        shim.file("src/mlir/shim.cpp").compile("truepow_shim");

        println!("cargo::rerun-if-env-changed=MLIR_SYS_LINK_SHARED");
        if env::var("MLIR_SYS_LINK_SHARED").is_ok_and(|shared| shared == "1") {
            // Debian ships MLIR's C API as archives alone. A linker script stands in for the shared library.
            let archives = glob::glob(&format!("{libraries}/libMLIRCAPI*.a")).expect("a valid pattern");
            let archives: Vec<_> = archives.flatten().map(|path| path.display().to_string()).collect();
            let folder = env::var("OUT_DIR").expect("cargo sets OUT_DIR");
            fs::write(format!("{folder}/libMLIR-C.so"), format!("GROUP({})", archives.join(" ")))
                .expect("OUT_DIR is writable");
            // The run path reaches this crate's own programs alone. Cargo shows this folder to the tests of others.
            for library in
                glob::glob(&format!("{libraries}/libMLIR.so.*")).expect("a valid pattern").flatten()
            {
                let link = PathBuf::from(&folder).join(library.file_name().expect("it is a file"));
                fs::remove_file(&link).ok();
                std::os::unix::fs::symlink(library, link).expect("OUT_DIR is writable");
            }
            println!("cargo::rustc-link-search={folder}");
            println!("cargo::rustc-link-arg=-Wl,-rpath,{libraries}");
        }
    }

    fn llvm_config(question: &str) -> String {
        println!("cargo::rerun-if-env-changed=MLIR_SYS_220_PREFIX");
        let folder = env::var_os("MLIR_SYS_220_PREFIX").map(|prefix| PathBuf::from(prefix).join("bin"));
        let output = Command::new(folder.unwrap_or_default().join("llvm-config")).arg(question).output();
        let output = output.expect("LLVM 22's llvm-config must be first on PATH");
        String::from_utf8_lossy(&output.stdout).trim().to_owned()
    }
}
