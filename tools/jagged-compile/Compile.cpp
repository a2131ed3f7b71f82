// Compiles an IR file to a shared library and its C header, or to the code that goes into one.

#include "Header.h"

#include "driver/Commands.h"
#include "jagged/Support/Files.h"

#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/Program.h"

namespace mlir::jagged {
namespace {

namespace fs = llvm::sys::fs;
namespace path = llvm::sys::path;

struct LibraryFlags {
  cl::OptionCategory category{"jagged-compile options"};
  cl::opt<std::string> file{cl::Positional, cl::desc("<IR file>"), cl::cat(category)};
  cl::opt<std::string> library{"o", cl::desc("The output, such as libNAME.so"),
                               cl::value_desc("path"), cl::cat(category)};
  cl::alias output{"output", cl::desc("The same as -o"), cl::aliasopt(library)};
  cl::opt<std::string> header{"header", cl::desc("The C header (default: NAME.h beside it)"),
                              cl::value_desc("path"), cl::cat(category)};
  cl::opt<std::string> name{"name", cl::desc("What the C names start with (default: NAME)"),
                            cl::value_desc("text"), cl::cat(category)};
  cl::opt<std::string> linker{"cc", cl::desc("The C compiler that links it (default: cc)"),
                              cl::value_desc("program"), cl::init("cc"), cl::cat(category)};
  cl::opt<Product> product{
      "emit", cl::desc("What to write"), cl::init(Product::Object),
      cl::values(
          clEnumValN(Product::Object, "library", "A shared library and its header (default)"),
          clEnumValN(Product::Llvm, "llvm", "The optimized LLVM IR of that library"),
          clEnumValN(Product::Ptx, "ptx", "Its GPU kernels, as PTX"),
          clEnumValN(Product::Cubin, "cubin", "The same, assembled by the CUDA Toolkit")),
      cl::cat(category)};
  cl::opt<std::string> chip{"chip", cl::desc("The GPU, such as sm_90 (default: sm_80)"),
                            cl::value_desc("name"), cl::init(CompileOptions().chip),
                            cl::cat(category)};
  cl::opt<bool> lineInfo{"line-info", cl::desc("Give the code line tables"), cl::cat(category)};
  cl::opt<bool> printsPrefix{"print-prefix",
                             cl::desc("Print the folder whose include and lib have the runtime"),
                             cl::cat(category)};
  CompilerFlags compiler;
};

/// Replaces the file atomically.
Error writeFile(StringRef target, function_ref<void(raw_ostream &)> print) {
  Error error = replaceFile(target, print);
  return error ? withPlace("cannot write the output", std::move(error)) : Error::success();
}

/// No shell is involved, and of the user's paths the linker sees only the library's own name.
Error linkLibrary(const LibraryFlags &flags, StringRef object, StringRef prefix,
                  StringRef scratch) {
  llvm::ErrorOr<std::string> linker = llvm::sys::findProgramByName(flags.linker);
  if (!linker)
    return makeError("linking needs a C compiler, but '{0}' is not on the PATH; name one with --cc",
                     flags.linker.getValue());
  std::string input = (scratch + "/library.o").str(), output = (scratch + "/library.so").str();
  if (Error error = writeFile(input, [&](raw_ostream &out) { out << object; }))
    return error;

  std::string folder = (prefix + "/lib").str(), runtime = folder + "/libJaggedRuntime.so";
  std::string soname = ("--soname=" + path::filename(flags.library)).str();
  // A search path has no way to quote these.
  std::string search = folder.find_first_of(":$") == std::string::npos ? "--rpath=$ORIGIN:" + folder
                                                                       : "--rpath=$ORIGIN";
  std::string failure;
  if (llvm::sys::ExecuteAndWait(*linker,
                                {*linker, "-shared", "-o", output, input, runtime, "-lm",
                                 "-Xlinker", soname, "-Xlinker", search},
                                std::nullopt, {}, 0, 0, &failure) != 0)
    return makeError("'{0}' could not link the library{1}", *linker,
                     failure.empty() ? "" : ": " + failure);
  auto library = llvm::MemoryBuffer::getFile(output);
  if (!library)
    return makeError("'{0}' has written no library: {1}", *linker, library.getError().message());
  return writeFile(flags.library, [&](raw_ostream &out) { out << (*library)->getBuffer(); });
}

/// Neither output may take the place of the input, of the other, or of a header written by hand.
Error checkOutputs(const LibraryFlags &flags, StringRef header) {
  auto resolve = [](StringRef file) {
    SmallString<128> resolved;
    if (fs::real_path(file, resolved) &&
        !fs::real_path(path::has_parent_path(file) ? path::parent_path(file) : ".", resolved))
      path::append(resolved, path::filename(file));
    return resolved;
  };
  SmallVector<SmallString<128>> taken = {resolve(flags.file)};
  for (StringRef output : {StringRef(flags.library), header}) {
    if (output.empty())
      continue;
    SmallString<128> resolved = resolve(output);
    if (resolved.empty() || (fs::exists(resolved) && !fs::is_regular_file(resolved)))
      return makeError("cannot write '{0}': {1}", output,
                       resolved.empty() ? "its folder does not exist" : "it is not a regular file");
    if (llvm::is_contained(taken, resolved))
      return makeError("the IR file, the library and the header need different paths, but two of "
                       "them are '{0}'",
                       output);
    taken.push_back(resolved);
  }
  if (flags.header.empty() && !header.empty())
    if (auto old = llvm::MemoryBuffer::getFile(header);
        old && !(*old)->getBuffer().starts_with(kHeaderMark))
      return makeError("'{0}' was not written by this tool; to replace it, name it with --header",
                       header);
  return Error::success();
}

} // namespace

Error compileLibrary(int argc, char **argv, const ToolHost &host) {
  StringRef prefix = host.prefix;
  LibraryFlags flags;
  cl::HideUnrelatedOptions({&flags.category, &flags.compiler.category});
  cl::ParseCommandLineOptions(argc, argv,
                              "Compiles an IR file to a shared library and a C header.\n");
  if (flags.printsPrefix) {
    llvm::outs() << prefix << '\n';
    return Error::success();
  }
  if (flags.file.empty() || flags.library.empty())
    return makeError("expected an IR file, and a library after -o; see --help");
  Expected<CompileOptions> options = flags.compiler.get();
  if (!options)
    return options.takeError();
  bool isLibrary = flags.product == Product::Object;
  bool isKernels = flags.product == Product::Ptx || flags.product == Product::Cubin;
  if (isKernels || flags.chip.getNumOccurrences() > 0) {
    if (flags.compiler.target.getNumOccurrences() > 0 && options->target != "cuda")
      return makeError("{0} needs --target=cuda", isKernels ? "this --emit" : "--chip");
    options->target = "cuda";
  }
  if (!isLibrary && !flags.header.empty())
    return makeError("only a library has a header");
  options->chip = flags.chip;
  options->lineInfo = flags.lineInfo;

  StringRef stem = path::filename(flags.library);
  stem = isLibrary ? stem.take_front(stem.rfind(".so")) : path::stem(stem);
  if (stem != "lib")
    stem.consume_front("lib");
  SmallString<128> header(flags.header);
  if (header.empty() && isLibrary)
    path::append(header, path::parent_path(flags.library), stem + ".h");
  if (Error error = checkOutputs(flags, header))
    return error;

  return withModule(flags.file, host, [&](ModuleOp module) -> Error {
    auto exports = findExports(module, flags.name.empty() ? stem : StringRef(flags.name));
    if (!exports)
      return exports.takeError();
    std::unique_ptr<llvm::MemoryBuffer> object =
        compileObjectFile(module, *exports, *options, flags.product);
    if (!object)
      return makeError("cannot compile '{0}'", flags.file.getValue());
    if (!isLibrary)
      return writeFile(flags.library, [&](raw_ostream &out) { out << object->getBuffer(); });
    if (Error error = withTemporaryFolder([&](StringRef scratch) {
          return linkLibrary(flags, object->getBuffer(), prefix, scratch);
        }))
      return error;
    return writeFile(header, [&](raw_ostream &out) { printHeader(out, *exports, *options); });
  });
}

} // namespace mlir::jagged
