// The items of an index as text and as an attribute, in which a unit stands for the next operand,
// an array of three for a slice, and the strings below for the rest.

#include "jagged/Dialect/Jagged/IR/Indexing.h"

#include "mlir/Dialect/Utils/StaticValueUtils.h"

namespace mlir::jagged {

using Operands = SmallVectorImpl<OpAsmParser::UnresolvedOperand>;

/// An operand or an integer, or "none" if neither comes next.
static ParseResult parseNumber(OpAsmParser &parser, Operands &operands, Attribute &number) {
  Builder &builder = parser.getBuilder();
  OpAsmParser::UnresolvedOperand operand;
  if (OptionalParseResult parsed = parser.parseOptionalOperand(operand); parsed.has_value()) {
    operands.push_back(operand);
    number = builder.getUnitAttr();
    return *parsed;
  }
  int64_t integer = 0;
  OptionalParseResult parsed = parser.parseOptionalInteger(integer);
  number = parsed.has_value() ? Attribute(builder.getI64IntegerAttr(integer))
                              : builder.getStringAttr("none");
  return parsed.has_value() ? *parsed : success();
}

ParseResult parseIndexItems(OpAsmParser &parser, ArrayAttr &items, Operands &operands) {
  Builder &builder = parser.getBuilder();
  SmallVector<Attribute> parsed;
  auto parseItem = [&]() -> ParseResult {
    if (succeeded(parser.parseOptionalEllipsis())) {
      parsed.push_back(builder.getStringAttr("ellipsis"));
      return success();
    }
    if (succeeded(parser.parseOptionalKeyword("new"))) {
      parsed.push_back(builder.getStringAttr("new"));
      return success();
    }
    SmallVector<Attribute, 3> parts;
    do {
      if (parseNumber(parser, operands, parts.emplace_back()))
        return failure();
    } while (parts.size() < 3 && succeeded(parser.parseOptionalColon()));
    if (parts.size() == 1 && isa<StringAttr>(parts.front()))
      return parser.emitError(parser.getCurrentLocation(),
                              "expected an operand, an integer, a slice, '...' or 'new'");
    bool isSlice = parts.size() > 1;
    parts.resize(3, builder.getStringAttr("none"));
    parsed.push_back(isSlice ? builder.getArrayAttr(parts) : parts.front());
    return success();
  };
  if (parser.parseCommaSeparatedList(AsmParser::Delimiter::Square, parseItem))
    return failure();
  items = builder.getArrayAttr(parsed);
  return success();
}

void printIndexItems(OpAsmPrinter &printer, Operation *, ArrayAttr items, OperandRange operands) {
  auto operand = operands.begin();
  auto printNumber = [&](Attribute number) {
    if (isa<UnitAttr>(number))
      printer << *operand++;
    else if (auto integer = dyn_cast<IntegerAttr>(number))
      printer << integer.getInt();
  };
  printer << "[";
  llvm::interleaveComma(items, printer, [&](Attribute item) {
    if (auto word = dyn_cast<StringAttr>(item)) {
      printer << (word == "new" ? "new" : "...");
    } else if (auto slice = dyn_cast<ArrayAttr>(item)) {
      llvm::interleave(slice.getValue().drop_back(isa<StringAttr>(slice[2]) ? 1 : 0), printer,
                       printNumber, ":");
    } else {
      printNumber(item);
    }
  });
  printer << "]";
}

ArrayAttr encodeIndexItems(MLIRContext *context, ArrayRef<IndexItem> items,
                           SmallVectorImpl<Value> &operands) {
  Builder builder(context);
  auto encode = [&](OpFoldResult number) -> Attribute {
    if (!number)
      return builder.getStringAttr("none");
    if (isa<Attribute>(number))
      return builder.getI64IntegerAttr(*getConstantIntValue(number));
    operands.push_back(cast<Value>(number));
    return builder.getUnitAttr();
  };
  return builder.getArrayAttr(llvm::map_to_vector(items, [&](const IndexItem &item) -> Attribute {
    if (item.kind == IndexItem::Slice)
      return builder.getArrayAttr({encode(item.start), encode(item.stop), encode(item.step)});
    return item.kind == IndexItem::NewAxis ? builder.getStringAttr("new") : encode(item.value);
  }));
}

ArrayAttr foldIndexItems(ArrayAttr items, SmallVectorImpl<Value> &operands) {
  Builder builder(items.getContext());
  auto *operand = operands.begin();
  auto foldNumber = [&](Attribute number, bool isStep) -> Attribute {
    if (!isa<UnitAttr>(number))
      return number;
    std::optional<int64_t> constant = getConstantIntValue(*operand);
    // A tensor whose entries are all equal would pass for a number too. A step of 0 stays an
    // operand, and so stays a fault.
    if (!constant || !operand->getType().isIndex() || (isStep && constant == 0)) {
      ++operand;
      return number;
    }
    operand = operands.erase(operand);
    return builder.getI64IntegerAttr(*constant);
  };
  return builder.getArrayAttr(llvm::map_to_vector(items, [&](Attribute item) -> Attribute {
    auto slice = dyn_cast<ArrayAttr>(item);
    if (!slice)
      return foldNumber(item, false);
    return builder.getArrayAttr(
        {foldNumber(slice[0], false), foldNumber(slice[1], false), foldNumber(slice[2], true)});
  }));
}

} // namespace mlir::jagged
