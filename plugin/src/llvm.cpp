// Puts the pass in LLVM's pipelines, for which there is no C API. All logic is in Rust: see llvm.rs.

#include "llvm-c/Core.h"
#include "llvm/IR/DiagnosticInfo.h"
#include "llvm/IR/Module.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Transforms/IPO/AlwaysInliner.h"

using namespace llvm;

extern "C" void truepow_run_llvm_pass(LLVMModuleRef module, const char *options, bool defers);

namespace {

cl::opt<std::string> flag("truepow-options", cl::desc("truepow's options, in the default pipelines"));

struct Truepow : PassInfoMixin<Truepow> {
  Truepow(StringRef options, bool defers) : options(options), defers(defers) {}

  PreservedAnalyses run(Module &module, ModuleAnalysisManager &) {
    truepow_run_llvm_pass(wrap(&module), options.c_str(), defers);
    return PreservedAnalyses::none();
  }

  static bool isRequired() { return true; }

  std::string options;
  bool defers;
};

} // namespace

extern "C" {

void truepow_shim_register_llvm_pass(PassBuilder &builder) {
  builder.registerPipelineParsingCallback([](StringRef name, ModulePassManager &passes, auto) {
    if (!PassBuilder::checkParametrizedPassName(name, "truepow"))
      return false;
    passes.addPass(Truepow(name.drop_front(strlen("truepow")).trim("<>"), false));
    return true;
  });
  // Inlining shows the constants, and the vectorisers come after the rewrite.
  builder.registerPipelineStartEPCallback([](ModulePassManager &passes, auto) { passes.addPass(Truepow(flag, true)); });
  builder.registerOptimizerEarlyEPCallback([](ModulePassManager &passes, auto, auto) {
    passes.addPass(Truepow(flag, false));
    passes.addPass(AlwaysInlinerPass());
  });
}

void truepow_shim_diagnose(LLVMModuleRef module, LLVMDiagnosticSeverity severity, const char *message) {
  const DiagnosticSeverity severities[] = {DS_Error, DS_Warning, DS_Remark, DS_Note};
  unwrap(module)->getContext().diagnose(DiagnosticInfoGeneric(Twine(message), severities[severity]));
}
}
