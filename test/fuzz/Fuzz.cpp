// libFuzzer's entry points. `jagged-fuzz --NAME` runs one target.

#include "Fuzz.h"

#include "jagged/Pipelines/Pipelines.h"

#include "mlir/IR/Diagnostics.h"
#include "llvm/Support/Regex.h"

#include <fstream>
#include <utility>

namespace mlir::jagged::fuzz {
namespace {

struct Target {
  StringRef flag;
  void (*run)(StringRef input);
  bool holdsIr = false;
};

constexpr Target kTargets[] = {{"--ir", fuzzIr, true},
                               {"--bytecode", fuzzBytecode},
                               {"--builder", fuzzBuilder, true},
                               {"--literals", fuzzLiterals, true},
                               {"--npy", fuzzNpy},
                               {"--options", fuzzOptions},
                               {"--signature", fuzzSignature},
                               {"--cache", fuzzCache}};

/// A context keeps every type that it has seen.
constexpr uint64_t kInputsPerContext = 10000;

const Target *chosen = nullptr;
std::unique_ptr<MLIRContext> sharedContext;
std::string diagnostics;

} // namespace

MLIRContext &getContext() {
  if (!sharedContext) {
    DialectRegistry registry;
    registerNvvmDialects(registry);
    sharedContext = std::make_unique<MLIRContext>(registry, MLIRContext::Threading::DISABLED);
    sharedContext->printOpOnDiagnostic(false);
    sharedContext->getDiagEngine().registerHandler(
        [](Diagnostic &diagnostic) { diagnostics += diagnostic.str() + '\n'; });
  }
  return *sharedContext;
}

std::string takeDiagnostics() { return std::exchange(diagnostics, {}); }

void require(bool holds, const Twine &promise) {
  if (holds)
    return;
  llvm::outs() << "broken promise: " << promise << '\n' << diagnostics;
  llvm::outs().flush();
  std::abort();
}

void writeFile(StringRef path, StringRef bytes) {
  std::ofstream(path.str(), std::ios::binary) << std::string_view(bytes);
}

// NOLINTBEGIN(readability-identifier-naming, misc-use-internal-linkage)
extern "C" {

size_t LLVMFuzzerMutate(char *data, size_t size, size_t capacity);

int LLVMFuzzerInitialize(int *argc, char ***argv) {
  for (const Target &target : kTargets)
    if (llvm::is_contained(ArrayRef(*argv, *argc), target.flag))
      chosen = &target;
  require(chosen != nullptr, "a flag such as --ir names the target");
  registerPassesAndPipelines();
  return 0;
}

int LLVMFuzzerTestOneInput(const char *data, size_t size) {
  static uint64_t inputs = 0;
  if (++inputs % kInputsPerContext == 0)
    sharedContext.reset();
  // MLIR's own parser crashes on `array<index: 1>`, with or without this dialect.
  static const llvm::Regex crashesUpstream("array[[:space:]]*<[[:space:]]*index");
  if (chosen->holdsIr && crashesUpstream.match({data, size}))
    return -1;
  diagnostics.clear();
  chosen->run({data, size});
  return 0;
}

size_t LLVMFuzzerCustomMutator(char *data, size_t size, size_t capacity, unsigned seed) {
  if (!chosen->holdsIr || seed % 4 == 0)
    return LLVMFuzzerMutate(data, size, capacity);
  return mutateIr({data, size}, seed / 4).copy(data, capacity);
}
}
// NOLINTEND(readability-identifier-naming, misc-use-internal-linkage)

} // namespace mlir::jagged::fuzz
