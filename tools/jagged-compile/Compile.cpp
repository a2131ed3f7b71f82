// Compiles an IR file to a shared library and its C header.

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
  cl::opt<std::string> library{"o", cl::desc("The shared library, such as libNAME.so"),
                               cl::value_desc("path"), cl::cat(category)};
  cl::alias output{"output", cl::desc("The same as -o"), cl::aliasopt(library)};
  cl::opt<std::string> header{"header", cl::desc("The C header (default: NAME.h beside it)"),
                              cl::value_desc("path"), cl::cat(category)};
  cl::opt<std::string> name{"name", cl::desc("What the C names start with (default: NAME)"),
                            cl::value_desc("text"), cl::cat(category)};
  cl::opt<std::string> linker{"cc", cl::desc("The C compiler that links it (default: cc)"),
                              cl::value_desc("program"), cl::init("cc"), cl::cat(category)};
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
  if (flags.header.empty())
    if (auto old = llvm::MemoryBuffer::getFile(header);
        old && !(*old)->getBuffer().starts_with(kHeaderMark))
      return makeError("'{0}' was not written by this tool; to replace it, name it with --header",
                       header);
  return Error::success();
}

} // namespace

Error compileLibrary(int argc, char **argv, StringRef prefix) {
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

  StringRef stem = path::filename(flags.library);
  stem = stem.take_front(stem.rfind(".so"));
  if (stem != "lib")
    stem.consume_front("lib");
  SmallString<128> header(flags.header);
  if (header.empty())
    path::append(header, path::parent_path(flags.library), stem + ".h");
  if (Error error = checkOutputs(flags, header))
    return error;

  return withModule(flags.file, [&](ModuleOp module) -> Error {
    auto exports = findExports(module, flags.name.empty() ? stem : StringRef(flags.name));
    if (!exports)
      return exports.takeError();
    std::unique_ptr<llvm::MemoryBuffer> object = compileObjectFile(module, *exports, *options);
    if (!object)
      return makeError("cannot compile '{0}'", flags.file.getValue());
    if (Error error = withTemporaryFolder([&](StringRef scratch) {
          return linkLibrary(flags, object->getBuffer(), prefix, scratch);
        }))
      return error;
    return writeFile(header, [&](raw_ostream &out) { printHeader(out, *exports, *options); });
  });
}

} // namespace mlir::jagged
