// The kinds of table, their syntax, and the rules of the ops on them.

#include "Rules.h"
#include "TableSyntax.h"

#include "jagged/Support/ElementTypes.h"

#include "mlir/IR/Builders.h"
#include "mlir/IR/DialectImplementation.h"
#include "llvm/ADT/TypeSwitch.h"

#define GET_ATTRDEF_CLASSES
#include "jagged/Dialect/Jagged/IR/JaggedAttributes.cpp.inc"

namespace mlir::jagged {

void JaggedDialect::registerAttributes() {
  addAttributes<SortedTableAttr, IndexedTableAttr, HashedTableAttr, StatelessTableAttr>();
}

LogicalResult HashedTableAttr::verify(function_ref<InFlightDiagnostic()> emitError, int64_t buckets,
                                      int64_t maxProbe, int64_t idRange, int64_t reserved, bool,
                                      int64_t firstBucket, int64_t totalBuckets) {
  if (buckets < 1)
    return emitError() << "expected at least 1 bucket, but there are " << buckets;
  int64_t total = totalBuckets == 0 ? buckets : totalBuckets;
  if (firstBucket < 0 || total < buckets || firstBucket > total - buckets)
    return emitError() << "expected the " << buckets << " buckets from " << firstBucket
                       << " on to be among the " << total << " in total";
  if (maxProbe < 1 || !llvm::isInt<32>(maxProbe))
    return emitError() << "expected max_probe from 1 to 2^31-1, but it is " << maxProbe;
  if (idRange < 0 || reserved < 0)
    return emitError() << "expected id_range and reserved not to be negative, but they are "
                       << idRange << " and " << reserved;
  return success();
}

LogicalResult StatelessTableAttr::verify(function_ref<InFlightDiagnostic()> emitError, int64_t size,
                                         int64_t) {
  if (size < 1)
    return emitError() << "expected at least 1 slot, but there are " << size;
  return success();
}

size_t RemapOp::countOperands(Attribute table) {
  if (isa<SortedTableAttr>(table))
    return 3;
  return isa<StatelessTableAttr>(table) ? 0 : 1;
}

ParseResult parseTables(OpAsmParser &parser, ArrayAttr &tables,
                        SmallVectorImpl<OpAsmParser::UnresolvedOperand> &operands) {
  SmallVector<Attribute> kinds;
  auto parseTable = [&]() -> ParseResult {
    SMLoc start = parser.getCurrentLocation();
    StringRef name;
    OptionalParseResult parsed = generatedAttributeParser(parser, &name, {}, kinds.emplace_back());
    if (!parsed.has_value())
      return parser.emitError(start, "expected sorted, indexed, hashed or stateless");
    if (failed(*parsed) || parser.parseOperandList(operands, AsmParser::Delimiter::Paren))
      return failure();
    return failure(isa<SortedTableAttr>(kinds.back()) &&
                   (parser.parseKeyword("miss") || parser.parseOperand(operands.emplace_back())));
  };
  if (parser.parseCommaSeparatedList(parseTable))
    return failure();
  tables = parser.getBuilder().getArrayAttr(kinds);
  return success();
}

void printTables(OpAsmPrinter &printer, Operation *, ArrayAttr tables, OperandRange operands) {
  printer << " ";
  llvm::interleaveComma(tables, printer, [&](Attribute table) {
    OperandRange own = operands.take_front(RemapOp::countOperands(table));
    operands = operands.drop_front(own.size());
    (void)generatedAttributePrinter(table, printer);
    if (isa<SortedTableAttr>(table))
      printer << "(" << own.drop_back() << ") miss " << own.back();
    else
      printer << "(" << own << ")";
  });
}

static Type getWordsType(MLIRContext *context) {
  return RankedTensorType::get(ShapedType::kDynamic, IntegerType::get(context, 64));
}

/// Adds the type of the slots for `input`.
template <typename Op>
static LogicalResult inferSlots(OptionalLoc loc, Value input, Types &types) {
  auto ids = dyn_cast<RankedTensorType>(getStorageTypes(input.getType()).front());
  Type element = ids ? ids.getElementType() : input.getType();
  if (!ids || !element.isIntOrIndex() || !isNumberType(element))
    return Constraints<Op>{loc}.violated(
        1, "expected ids that are integers of 2 to 64 bits, but they are ", element);
  if (!std::is_same_v<Op, RemapOp> && ids.getRank() == 0)
    return Constraints<Op>{loc}.violated(1, "expected ids of at least 1 axis, but they have 0");
  Type slot = IntegerType::get(input.getContext(), 64);
  if (auto tensor = dyn_cast<JaggedTensorType>(input.getType()))
    return add(types, JaggedTensorType::get(tensor.getLayout(), tensor.getInnerShape(), slot));
  return add(types, RankedTensorType::get(ids.getShape(), slot));
}

template <typename Op>
static LogicalResult checkSlotCount(OptionalLoc loc, int constraint, Value ids, Value slots) {
  if (differ(rowsOf(ids), rowsOf(slots)))
    return Constraints<Op>{loc}.violated(constraint, "expected ", rowsOf(ids),
                                         " slots, one for each sorted id, but there are ",
                                         rowsOf(slots));
  return success();
}

static bool isRowsOfScalars(Type type) {
  auto tensor = dyn_cast<JaggedTensorType>(type);
  return tensor && tensor.getRank() == 2;
}

static LogicalResult checkKeys(OptionalLoc loc, RemapOp::Adaptor op) {
  Constraints<RemapOp> constraints{loc};
  auto tables = static_cast<int64_t>(op.getTables().size());
  if (tables == 0 || (op.getKeys().empty() && tables > 1))
    return constraints.violated(3, "expected 1 table, or more with keys, but there are ", tables);
  for (int64_t table : op.getKeys())
    if (table < -1 || table >= tables)
      return constraints.violated(4, "expected keys from -1 to ", tables - 1, ", but one is ",
                                  table);
  if (op.getKeys().size() != op.getKeyRows().size())
    return constraints.violated(4, "expected a row count for each of ", op.getKeys().size(),
                                " keys, but there are ", op.getKeyRows().size());
  if (!op.getKeys().empty() && !isRowsOfScalars(op.getInput().getType()))
    return constraints.violated(4, "expected rows of single ids for keys, but the input is ",
                                op.getInput().getType());
  return success();
}

LogicalResult checkTableOperands(OptionalLoc loc, ArrayAttr tables, ValueRange operands) {
  Constraints<RemapOp> constraints{loc};
  ValueRange left = operands;
  for (auto [number, table] : llvm::enumerate(tables)) {
    ValueRange own = left.take_front(RemapOp::countOperands(table));
    left = left.drop_front(own.size());
    auto isInPlace = [](auto operand) {
      return isa<RankedTensorType>(operand.value().getType()) == (operand.index() < 2);
    };
    if (own.size() != RemapOp::countOperands(table) ||
        !llvm::all_of(llvm::enumerate(own), isInPlace))
      return constraints.violated(3, "expected the operands of ", table, " for table ", number);
    if (isa<SortedTableAttr>(table) && failed(checkSlotCount<RemapOp>(loc, 2, own[0], own[1])))
      return failure();
  }
  if (!left.empty())
    return constraints.violated(3, "expected each operand to belong to a table, but ", left.size(),
                                " are left");
  return success();
}

LogicalResult RemapOp::inferReturnTypes(MLIRContext *, OptionalLoc loc, Adaptor op, Types &types) {
  if (failed(checkTableOperands(loc, op.getTables(), op.getTableOperands())) ||
      failed(checkKeys(loc, op)))
    return failure();
  return inferSlots<RemapOp>(loc, op.getInput(), types);
}

Size RemapOp::describeSize(OpResult, unsigned axis) { return Size::of(getInput(), axis); }

bool RemapOp::mapsItems(OpOperand &use) { return use == getInputMutable() && getKeys().empty(); }

static bool cannotFault(RemapOp op) {
  if (!op.getKeys().empty())
    return false;
  OperandRange table = op.getTableOperands();
  return isa<StatelessTableAttr>(op.getTables()[0]) ||
         (isa<SortedTableAttr>(op.getTables()[0]) && denseType(table[0]).hasStaticShape() &&
          table[0].getType() == table[1].getType());
}

Speculation::Speculatability RemapOp::getSpeculatability() {
  return speculateOnValidRows(*this, cannotFault(*this));
}

FusionCost RemapOp::getFusionCost() { return {1, /*isExpensive=*/true}; }

LogicalResult IndexTableOp::inferReturnTypes(MLIRContext *context, OptionalLoc loc, Adaptor op,
                                             Types &types) {
  types.push_back(getWordsType(context));
  if (size_t count = op.getEarlier().size(); count != 0 && count != 2)
    return Constraints<IndexTableOp>{loc}.violated(
        2, "expected an index and its ids after `from`, but there are ", count, " operands");
  return checkSlotCount<IndexTableOp>(loc, 1, op.getSortedIds(), op.getSlots());
}

LogicalResult AppendIdsOp::inferReturnTypes(MLIRContext *context, OptionalLoc loc, Adaptor op,
                                            Types &types) {
  SmallVector<Type> slots;
  types.push_back(getWordsType(context));
  return inferSlots<AppendIdsOp>(loc, op.getInput(), slots);
}

static LogicalResult addEvictedAndCounts(MLIRContext *context, Types &types) {
  types.push_back(getWordsType(context));
  types.append(3, IndexType::get(context));
  return success();
}

LogicalResult UpdateSortedOp::inferReturnTypes(MLIRContext *context, OptionalLoc, Adaptor,
                                               Types &types) {
  types.append(4, getWordsType(context));
  return addEvictedAndCounts(context, types);
}

LogicalResult UpdateSortedOp::verify() {
  Constraints<UpdateSortedOp> constraints{getLoc()};
  JaggedTensorType history = getHistory().getType();
  if (!isRowsOfScalars(history) || !history.getElementType().isSignlessInteger(64))
    return constraints.violated(2, "expected a history of rows of i64, but it is ", history);
  if (double decay = getDecay().convertToDouble(); std::isnan(decay) || decay < 0 || decay > 64)
    return constraints.violated(3, "expected a decay from 0 to 64, but it is ", decay);
  if ((getFilter() == Filter::Chance) != static_cast<bool>(getRandom()))
    return constraints.violated(4, "expected random numbers if and only if the filter is chance");
  return success();
}

/// An update gives the lists of the table in the order in which it takes them.
Size UpdateSortedOp::describeSize(OpResult result, unsigned) {
  return result.getResultNumber() < 4 ? Size::of(getSortedIds(), 0) : Size();
}

LogicalResult UpdateHashedOp::inferReturnTypes(MLIRContext *context, OptionalLoc loc, Adaptor op,
                                               Types &types) {
  if (op.getOperands().size() < 3 || failed(inferSlots<UpdateHashedOp>(loc, op.getInput(), types)))
    return failure();
  types.append({op.getIds().getType(), op.getExpiry().getType()});
  return addEvictedAndCounts(context, types);
}

LogicalResult UpdateHashedOp::verify() {
  if (getRandom() && getTable().getReserved() == 0)
    return Constraints<UpdateHashedOp>{getLoc()}.violated(
        3, "expected reserved slots for the ids that do not opt in, but there are 0");
  return success();
}

Size UpdateHashedOp::describeSize(OpResult result, unsigned axis) {
  unsigned number = result.getResultNumber();
  return number < 3 ? Size::of(getOperand(number), axis) : Size();
}

} // namespace mlir::jagged
