#include "Header.h"

#include "jagged/Dialect/Jagged/IR/JaggedTypes.h"
#include "jagged/Pipelines/CpuModel.h"
#include "jagged/Runtime/Abi.h"
#include "jagged/Support/ElementTypes.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/ConvertUTF.h"
#include "llvm/Support/Unicode.h"

namespace mlir::jagged {
namespace {

using ::jagged::abi::kFunctionPrefix;

/// Any byte that a C name cannot hold there becomes `_` and two hexadecimal digits.
std::string toIdentifier(StringRef text) {
  std::string name;
  for (char byte : text)
    if (llvm::isAlpha(byte) || byte == '_' || (llvm::isDigit(byte) && !name.empty()))
      name += byte;
    else
      name += "_" + llvm::toHex(StringRef(&byte, 1));
  return name;
}

/// A name as MLIR reads it. Only what shows stays unescaped, so that it cannot end a comment.
std::string spell(StringRef name) {
  std::string text = "@\"";
  llvm::raw_string_ostream out(text);
  while (!name.empty()) {
    StringRef letter = name.take_front(llvm::getNumBytesForUTF8(name.front()));
    if (letter.size() > 1 && llvm::sys::unicode::columnWidthUTF8(letter) > 0)
      out << letter;
    else
      llvm::printEscapedString(letter, out);
    name = name.drop_front(letter.size());
  }
  return text + '"';
}

/// One tensor of the boundary. A scalar that has a C type is passed as that.
struct HeaderParameter {
  std::string name, scalarType;
  Type type;
};

std::string findScalarType(Type type) {
  if (isa<TensorType>(type))
    return "";
  auto [code, bits, lanes] = getDLPackType(type);
  if (code == kDLBool)
    return "bool";
  if (type.isF32() || type.isF64())
    return type.isF32() ? "float" : "double";
  if ((code != kDLInt && code != kDLUInt) || bits > 64)
    return "";
  return llvm::formatv("{0}int{1}_t", code == kDLUInt ? "u" : "", static_cast<unsigned>(bits));
}

SmallVector<HeaderParameter> listParameters(TypeRange types, StringRef role) {
  SmallVector<HeaderParameter> parameters;
  for (auto [position, type] : llvm::enumerate(types)) {
    size_t firstOffsets = isa<JaggedTensorType>(type) ? 1 : 0;
    for (auto [number, part] : llvm::enumerate(getStorageTypes(type))) {
      std::string name = (role + Twine(position)).str();
      if (isa<KeyedType>(type))
        name += "_part" + std::to_string(number);
      else if (getLayoutType(type))
        name += number < firstOffsets ? "_values"
                                      : "_offsets" + std::to_string(number - firstOffsets + 1);
      parameters.push_back({name, findScalarType(part), part});
    }
  }
  return parameters;
}

void printFunction(raw_ostream &out, func::FuncOp function, StringRef symbol) {
  auto arguments = listParameters(function.getArgumentTypes(), "argument");
  auto results = listParameters(function.getResultTypes(), "result");
  StringRef name = symbol.drop_front(StringRef(kFunctionPrefix).size());
  out << "extern const JaggedFunction " << symbol << ";\n\n"
      << "/// " << spell(function.getName()) << ": " << function.getFunctionType() << '\n';
  for (auto [position, result] : llvm::enumerate(results))
    out << "/// results[" << position << "] is " << result.name << ": " << result.type << '\n';
  out << "static inline JaggedStatus " << name << "(\n    const JaggedContext *context,\n";
  for (const HeaderParameter &argument : arguments)
    out << "    " << (argument.scalarType.empty() ? "const DLTensor *" : argument.scalarType + ' ')
        << argument.name << ", // " << argument.type << '\n';
  out << "    JaggedResult *results) {\n";

  if (!arguments.empty())
    out << "  const DLTensor arguments[] = {\n";
  for (const HeaderParameter &argument : arguments) {
    if (argument.scalarType.empty()) {
      out << "      *" << argument.name << ",\n";
      continue;
    }
    DLDataType type = getDLPackType(argument.type);
    out << "      {&" << argument.name << ", {kDLCPU, 0}, 0, {" << unsigned{type.code} << ", "
        << unsigned{type.bits} << ", 1}, NULL, NULL, 0},\n";
  }
  out << (arguments.empty() ? "" : "  };\n") << "  return jaggedInvoke(&" << symbol << ", context, "
      << (arguments.empty() ? "NULL" : "arguments") << ", " << arguments.size()
      << ", results);\n}\n\n";
}

} // namespace

Expected<SmallVector<ExportedFunction>> findExports(ModuleOp module, StringRef library) {
  SmallVector<ExportedFunction> exports;
  llvm::StringMap<StringRef> owners;
  for (auto function : module.getOps<func::FuncOp>()) {
    if (function.isExternal() || !function.isPublic())
      continue;
    std::string name = toIdentifier((library + "_" + function.getName()).str());
    if (auto [owner, isNew] = owners.try_emplace(name, function.getName()); !isNew)
      return makeError("{0} and {1} would both be named {2} in C; rename one", spell(owner->second),
                       spell(function.getName()), name);
    exports.push_back({function, kFunctionPrefix + name});
  }
  if (exports.empty())
    return makeError("the file defines no public function");
  return exports;
}

void printHeader(raw_ostream &out, ArrayRef<ExportedFunction> exports,
                 const CompileOptions &options) {
  out << kHeaderMark << " for --target=" << options.target
      << " --cpu=" << llvm::cantFail(CpuModel::find(options.cpu)).name << ".\n"
      << "// jaggedInvoke says what the functions take and give.\n\n"
      << "#pragma once\n\n#include <jagged-c/Runtime.h>\n\n"
      << "#ifdef __cplusplus\nextern \"C\" {\n#endif\n\n";
  for (const ExportedFunction &exported : exports)
    printFunction(out, exported.function, exported.symbol);
  out << "#ifdef __cplusplus\n}\n#endif\n";
}

} // namespace mlir::jagged
