// What stands between the brackets of a `getitem`, matched to the axes of its input.

#ifndef JAGGED_DIALECT_JAGGED_IR_INDEXING_H
#define JAGGED_DIALECT_JAGGED_IR_INDEXING_H

#include "jagged/Dialect/Jagged/IR/Axes.h"

#include "mlir/IR/OpImplementation.h"

namespace mlir::jagged {

struct IndexItem {
  enum Kind : uint8_t { Position, Slice, NewAxis, Array, Mask, JaggedArray, JaggedMask };

  /// `start:stop:step`, of which any may be null.
  static IndexItem slice(OpFoldResult start = {}, OpFoldResult stop = {}, OpFoldResult step = {}) {
    return {Slice, nullptr, start, stop, step};
  }

  /// A slice that takes all of its axis, in order.
  bool isWhole() const;
  bool hasUnitStep() const;
  bool hasBoundsForEachRow() const;
  bool isArrayOrMask() const { return kind == Array || kind == Mask; }
  bool isJagged() const { return kind == JaggedArray || kind == JaggedMask; }
  Value getOperand() const { return cast<Value>(value); }

  Kind kind;
  /// A number, or a tensor of integers or of i1.
  OpFoldResult value = nullptr;
  /// The parts of a slice, each null if it is left out.
  OpFoldResult start = nullptr, stop = nullptr, step = nullptr;
  /// The axes of the input that it covers.
  unsigned axis = 0, axisCount = 1;
};

struct Indexing {
  /// Fails, with an error at `loc`, on what no input of such axes accepts.
  static FailureOr<Indexing> read(std::optional<Location> loc, const Axes &input, ArrayAttr items,
                                  ValueRange operands);

  FailureOr<Axes> inferResult(std::optional<Location> loc, bool hasCapacity) const;

  /// Whether it holds only positions, slices with the same bounds for all rows, and new axes.
  bool isBasic() const;
  /// Whether it is basic and leaves the jagged axes whole, so that the result needs no copy.
  bool isView() const;
  /// The mask, if there is no other array.
  const IndexItem *getLoneMask() const;
  /// Whether a capacity also stands in for the number of entries that the mask selects.
  bool isMaskBounded() const;

  Axes input;
  /// Every axis is covered: whole slices stand for the ellipsis.
  SmallVector<IndexItem> items;
  /// The arrays broadcast to this many axes, which go where this item's would.
  unsigned broadcastRank = 0;
  size_t broadcastItem = 0;
};

/// The assembly form `[%rows, -50:, ..., new, 3]`.
ParseResult parseIndexItems(OpAsmParser &parser, ArrayAttr &items,
                            SmallVectorImpl<OpAsmParser::UnresolvedOperand> &operands);
void printIndexItems(OpAsmPrinter &printer, Operation *, ArrayAttr items, OperandRange operands);

/// The attribute that stands for `items`. It adds their operands to `operands`.
ArrayAttr encodeIndexItems(MLIRContext *context, ArrayRef<IndexItem> items,
                           SmallVectorImpl<Value> &operands);
/// `items` with the numbers of its constant operands, which leave `operands`.
ArrayAttr foldIndexItems(ArrayAttr items, SmallVectorImpl<Value> &operands);

} // namespace mlir::jagged

#endif // JAGGED_DIALECT_JAGGED_IR_INDEXING_H
