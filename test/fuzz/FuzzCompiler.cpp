// What the compiler reads beside IR: its options, and the entries of its cache.

#include "Fuzz.h"

#include "Compiler/ObjectCache.h"

#include "jagged/Pipelines/Pipelines.h"

#include "mlir/IR/BuiltinOps.h"
#include "mlir/Pass/PassManager.h"
#include "mlir/Pass/PassRegistry.h"

#include <filesystem>

namespace mlir::jagged::fuzz {

/// A pipeline refuses a bad value only when it runs.
static void runOnNothing(PassManager &passes) {
  OwningOpRef<ModuleOp> module = ModuleOp::create(UnknownLoc::get(&getContext()));
  if (failed(passes.run(*module)))
    require(!takeDiagnostics().empty(), "a bad value gets a diagnostic");
}

/// The first line names a pipeline, or is empty for `jaggedCompile`. The rest is the options.
void fuzzOptions(StringRef input) {
  auto [pipeline, text] = input.split('\n');
  std::string options = text.str(), message;
  llvm::raw_string_ostream errors(message);
  PassManager passes(&getContext());
  if (const PassPipelineInfo *named = PassPipelineInfo::lookup(pipeline)) {
    if (succeeded(named->addToPipeline(passes, options, [](const Twine &) { return failure(); })))
      runOnNothing(passes);
  } else if (std::optional<CompileOptions> parsed = parseCompileOptions(options, errors)) {
    buildTargetPipeline(passes, *parsed);
    runOnNothing(passes);
  } else {
    require(!message.empty(), "bad options get a message");
  }
}

/// An input is a place in an entry, a number of bytes to cut there, and those to put in.
void fuzzCache(StringRef input) {
  constexpr StringLiteral kObject = "\x7F"
                                    "ELF\nsome code\n";
  CacheEntry entry("cache", "a program");
  std::filesystem::remove_all("cache");
  entry.write(*llvm::MemoryBuffer::getMemBuffer(kObject));
  std::string path = std::filesystem::directory_iterator("cache")->path();
  std::string whole = (*llvm::MemoryBuffer::getFile(path))->getBuffer().str(), damaged = whole;
  size_t place = std::min<size_t>(takeNumber(input), whole.size()), cut = takeNumber(input);
  writeFile(path, damaged.replace(place, cut, input));
  Object object = entry.read();
  require(damaged == whole ? object && object->getBuffer() == kObject : !object,
          "an entry is read if and only if it is whole");
}

} // namespace mlir::jagged::fuzz
