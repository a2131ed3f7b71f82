// The ops' syntax, and the code that is generated for them.

#include "jagged/Dialect/Jagged/IR/JaggedOps.h"

#include "TableSyntax.h"

#include "jagged/Dialect/Jagged/IR/Builders.h"
#include "jagged/Support/ElementTypes.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/Builders.h"
#include "mlir/Interfaces/ViewLikeInterface.h"

namespace mlir::jagged {

/// `sizes [1 = %width, 2 = %depth]`, or nothing.
static ParseResult parseAxisSizes(OpAsmParser &parser, DenseI64ArrayAttr &axes,
                                  SmallVectorImpl<OpAsmParser::UnresolvedOperand> &sizes) {
  SmallVector<int64_t> numbers;
  auto parseSize = [&] {
    return failure(parser.parseInteger(numbers.emplace_back()) || parser.parseEqual() ||
                   parser.parseOperand(sizes.emplace_back()));
  };
  if (succeeded(parser.parseOptionalKeyword("sizes")) &&
      parser.parseCommaSeparatedList(AsmParser::Delimiter::Square, parseSize))
    return failure();
  axes = parser.getBuilder().getDenseI64ArrayAttr(numbers);
  return success();
}

static void printAxisSizes(OpAsmPrinter &printer, Operation *, DenseI64ArrayAttr axes,
                           OperandRange sizes) {
  if (sizes.empty())
    return;
  printer << " sizes [";
  llvm::interleaveComma(llvm::zip_equal(axes.asArrayRef(), sizes), printer, [&](auto entry) {
    printer << std::get<0>(entry) << " = " << std::get<1>(entry);
  });
  printer << "]";
}

/// A rectangle may have any sizes, since its axes are cut or filled to fit.
static bool hasSameRankAndElements(Type inferred, Type declared) {
  auto dense = cast<RankedTensorType>(inferred);
  auto other = dyn_cast<RankedTensorType>(declared);
  return other && !other.getEncoding() && dense.getRank() == other.getRank() &&
         dense.getElementType() == other.getElementType();
}

/// The region of a `map` yields a signless integer, to which the result may give a sign.
static bool refinesButForSign(Type inferred, Type declared) {
  Axes axes = Axes::of(inferred);
  Type element = Axes::of(declared).elementType;
  if (dropSign(element) != axes.elementType)
    return false;
  axes.elementType = element;
  return refines(axes.getType(), declared);
}

void replaceAllWithRefined(RewriterBase &rewriter, Operation *op, Values values) {
  for (auto [value, type] : llvm::zip_equal(values, op->getResultTypes()))
    if (value.getType() != type)
      value = isa<TensorType>(type)
                  ? rewriter.createOrFold<tensor::CastOp>(op->getLoc(), type, value)
                  : rewriter.createOrFold<CastOp>(op->getLoc(), type, value);
  rewriter.replaceOp(op, values);
}

} // namespace mlir::jagged

#include "jagged/Dialect/Jagged/IR/JaggedEnums.cpp.inc"

#define GET_OP_CLASSES
#include "jagged/Dialect/Jagged/IR/JaggedOps.cpp.inc"
