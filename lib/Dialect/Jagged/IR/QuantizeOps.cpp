// The rules of rows in 8 or 4 bits.

#include "Rules.h"

#include "jagged/Support/Real.h"

#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

namespace mlir::jagged {

// A row's scale and bias together take as many bytes as a code has bits.

LogicalResult QuantizeRowsOp::check(OptionalLoc loc, Adaptor op) {
  Constraints<QuantizeRowsOp> constraints{loc};
  RankedTensorType type = denseType(op.getInput());
  if (type.getRank() != 2 || !isWordFloat(type.getElementType()))
    return constraints.violated(1, "expected a matrix of floats of 16 to 64 bits, but got ", type);
  // A dynamic width counts as even.
  if (op.getBits() != 8 && (op.getBits() != 4 || type.getDimSize(1) % 2 != 0))
    return constraints.violated(2, "expected 8 bits, or 4 and an even width, but got ",
                                op.getBitsAttr().getInt(), " for ", type);
  return success();
}

Values QuantizeRowsOp::emitParts(Emitter &emit, Adaptor op) {
  OpBuilder &builder = emit.builder;
  auto bits = static_cast<int64_t>(op.getBits());
  Type real = builder.getF32Type(), stored = bits == 8 ? real : builder.getF16Type();
  Type word = builder.getI64Type(), byte = builder.getIntegerType(8, /*isSigned=*/false);
  double greatest = bits == 8 ? 255 : 15;
  auto read = [&](Value element) { return Real(emit, element).to(real); };
  Expr width = emit.fold<tensor::DimOp>(op.getInput(), 1);
  if (bits == 4 && width.getConstant().value_or(1) % 2 != 0)
    emit.create<cf::AssertOp>((width % 2).equals(0), "rows of 4 bits must have an even width");
  Values extremes;
  for (Reduction kind : {Reduction::Min, Reduction::Max})
    extremes.push_back(emit.create<ReduceOp>(kind, op.getInput(), /*weights=*/Value(),
                                             builder.getI64IntegerAttr(1)));
  struct Range {
    Real scale, bias, inverse;
  };
  auto findRange = [&](ValueRange own) -> Range {
    Real bias = read(read(own[0]).to(stored)), span = read(own[1]) - bias;
    Real scale = read((span / greatest).to(stored));
    if (bits == 8)
      return {scale, bias, span.lift(greatest) / (span + 1e-8)};
    scale = scale.unless(scale.equals(0.0), 1.0);
    return {scale, bias, scale.lift(1.0) / scale};
  };

  Values operands = extremes;
  for (int64_t first : llvm::seq(8 / bits)) {
    auto part = IndexItem::slice(builder.getIndexAttr(first), {}, builder.getIndexAttr(8 / bits));
    operands.push_back(emitGetItem(emit, op.getInput(), {IndexItem::slice(), part}));
  }
  auto packCodes = [&](ValueRange own) {
    Range range = findRange(own);
    Expr codes = emit.constant(builder.getI32Type(), 0);
    for (Value element : llvm::reverse(own.drop_front(2))) {
      Real code = ((read(element) - range.bias) * range.inverse).apply<math::RoundEvenOp>();
      code = code.unless(code.isNan(), 0.0).clamp(0, greatest);
      codes = (codes << bits) | emit.fold<arith::FPToSIOp>(codes.getType(), code);
    }
    return codes.to(builder.getI8Type());
  };
  auto cutRange = [&](ValueRange own) {
    Range range = findRange(own);
    auto spread = [&](Real number) {
      return emit.fold<arith::ExtUIOp>(word, number.to(stored).getBits());
    };
    Expr both = spread(range.scale) | (spread(range.bias) << (4 * bits));
    return (both >> (emit(own[2]) * 8)).to(builder.getI8Type());
  };
  Value codes = emitMap(emit, operands, packCodes, byte);
  Value places = emit.create<tensor::CastOp>(RankedTensorType::get(bits, word),
                                             emit.create<IotaOp>(emit.index(bits)));
  extremes.push_back(insertAxes(emit, places, 0));
  return {emit.create<ConcatOp>(Values{codes, emitMap(emit, extremes, cutRange, byte)},
                                /*capacity=*/Value(), /*axis=*/1)};
}

LogicalResult DequantizeRowsOp::inferReturnTypes(MLIRContext *context, OptionalLoc loc, Adaptor op,
                                                 Types &types) {
  Constraints<DequantizeRowsOp> constraints{loc};
  Axes axes = axesOf(op.getInput());
  if (!axes.elementType.isInteger(8))
    return constraints.violated(1, "expected bytes, but the elements are ", axes.elementType);
  int64_t bits = op.getBitsAttr().getInt();
  int64_t bytes = axes.empty() || axes.back().isJagged ? 0 : axes.back().getStaticSize();
  bool isKnown = ShapedType::isStatic(bytes);
  if ((bits != 8 && bits != 4) || (isKnown && (bytes < bits || bytes > INT64_MAX / 4)))
    return constraints.violated(2, "expected 8 or 4 bits, and rows of at least as many bytes, but ",
                                "got ", bits, " for ", op.getInput().getType());
  axes.back() = Axis::dense(isKnown ? (bytes - bits) * (8 / bits) : bytes);
  axes.elementType = Float32Type::get(context);
  return add(types, loc, axes);
}

Size DequantizeRowsOp::describeSize(OpResult result, unsigned axis) {
  Size size = Size::of(getInput(), axis);
  if (axis + 1 == rankOf(result))
    size.rule = [bits = getBits()](Emitter &, ArrayRef<Expr> bytes) {
      return (bytes[0] - bits) * (8 / bits);
    };
  return size;
}

} // namespace mlir::jagged
