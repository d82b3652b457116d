// What MLIR's C API lacks. All logic is in Rust: shim.rs declares these functions.

#include "mlir/CAPI/IR.h"
#include "mlir/CAPI/Pass.h"
#include "mlir/CAPI/Support.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Linalg/Transforms/Transforms.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/Parser/Parser.h"
#include "mlir/Pass/Pass.h"
#include "mlir/Tools/mlir-opt/MlirOptMain.h"
#include "llvm/Support/SourceMgr.h"
#include <deque>

using namespace mlir;

// Both sides hand text over through a sink, so that neither frees the other's memory.
extern "C" bool truepow_spell_out_options(MlirStringRef text, MlirStringCallback sink, void *into);
extern "C" void truepow_describe_options(MlirStringCallback sink, void *into);
extern "C" bool truepow_run_pass(MlirOperation anchor, MlirStringRef options);

namespace {

using Words = std::vector<std::string>;

void append(MlirStringRef word, void *words) { static_cast<Words *>(words)->push_back(unwrap(word).str()); }

void insertEmittedDialects(DialectRegistry &registry) {
  registry.insert<arith::ArithDialect, linalg::LinalgDialect, LLVM::LLVMDialect, math::MathDialect,
                  scf::SCFDialect, tensor::TensorDialect, vector::VectorDialect>();
}

struct Truepow : PassWrapper<Truepow, OperationPass<>> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(Truepow)

  // MLIR's own copies of the options serve --help and printed pipelines.
  Truepow() {
    static const Words descriptions = [] {
      Words words;
      truepow_describe_options(append, &words);
      return words;
    }();
    for (size_t i = 0; i < descriptions.size(); i += 2)
      declared.emplace_back(*this, descriptions[i], llvm::cl::desc(descriptions[i + 1]));
  }
  Truepow(const Truepow &other) : Truepow() { options = other.options; }

  StringRef getName() const override { return "Truepow"; }
  StringRef getArgument() const override { return "truepow"; }
  StringRef getDescription() const override { return "Rewrite powers and exponentials to right, fast code"; }
  void getDependentDialects(DialectRegistry &registry) const override { insertEmittedDialects(registry); }

  LogicalResult initializeOptions(StringRef text, function_ref<LogicalResult(const Twine &)> fail) override {
    Words answer;
    if (!truepow_spell_out_options(wrap(text), append, &answer))
      return fail("truepow: " + answer[0] + "\n");
    options = answer[0];
    return Pass::initializeOptions(options, fail);
  }

  void runOnOperation() override {
    if (!truepow_run_pass(wrap(getOperation()), wrap(StringRef(options))))
      signalPassFailure();
  }

  std::deque<Option<std::string>> declared;
  std::string options;
};

std::unique_ptr<llvm::MemoryBuffer> buffer(MlirStringRef bytes, MlirStringRef name) {
  return llvm::MemoryBuffer::getMemBufferCopy(unwrap(bytes), unwrap(name));
}

} // namespace

extern "C" {

void truepow_shim_register_pass() { PassRegistration<Truepow>(); }

MlirPass truepow_shim_create_pass(MlirStringRef options) {
  auto *pass = new Truepow;
  (void)pass->initializeOptions(unwrap(options), [](const Twine &) { return failure(); });
  return wrap(pass);
}

void truepow_shim_load_dialects(MlirContext context) {
  DialectRegistry registry;
  insertEmittedDialects(registry);
  unwrap(context)->appendDialectRegistry(registry);
  for (StringRef name : registry.getDialectNames())
    unwrap(context)->getOrLoadDialect(name);
}

void truepow_shim_report(MlirLocation location, int severity, MlirStringRef message) {
  Location at = unwrap(location);
  at.getContext()->getDiagEngine().emit(at, DiagnosticSeverity(severity)) << unwrap(message);
}

void truepow_shim_position(MlirLocation location, MlirStringCallback sink, void *into) {
  if (auto at = unwrap(location)->findInstanceOf<FileLineColLoc>())
    sink(wrap(StringRef((at.getFilename().getValue() + ":" + Twine(at.getLine()) + ":" + Twine(at.getColumn())).str())), into);
}

// The module is not verified, so that its depth can be checked first.
MlirModule truepow_shim_parse(MlirContext context, MlirStringRef bytes, MlirStringRef name) {
  llvm::SourceMgr sources;
  sources.AddNewSourceBuffer(buffer(bytes, name), {});
  return wrap(parseSourceFile<ModuleOp>(sources, ParserConfig(unwrap(context), false)).release());
}

void truepow_shim_generalize(MlirOperation named) {
  IRRewriter rewriter(unwrap(named));
  if (auto op = dyn_cast<linalg::LinalgOp>(unwrap(named))) {
    DictionaryAttr attributes = op->getDiscardableAttrDictionary();
    if (auto generic = linalg::generalizeNamedOp(rewriter, op); succeeded(generic))
      (*generic)->setDiscardableAttrs(attributes);
  }
}

bool truepow_shim_is_unused(MlirOperation symbol, MlirOperation scope) {
  return SymbolTable::symbolKnownUseEmpty(unwrap(symbol), unwrap(scope));
}

// Gives the input's and the output's names. Returns whether the flags call for any input.
bool truepow_shim_parse_flags(int count, char **words, MlirDialectRegistry registry, MlirStringCallback sink, void *into) {
  auto [input, output] = registerAndParseCLIOptions(count, words, "mlir-opt with the truepow pass\n", *unwrap(registry));
  sink(wrap(StringRef(input)), into);
  sink(wrap(StringRef(output)), into);
  auto config = MlirOptMainConfig::createFromCLOptions();
  return !config.shouldShowDialects() && !config.shouldListPasses();
}

bool truepow_shim_opt(MlirDialectRegistry registry, MlirStringRef bytes, MlirStringRef name, MlirStringCallback sink, void *into) {
  std::string output;
  llvm::raw_string_ostream stream(output);
  auto result = MlirOptMain(stream, buffer(bytes, name), *unwrap(registry), MlirOptMainConfig::createFromCLOptions());
  llvm::outs().flush();
  sink(wrap(StringRef(output)), into);
  return succeeded(result);
}
}
