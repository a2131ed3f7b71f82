// Runs one function of an IR file, and prints or saves its results.

#include "Inputs.h"
#include "Npy.h"
#include "Printing.h"

#include "driver/Commands.h"

#include "jagged/Compiler/Program.h"
#include "jagged/Dialect/Jagged/IR/JaggedTypes.h"
#include "jagged/Support/ElementTypes.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "llvm/Support/FileSystem.h"

#include <map>

namespace mlir::jagged {
namespace {

struct Options {
  cl::OptionCategory category{"jagged-run options"};
  cl::opt<std::string> file{cl::Positional, cl::Required, cl::desc("<IR file>"), cl::cat(category)};
  cl::list<std::string> positionalInputs{cl::Positional, cl::desc("<literal or .npy file>..."),
                                         cl::cat(category)};
  cl::list<std::string> namedInputs{"input", cl::desc("The next input: a literal or a .npy file"),
                                    cl::value_desc("input"), cl::cat(category)};
  /// A negative number looks like an unknown option.
  cl::list<std::string> unknown{cl::Sink, cl::cat(category)};
  cl::list<std::string> outputs{"output", cl::desc("Save the next result tensor as a .npy file"),
                                cl::value_desc("path"), cl::cat(category)};
  cl::opt<std::string> function{
      "function", cl::desc("The function to run (default: main, or the only public one)"),
      cl::value_desc("name"), cl::cat(category)};
  CompilerFlags compiler;
};

} // namespace

/// The inputs in the order of the command line, however each was spelled.
static Expected<SmallVector<std::string>> getInputs(const Options &options) {
  for (StringRef text : options.unknown)
    if (text.find_first_of("0123456789.") != 1 && !text.starts_with_insensitive("-inf") &&
        !text.starts_with_insensitive("-nan"))
      return makeError("unknown option {0}; see --help", quote(text));
  std::map<unsigned, std::string> byPosition;
  auto add = [&](const cl::list<std::string> &list) {
    for (auto [index, input] : llvm::enumerate(list))
      byPosition[list.getPosition(index)] = input;
  };
  add(options.positionalInputs);
  add(options.namedInputs);
  add(options.unknown);
  return llvm::to_vector(llvm::make_second_range(byPosition));
}

static Expected<func::FuncOp> findFunction(ModuleOp module, StringRef name) {
  name.consume_front("@");
  SmallVector<StringRef> names;
  SmallVector<func::FuncOp> publicFunctions;
  for (auto function : module.getOps<func::FuncOp>()) {
    if (function.isExternal())
      continue;
    if (function.getName() == (name.empty() ? "main" : name))
      return function;
    names.push_back(function.getName());
    if (function.isPublic())
      publicFunctions.push_back(function);
  }
  if (names.empty())
    return makeError("the file defines no function");
  if (!name.empty())
    return makeError("no function is named '{0}'; the file defines: {1}", name,
                     llvm::iterator_range(names));
  if (publicFunctions.size() != 1)
    return makeError("choose a function with --function; the file defines: {0}",
                     llvm::iterator_range(names));
  return publicFunctions.front();
}

/// A keyed tensor is given and printed as its parts.
static SmallVector<Type> splitKeyed(ArrayRef<Type> types) {
  SmallVector<Type> parts;
  for (Type type : types) {
    auto keyed = dyn_cast<KeyedType>(type);
    parts.append(keyed ? keyed.getPartTypes() : SmallVector<Type>{type});
  }
  return parts;
}

/// The element type of each tensor that stands for one of `types`, if they can all be passed.
static Expected<SmallVector<Type>> getElementTypes(ArrayRef<Type> types, StringRef role) {
  SmallVector<Type> elementTypes;
  for (auto [index, type] : llvm::enumerate(types)) {
    for (Type storageType : getStorageTypes(type)) {
      auto tensor = dyn_cast<RankedTensorType>(storageType);
      elementTypes.push_back(tensor ? tensor.getElementType() : storageType);
      if ((!isElementType(elementTypes.back()) && !isQuantizedPerAxis(elementTypes.back())) ||
          (tensor && tensor.getRank() > kMaxRank))
        return makeError("{0} {1} ({2}): expected a scalar, a layout, or a jagged or ranked tensor "
                         "of scalars with at most {3} axes",
                         role, index, type, kMaxRank);
    }
  }
  return elementTypes;
}

static Expected<SmallVector<Array, 2>>
invoke(const Program &program, MutableArrayRef<Array> arguments, ArrayRef<Type> elementTypes) {
  SmallVector<DLTensor> tensors;
  for (Array &argument : arguments)
    tensors.push_back(argument.asDLTensor());
  SmallVector<JaggedResult> results(jaggedFunctionResultCount(program.getFunction()));
  if (jaggedInvoke(program.getFunction(), nullptr, tensors.data(), tensors.size(),
                   results.data()) != JAGGED_OK)
    return makeError("{0}", jaggedLastError());
  SmallVector<Array, 2> arrays;
  for (auto [type, result] : llvm::zip_equal(elementTypes, results))
    arrays.push_back(Array::adopt(type, result.tensor));
  return arrays;
}

static Error saveResults(ArrayRef<std::string> paths, ArrayRef<Array> results) {
  namespace fs = llvm::sys::fs;
  for (auto [path, result] : llvm::zip_equal(paths, results)) {
    // A finished file is renamed to its path, which would replace a link, a pipe or a device.
    SmallString<128> target;
    if (fs::real_path(path, target))
      target = path;
    else if (!fs::is_regular_file(target) && target != "/dev/null")
      return makeError("cannot save a result: '{0}' is not a regular file", path);
    if (Error error = writeNpy(target, result))
      return withPlace("cannot save a result", std::move(error));
  }
  return Error::success();
}

static Error printResults(ArrayRef<Type> types, ArrayRef<Array> results) {
  for (auto [index, type] : llvm::enumerate(types)) {
    size_t count = getStorageTypes(type).size();
    if (Error error = printResult(llvm::outs(), type, results.take_front(count)))
      return withPlace("result " + Twine(index), std::move(error));
    results = results.drop_front(count);
  }
  llvm::outs().flush();
  std::error_code code = llvm::outs().error();
  llvm::outs().clear_error();
  return code ? makeError("cannot print the results: {0}", code.message()) : Error::success();
}

static Error runModule(ModuleOp module, const Options &options, ArrayRef<std::string> inputs,
                       const CompileOptions &compileOptions) {
  Expected<func::FuncOp> function = findFunction(module, options.function);
  if (!function)
    return function.takeError();

  // All that the command line can get wrong is found before the slow step, compiling.
  auto type = FunctionType::get(module.getContext(), splitKeyed(function->getArgumentTypes()),
                                splitKeyed(function->getResultTypes()));
  if (Error error = getElementTypes(type.getInputs(), "argument").takeError())
    return error;
  Expected<SmallVector<Type>> resultElements = getElementTypes(type.getResults(), "result");
  if (!resultElements)
    return resultElements.takeError();
  if (!options.outputs.empty() && options.outputs.size() != resultElements->size())
    return makeError("expected {0} --output path(s), one for each result tensor, found {1} (a "
                     "jagged tensor is its values, then its offsets)",
                     resultElements->size(), options.outputs.size());
  Expected<SmallVector<Array, 2>> arguments = readArguments(type.getInputs(), inputs);
  if (!arguments)
    return arguments.takeError();

  std::unique_ptr<Program> program = Program::compile(module, function->getName(), compileOptions);
  if (!program)
    return makeError("cannot compile '{0}'", function->getName());
  Expected<SmallVector<Array, 2>> results = invoke(*program, *arguments, *resultElements);
  if (!results)
    return results.takeError();
  return options.outputs.empty() ? printResults(type.getResults(), *results)
                                 : saveResults(options.outputs, *results);
}

Error runFunction(int argc, char **argv, const ToolHost &host) {
  Options options;
  cl::HideUnrelatedOptions({&options.category, &options.compiler.category});
  cl::ParseCommandLineOptions(argc, argv, "Runs one function of an IR file.\n");
  Expected<SmallVector<std::string>> inputs = getInputs(options);
  if (!inputs)
    return inputs.takeError();
  Expected<CompileOptions> compileOptions = options.compiler.get();
  if (!compileOptions)
    return compileOptions.takeError();
  return withModule(options.file, host, [&](ModuleOp module) {
    return runModule(module, options, *inputs, *compileOptions);
  });
}

} // namespace mlir::jagged
