// What MLIR's C API lacks. All logic is in Rust: shim.rs declares these functions.

#include "mlir/CAPI/IR.h"
#include "mlir/CAPI/Pass.h"
#include "mlir/CAPI/Support.h"
#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Dialect/LLVMIR/ROCDLDialect.h"
#include "mlir/Dialect/Linalg/Transforms/Transforms.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/Utils/Utils.h"
#include "mlir/Dialect/SPIRV/IR/SPIRVAttributes.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/TypeUtilities.h"
#include "mlir/Parser/Parser.h"
#include "mlir/Pass/Pass.h"
#include "mlir/Pass/PassInstrumentation.h"
#include "mlir/Pass/PassManager.h"
#include "mlir/Target/LLVMIR/Dialect/All.h"
#include "mlir/Tools/mlir-opt/MlirOptMain.h"
#include "llvm/Support/SourceMgr.h"
#include <deque>

using namespace mlir;

// Both sides hand text over through a sink, so that neither frees the other's memory.
extern "C" bool truepow_spell_out_options(MlirStringRef text, MlirStringCallback sink, void *into);
extern "C" bool truepow_spell_out_pipeline(MlirStringRef text, MlirStringCallback sink, void *into);
extern "C" void truepow_before_expansion(MlirOperation anchor, MlirStringRef pass);
extern "C" void truepow_unmap_reductions(MlirOperation anchor);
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

struct UnmapReductions : PassWrapper<UnmapReductions, OperationPass<>> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(UnmapReductions)
  StringRef getArgument() const override { return "truepow-unmap-reductions"; }
  StringRef getDescription() const override { return "Keep parallel loops with results on the host, for truepow-lower-to-nvvm"; }
  void runOnOperation() override { truepow_unmap_reductions(wrap(getOperation())); }
};

struct CollapseLoops : PassWrapper<CollapseLoops, OperationPass<>> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(CollapseLoops)
  StringRef getArgument() const override { return "truepow-collapse-loops"; }
  StringRef getDescription() const override { return "Give parallel loops one dimension, for truepow-lower-to-nvvm"; }
  void getDependentDialects(DialectRegistry &registry) const override { registry.insert<affine::AffineDialect>(); }
  void runOnOperation() override {
    IRRewriter rewriter(&getContext());
    getOperation()->walk([&](scf::ParallelOp loop) {
      auto all = llvm::seq(0u, loop.getNumLoops());
      if (loop.getNumLoops() > 1 && loop.getNumResults() == 0)
        collapseParallelLoops(rewriter, loop, {{all.begin(), all.end()}});
    });
  }
};

LogicalResult buildPipeline(OpPassManager &manager, StringRef text, function_ref<LogicalResult(const Twine &)> fail) {
  Words answer;
  if (!truepow_spell_out_pipeline(wrap(text), append, &answer))
    return fail("truepow: " + answer[0] + "\n");
  return parsePassPipeline(answer[0], manager);
}

struct ExpansionWatch : PassInstrumentation {
  void runBeforePass(Pass *pass, Operation *anchor) override {
    if (pass->getArgument() != "math-expand-ops")
      return;
    std::string text;
    llvm::raw_string_ostream stream(text);
    pass->printAsTextualPipeline(stream);
    truepow_before_expansion(wrap(anchor), wrap(StringRef(text)));
  }
};

std::unique_ptr<llvm::MemoryBuffer> buffer(MlirStringRef bytes, MlirStringRef name) {
  return llvm::MemoryBuffer::getMemBufferCopy(unwrap(bytes), unwrap(name));
}

} // namespace

extern "C" {

void truepow_shim_register_pass() {
  PassRegistration<Truepow>();
  PassRegistration<UnmapReductions>();
  PassRegistration<CollapseLoops>();
  registerPassPipeline("truepow-lower-to-nvvm",
                       "Make kernels of linalg ops and parallel loops, and run gpu-lower-to-nvvm-pipeline, with truepow "
                       "at the right places. It takes the options of both.",
                       buildPipeline, [](auto describe) { describe(detail::PassOptions()); });
}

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

void truepow_shim_copy_in_linalg(MlirOperation raw) {
  auto copy = cast<memref::CopyOp>(unwrap(raw));
  IRRewriter rewriter(copy);
  rewriter.replaceOp(copy, linalg::makeMemRefCopyOp(rewriter, copy.getLoc(), copy.getSource(), copy.getTarget()));
}

// Gives the name at each use of a symbol. Returns whether those are all.
bool truepow_shim_symbol_uses(MlirOperation module, MlirStringCallback sink, void *into) {
  auto uses = SymbolTable::getSymbolUses(&unwrap(module)->getRegion(0));
  if (uses)
    for (auto &use : *uses)
      sink(wrap(use.getSymbolRef().getRootReference().getValue()), into);
  return uses.has_value();
}

bool truepow_shim_integer(MlirAttribute attribute, int64_t *value) {
  auto integer = cast<IntegerAttr>(unwrap(attribute));
  bool isUnsigned = integer.getType().isUnsignedInteger() || integer.getType().isInteger(1);
  auto fitting = APSInt(integer.getValue(), isUnsigned).tryExtValue();
  *value = fitting.value_or(0);
  return fitting.has_value();
}

bool truepow_shim_allows_approximation(MlirOperation op) {
  if (auto flagged = dyn_cast<arith::ArithFastMathInterface>(unwrap(op)); flagged && flagged.getFastMathFlagsAttr())
    return bitEnumContainsAll(flagged.getFastMathFlagsAttr().getValue(), arith::FastMathFlags::afn);
  auto flagged = dyn_cast<LLVM::FastmathFlagsInterface>(unwrap(op));
  return flagged && flagged.getFastmathAttr() && bitEnumContainsAll(flagged.getFastmathAttr().getValue(), LLVM::FastmathFlags::afn);
}

bool truepow_shim_is_aggregate_of_bf16(MlirType type) {
  auto holds = [](Type part) { return getElementTypeOrSelf(part).isBF16() || truepow_shim_is_aggregate_of_bf16(wrap(part)); };
  if (auto array = dyn_cast<LLVM::LLVMArrayType>(unwrap(type)))
    return holds(array.getElementType());
  auto fields = dyn_cast<LLVM::LLVMStructType>(unwrap(type));
  return fields && llvm::any_of(fields.getBody(), holds);
}

bool truepow_shim_reflects_flushing(MlirOperation module) {
  for (auto op : unwrap(module)->getRegion(0).getOps<LLVM::ModuleFlagsOp>())
    for (auto flag : op.getFlags().getAsRange<LLVM::ModuleFlagAttr>())
      if (auto value = dyn_cast<IntegerAttr>(flag.getValue()); value && flag.getKey() == "nvvm-reflect-ftz")
        return !value.getValue().isZero();
  return false;
}

// Gives the chip of an NVVM target. Returns whether the target flushes.
bool truepow_shim_gpu_target(MlirAttribute target, bool *isSpirv, MlirStringCallback sink, void *into) {
  *isSpirv = isa<spirv::TargetEnvAttr>(unwrap(target));
  if (auto nvvm = dyn_cast<NVVM::NVVMTargetAttr>(unwrap(target))) {
    sink(wrap(nvvm.getChip()), into);
    return nvvm.hasFtz();
  }
  auto rocdl = dyn_cast<ROCDL::ROCDLTargetAttr>(unwrap(target));
  return rocdl && rocdl.hasDaz();
}

// Gives the input's and the output's names. Returns whether the flags call for any input.
bool truepow_shim_parse_flags(int count, char **words, MlirDialectRegistry registry, MlirStringCallback sink, void *into) {
  registerAllGPUToLLVMIRTranslations(*unwrap(registry));
  auto [input, output] = registerAndParseCLIOptions(count, words, "mlir-opt with the truepow pass\n", *unwrap(registry));
  sink(wrap(StringRef(input)), into);
  sink(wrap(StringRef(output)), into);
  auto config = MlirOptMainConfig::createFromCLOptions();
  return !config.shouldShowDialects() && !config.shouldListPasses();
}

bool truepow_shim_opt(MlirDialectRegistry registry, MlirStringRef bytes, MlirStringRef name, MlirStringCallback sink, void *into) {
  std::string output;
  llvm::raw_string_ostream stream(output);
  auto stock = MlirOptMainConfig::createFromCLOptions(), config = stock;
  config.setPassPipelineSetupFn([&](PassManager &manager) {
    manager.addInstrumentation(std::make_unique<ExpansionWatch>());
    return stock.setupPassPipeline(manager);
  });
  auto result = MlirOptMain(stream, buffer(bytes, name), *unwrap(registry), config);
  llvm::outs().flush();
  sink(wrap(StringRef(output)), into);
  return succeeded(result);
}
}
