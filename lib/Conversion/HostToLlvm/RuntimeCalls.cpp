// These run before the conversion to LLVM, so values cross over by casts that it then cancels.

#include "RuntimeCalls.h"

#include "jagged/Conversion/Passes.h"
#include "jagged/Runtime/Abi.h"
#include "jagged/Support/Emitter.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"

namespace mlir::jagged {
namespace {

namespace abi = ::jagged::abi;

/// Values one after another in an array of 64-bit words, as the ABI lays them out.
class Words {
public:
  Words(Emitter &emit, const LLVMTypeConverter &converter, Value array)
      : emit(emit), converter(converter), array(array) {}

  static int64_t countFor(Type type) {
    if (auto buffer = dyn_cast<MemRefType>(type))
      return abi::getDescriptorWords(buffer.getRank());
    auto vector = dyn_cast<VectorType>(type);
    return abi::kScalarWords * (vector ? 2 * vector.getNumElements() : 1);
  }

  Value load(Type type) {
    return convert(emit.create<LLVM::LoadOp>(converter.convertType(type), advance(type), 8), type);
  }

  void skip(int64_t count) { position += count; }

  void store(Value value) {
    Type type = value.getType();
    emit.create<LLVM::StoreOp>(convert(value, converter.convertType(type)), advance(type), 8);
  }

private:
  Value advance(Type type) {
    auto start = static_cast<int32_t>(std::exchange(position, position + countFor(type)));
    return emit.create<LLVM::GEPOp>(array.getType(), emit.builder.getI64Type(), array,
                                    ArrayRef<LLVM::GEPArg>{start});
  }

  Value convert(Value value, Type type) {
    if (value.getType() == type)
      return value;
    return emit.create<UnrealizedConversionCastOp>(type, value).getResult(0);
  }

  Emitter &emit;
  const LLVMTypeConverter &converter;
  Value array;
  int64_t position = 0;
};

func::FuncOp addFunction(SymbolTable &symbols, Location loc, const Twine &name, TypeRange inputs) {
  auto function =
      func::FuncOp::create(loc, name.str(), FunctionType::get(loc.getContext(), inputs, {}));
  function.setPrivate();
  symbols.insert(function);
  return function;
}

} // namespace

void lowerTasks(scf::ForallOp tasks, const LLVMTypeConverter &converter, SymbolTable &symbols) {
  auto call = cast<func::CallOp>(tasks.getBody()->front());
  OpBuilder builder(tasks.getContext());
  Emitter emit(builder, tasks.getLoc());
  Type pointer = LLVM::LLVMPointerType::get(builder.getContext()), index = builder.getIndexType();
  Value number = tasks.getInductionVar(0);
  Values captures =
      llvm::filter_to_vector(call.getOperands(), [&](Value operand) { return operand != number; });

  func::FuncOp task = addFunction(symbols, emit.loc, "jagged_task", {pointer, index});
  builder.setInsertionPointToEnd(task.addEntryBlock());
  Words received(emit, converter, task.getArgument(0));
  Values operands;
  for (Value operand : call.getOperands())
    operands.push_back(operand == number ? task.getArgument(1) : received.load(operand.getType()));
  emit.create<func::CallOp>(call.getCalleeAttr(), TypeRange(), operands);
  emit.create<func::ReturnOp>();

  builder.setInsertionPointToStart(&tasks->getParentOfType<func::FuncOp>().front());
  int64_t wordCount = 0;
  for (Value capture : captures)
    wordCount += Words::countFor(capture.getType());
  Value array = emit.create<LLVM::AllocaOp>(pointer, builder.getI64Type(),
                                            emit.constant(builder.getI64Type(), wordCount));
  builder.setInsertionPoint(tasks);
  Words sent(emit, converter, array);
  for (Value capture : captures)
    sent.store(capture);
  Values arguments = {emit.index(tasks.getMixedUpperBound()[0]),
                      emit.create<func::ConstantOp>(task.getFunctionType(), task.getSymName()),
                      array};
  if (!symbols.lookup(abi::kParallelFor))
    addFunction(symbols, emit.loc, abi::kParallelFor, ValueRange(arguments).getTypes());
  emit.create<func::CallOp>(abi::kParallelFor, TypeRange(), arguments);
  tasks.erase();
}

func::FuncOp emitEntry(func::FuncOp function, ArrayRef<int64_t> signature,
                       const LLVMTypeConverter &converter, SymbolTable &symbols) {
  OpBuilder builder(function.getContext());
  Emitter emit(builder, function.getLoc());
  Type pointer = LLVM::LLVMPointerType::get(builder.getContext());
  func::FuncOp entry = addFunction(symbols, emit.loc, "jagged_entry", {pointer, pointer});
  builder.setInsertionPointToEnd(entry.addEntryBlock());

  Words arguments(emit, converter, entry.getArgument(0));
  Values operands;
  const int64_t *parameter = signature.data() + abi::kHeaderWords;
  for (int64_t left = signature[abi::kArgumentsWord]; left > 0; --left) {
    int64_t passing = parameter[2], rank = parameter[3];
    bool isScalar = static_cast<abi::Passing>(passing) == abi::Passing::Scalar;
    if ((passing & abi::kListedBit) != 0)
      arguments.skip(isScalar ? abi::kScalarWords : abi::getDescriptorWords(rank));
    else
      operands.push_back(arguments.load(function.getArgumentTypes()[operands.size()]));
    parameter += 4 + rank;
  }
  auto call = emit.create<func::CallOp>(function, operands);
  // The flags that deallocation has added are not needed: the runtime knows what it allocated.
  Words results(emit, converter, entry.getArgument(1));
  for (Value result : call.getResults().take_front(signature[abi::kResultsWord]))
    results.store(result);
  emit.create<func::ReturnOp>();
  return entry;
}

void emitFunctionRecord(ModuleOp module, StringRef name, StringAttr entry,
                        DenseI64ArrayAttr signature) {
  auto builder = OpBuilder::atBlockEnd(module.getBody());
  Emitter emit(builder, module.getLoc());
  Type pointer = LLVM::LLVMPointerType::get(builder.getContext());
  std::string notes;
  if (auto all = module->getAttrOfType<ArrayAttr>(kNotesAttrName))
    for (StringRef note : all.getAsValueRange<StringAttr>())
      notes += note.str() + '\0';
  SmallVector<int64_t> all(signature.asArrayRef());
  all.resize(all.size() + notes.size() / sizeof(int64_t) + 1);
  llvm::copy(notes, reinterpret_cast<char *>(&all[signature.size()]));
  auto words = LLVM::LLVMArrayType::get(builder.getI64Type(), all.size());
  auto type = LLVM::LLVMStructType::getLiteral(builder.getContext(), {pointer, words});
  auto global = emit.create<LLVM::GlobalOp>(type, /*isConstant=*/true, LLVM::Linkage::External,
                                            (abi::kFunctionPrefix + name).str(), Attribute());
  builder.createBlock(&global.getInitializerRegion());
  Values fields = {emit.create<LLVM::AddressOfOp>(pointer, entry.getValue()),
                   emit.create<LLVM::ConstantOp>(words, builder.getI64TensorAttr(all))};
  Value record = emit.create<LLVM::PoisonOp>(type);
  for (auto [position, field] : llvm::enumerate(fields))
    record = emit.create<LLVM::InsertValueOp>(record, field, static_cast<int64_t>(position));
  emit.create<LLVM::ReturnOp>(record);
}

} // namespace mlir::jagged
