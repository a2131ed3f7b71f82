// The dialect's part of reading bytecode. MLIR's reader trusts the structure of a file, and can
// crash on a damaged one by itself. So this stands in for it, and gives any numbers and types.

#include "Fuzz.h"

#include "jagged/Dialect/Jagged/IR/JaggedTypes.h"

#include "mlir/AsmParser/AsmParser.h"
#include "mlir/Bytecode/BytecodeImplementation.h"

namespace mlir::jagged::fuzz {
namespace {

class AnyReader : public DialectBytecodeReader {
public:
  AnyReader(const BytecodeDialectInterface &dialect, StringRef input)
      : dialect(dialect), input(input) {}

  LogicalResult readVarInt(uint64_t &number) override {
    if (input.empty())
      return emitError("the file ends");
    number = takeNumber(input);
    return success();
  }

  LogicalResult readSignedVarInt(int64_t &number) override {
    uint64_t zigzag = 0;
    LogicalResult result = readVarInt(zigzag);
    number = static_cast<int64_t>(zigzag >> 1 ^ -(zigzag & 1));
    return result;
  }

  LogicalResult readType(Type &type) override {
    static constexpr StringRef kOthers[] = {
        "i64", "i32", "ui32", "i0", "i1", "i129", "index", "f32", "tf32", "complex<f128>", "none"};
    uint64_t choice = takeNumber(input);
    type = choice < std::size(kOthers) ? parseType(kOthers[choice], getContext())
                                       : dialect.readType(*this);
    return success(type != nullptr);
  }

  InFlightDiagnostic emitError(const Twine &message = {}) const override {
    return mlir::emitError(UnknownLoc::get(getContext()), message);
  }
  MLIRContext *getContext() const override { return dialect.getContext(); }
  uint64_t getBytecodeVersion() const override { return 0; }

  // The dialect stores none of these.
  FailureOr<const DialectVersion *> getDialectVersion(StringRef) const override { return {}; }
  LogicalResult readAttribute(Attribute &) override { return failure(); }
  LogicalResult readOptionalAttribute(Attribute &) override { return failure(); }
  FailureOr<APInt> readAPIntWithKnownWidth(unsigned) override { return {}; }
  FailureOr<APFloat> readAPFloatWithKnownSemantics(const llvm::fltSemantics &) override {
    return {};
  }
  LogicalResult readString(StringRef &) override { return failure(); }
  LogicalResult readBlob(ArrayRef<char> &) override { return failure(); }
  LogicalResult readBool(bool &) override { return failure(); }
  FailureOr<AsmDialectResourceHandle> readResourceHandle() override { return {}; }

private:
  const BytecodeDialectInterface &dialect;
  StringRef input;
};

} // namespace

void fuzzBytecode(StringRef input) {
  const auto &dialect = *getContext()
                             .getOrLoadDialect<JaggedDialect>()
                             ->getRegisteredInterface<BytecodeDialectInterface>();
  AnyReader reader(dialect, input);
  Type type = dialect.readVersion(reader) ? dialect.readType(reader) : Type();
  if (!type)
    return require(!takeDiagnostics().empty(), "bad bytecode gets a diagnostic");
  std::string text = print(type);
  require(parseType(text, &getContext()) == type, "text can say every type, such as " + text);
  for (Type storage : getStorageTypes(type))
    require(parseType(print(storage), &getContext()) == storage, "valid storage for " + text);
}

} // namespace mlir::jagged::fuzz
