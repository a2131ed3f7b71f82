// The text form of the types.

#include "jagged/Dialect/Jagged/IR/JaggedTypes.h"

#include "mlir/IR/Builders.h"
#include "mlir/IR/DialectImplementation.h"

namespace mlir::jagged {

static ParseResult parseBounds(AsmParser &parser, RowLengths &lengths) {
  if (parser.parseKeyword("to"))
    return failure();
  if (succeeded(parser.parseOptionalQuestion()))
    return success();
  return parser.parseInteger(lengths.max);
}

/// Parses what follows a `[`.
static ParseResult parseBracket(AsmParser &parser, RowLengths &lengths) {
  if (succeeded(parser.parseOptionalQuestion()))
    return parser.parseRSquare();
  lengths.uniform = succeeded(parser.parseOptionalKeyword("uniform"));
  if (lengths.uniform && succeeded(parser.parseOptionalRSquare()))
    return success();
  OptionalParseResult least = parser.parseOptionalInteger(lengths.min);
  if (!least.has_value())
    return parser.emitError(parser.getCurrentLocation(),
                            "expected '?', 'uniform', a length or bounds such as '0 to 200'");
  if (failed(*least))
    return failure();
  if (!lengths.uniform && succeeded(parser.parseOptionalRSquare())) {
    lengths = RowLengths::fixed(lengths.min);
    return success();
  }
  return failure(parseBounds(parser, lengths) || parser.parseRSquare());
}

/// Parses `<rows x [`, up to the inside of the first bracket.
static ParseResult parseRows(AsmParser &parser, int64_t &rows) {
  SmallVector<int64_t> sizes;
  SMLoc start = parser.getCurrentLocation();
  if (parser.parseLess() || parser.parseDimensionList(sizes))
    return failure();
  if (sizes.size() != 1 || failed(parser.parseOptionalLSquare()))
    return parser.emitError(start, "expected a row count and then a jagged axis, as in '?x[?]'");
  rows = sizes.front();
  return success();
}

/// Parses the end of a type, `>` or `, i32>`.
static LayoutType finishLayout(AsmParser &parser, int64_t rows, ArrayRef<RowLengths> levels) {
  IntegerType offsetType = parser.getBuilder().getI64Type();
  if ((succeeded(parser.parseOptionalComma()) && parser.parseType(offsetType)) ||
      parser.parseGreater())
    return {};
  return parser.getChecked<LayoutType>(parser.getContext(), rows, levels, offsetType);
}

Type LayoutType::parse(AsmParser &parser) {
  int64_t rows = 0;
  SmallVector<RowLengths> levels;
  if (parseRows(parser, rows) || parseBracket(parser, levels.emplace_back()))
    return {};
  while (succeeded(parser.parseOptionalKeyword("x")))
    if (parser.parseLSquare() || parseBracket(parser, levels.emplace_back()))
      return {};
  return finishLayout(parser, rows, levels);
}

Type JaggedTensorType::parse(AsmParser &parser) {
  int64_t rows = 0;
  SmallVector<RowLengths> levels;
  if (parseRows(parser, rows))
    return {};
  do {
    if (parseBracket(parser, levels.emplace_back()) || parser.parseXInDimensionList())
      return {};
  } while (succeeded(parser.parseOptionalLSquare()));

  SmallVector<int64_t> innerShape;
  Type elementType;
  if (parser.parseDimensionList(innerShape) || parser.parseType(elementType))
    return {};
  LayoutType layout = finishLayout(parser, rows, levels);
  if (!layout)
    return {};
  return parser.getChecked<JaggedTensorType>(parser.getContext(), layout,
                                             ArrayRef<int64_t>(innerShape), elementType);
}

static void printLengths(AsmPrinter &printer, const RowLengths &lengths) {
  if (lengths.getFixed()) {
    printer << lengths.min;
    return;
  }
  if (lengths.min == 0 && lengths.max == RowLengths::kUnbounded) {
    printer << (lengths.uniform ? "uniform" : "?");
    return;
  }
  printer << (lengths.uniform ? "uniform " : "") << lengths.min << " to ";
  if (lengths.max == RowLengths::kUnbounded)
    printer << "?";
  else
    printer << lengths.max;
}

static void printRows(AsmPrinter &printer, LayoutType layout) {
  printer << "<";
  printer.printDimensionList(layout.getRows());
  for (const RowLengths &lengths : layout.getLevels()) {
    printer << "x[";
    printLengths(printer, lengths);
    printer << "]";
  }
}

static void printEnd(AsmPrinter &printer, LayoutType layout) {
  if (layout.getOffsetType().getWidth() != 64)
    printer << ", " << layout.getOffsetType();
  printer << ">";
}

void LayoutType::print(AsmPrinter &printer) const {
  printRows(printer, *this);
  printEnd(printer, *this);
}

void JaggedTensorType::print(AsmPrinter &printer) const {
  printRows(printer, getLayout());
  for (int64_t size : getInnerShape()) {
    printer << "x";
    printer.printDimensionList(size);
  }
  printer << "x" << getElementType();
  printEnd(printer, getLayout());
}

} // namespace mlir::jagged
