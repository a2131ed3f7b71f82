// Rows of 8-bit or 4-bit codes as floats.

#include "Lowering/Loops/Numbers.h"
#include "Views.h"

#include "jagged/Support/Real.h"

namespace mlir::jagged {

static View makeView(LinalgEmitter &emit, DequantizeRowsOp op) {
  View input = viewOf(emit, op.getInput());
  auto bits = static_cast<int64_t>(op.getBits());
  Expr bytes = input.sizes.back(), codeBytes = (bytes - bits).max(0),
       width = codeBytes * (8 / bits);
  emit.checkSizes(bytes >= bits, Fault::NegativeSize, input.getRank() - 1, bytes - bits);
  Type real = emit.builder.getF32Type(), word = emit.builder.getI32Type();
  // The `count` bytes from `first` on, of a row that is whole, as a little-endian number.
  auto read = [&emit, word](const Node &row, Expr first, int64_t count) {
    Expr number = emit.constant(word, 0);
    for (int64_t place : llvm::seq(count)) {
      Value byte = descend(emit, row, first + place, emit.boolean(true)).element;
      byte = castSign(emit, byte, emit.builder.getI8Type());
      number = number | (emit.fold<arith::ExtUIOp>(word, byte) << (8 * place));
    }
    return number;
  };
  auto expand = [=, &emit](const Node &row, Expr, Expr) {
    Expr isWhole = row.length.equals(codeBytes + bits);
    auto readFloat = [&](Expr first) {
      Type stored = bits == 8 ? real : emit.builder.getF16Type();
      Expr number = emit(emit.choose(isWhole, [&] { return read(row, first, bits / 2); }));
      return Real(emit, emit.create<arith::BitcastOp>(
                            stored, number.to(emit.builder.getIntegerType(4 * bits))))
          .to(real);
    };
    Real scale = readFloat(codeBytes), bias = readFloat(codeBytes + bits / 2);
    auto at = [=](Expr position, Expr) {
      Expr code = read(row, bits == 8 ? position : position >> 1, 1);
      if (bits == 4)
        code = (code >> ((position & 1).to(word) * 4)) & 15;
      return Node::of(scale.fromInteger(code).timesPlus(scale, bias));
    };
    return Node::of(1, {width.when(isWhole, 0), at});
  };
  Exprs sizes = input.sizes;
  sizes.back() = width;
  return mapInnerAxis(emit, input, sizes.size() - 1, sizes, real, expand);
}

void attachQuantized(MLIRContext &context) { attachLowerings<DequantizeRowsOp>(context); }

} // namespace mlir::jagged
