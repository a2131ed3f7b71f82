// Canonicalization picks the form of `to_dense` from the facts in its input's type.

#include "Rules.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "mlir/IR/PatternMatch.h"

namespace mlir::jagged {
namespace {

/// Replaces `op` by one that asks for `shape`, in which a null size is the natural one.
void replaceShape(PatternRewriter &rewriter, ToDenseOp op, ArrayRef<OpFoldResult> shape) {
  SmallVector<int64_t> staticShape(shape.size(), ShapedType::kDynamic);
  SmallVector<int64_t> axes;
  Values sizes;
  for (auto [axis, size] : llvm::enumerate(shape)) {
    if (auto operand = dyn_cast_if_present<Value>(size)) {
      axes.push_back(static_cast<int64_t>(axis));
      sizes.push_back(operand);
    } else if (size) {
      staticShape[axis] = cast<IntegerAttr>(cast<Attribute>(size)).getInt();
    }
  }
  auto resized =
      ToDenseOp::create(rewriter, op.getLoc(), op.getType().clone(staticShape), op.getInput(),
                        op.getFill(), sizes, axes, op.getPadSide(), op.getKeep());
  resized->setDiscardableAttrs(op->getDiscardableAttrDictionary());
  replaceWithRefined(rewriter, op, resized);
}

bool hasTensorFill(ToDenseOp op) {
  return op.getFill() && isa<RankedTensorType>(op.getFill().getType());
}

/// A lone row is uniform once it has no window. With a width, that would make a GPU's host wait.
LogicalResult trimSingleRow(ToDenseOp op, PatternRewriter &rewriter) {
  JaggedTensorType type = op.getInput().getType();
  LayoutType layout = type.getLayout();
  if (layout.getRows() != 1 || layout.getDepth() != 1 || layout.isUniform() ||
      op.getRequestedShape()[1] || isFusable(op.getInput()))
    return failure();
  RowLengths lengths = layout.getLevels().front().meet({0, RowLengths::kUnbounded, true});
  Value trimmed = AssumeOp::create(
      rewriter, op.getLoc(), type.withLayout(LayoutType::get(1, lengths, layout.getOffsetType())),
      op.getInput(), ValueRange());
  rewriter.modifyOpInPlace(op, [&] { op.getInputMutable().assign(trimmed); });
  return success();
}

LogicalResult makeConstantSizesStatic(ToDenseOp op, PatternRewriter &rewriter) {
  SmallVector<OpFoldResult> shape = op.getRequestedShape();
  SmallVector<int64_t> natural = op.getInput().getType().getNaturalShape();
  bool changed = false;
  for (auto [axis, size] : llvm::zip_equal(op.getSizeAxes(), op.getSizes())) {
    // A size that is an error stays an operand, and so stays a fault.
    int64_t constant = getConstantIntValue(size).value_or(-1);
    bool resizesInner = axis > op.getInput().getType().getDepth() && constant != natural[axis];
    if (constant < 0 || (resizesInner && hasTensorFill(op)))
      continue;
    shape[axis] = rewriter.getIndexAttr(constant);
    changed = true;
  }
  if (changed)
    replaceShape(rewriter, op, shape);
  return success(changed);
}

/// The padded form has an explicit width, so that `max_length` is shared and folded.
LogicalResult makeWidthsExplicit(ToDenseOp op, PatternRewriter &rewriter) {
  SmallVector<OpFoldResult> shape = op.getRequestedShape();
  bool changed = false;
  for (unsigned axis : llvm::seq_inclusive(1U, op.getInput().getType().getDepth())) {
    if (shape[axis])
      continue;
    shape[axis] = rewriter.createOrFold<MaxLengthOp>(op.getLoc(), op.getInput(), axis);
    changed = true;
  }
  if (changed)
    replaceShape(rewriter, op, shape);
  return success(changed);
}

/// When no jagged axis varies, the values already are a rectangle.
class UniformForm {
public:
  static LogicalResult rewrite(ToDenseOp op, PatternRewriter &rewriter) {
    LayoutType layout = op.getInput().getType().getLayout();
    if (!layout.isUniform())
      return rewriter.notifyMatchFailure(op, "row lengths may differ");
    if (llvm::any_of(op.getSizes(),
                     [](Value size) { return getConstantIntValue(size).value_or(0) < 0; }))
      return rewriter.notifyMatchFailure(op, "a negative size is a fault of this op");
    UniformForm form(op, rewriter);
    if (llvm::is_contained(form.staticShape, 0) && (form.mayGrow || form.mayShrink))
      return rewriter.notifyMatchFailure(op, "upstream has no slice of an empty axis");
    if (form.mayGrow && hasTensorFill(op))
      return rewriter.notifyMatchFailure(op, "a dense pad takes only a scalar fill");
    if ((form.mayGrow || form.mayShrink) && isFusable(op.getInput()))
      return rewriter.notifyMatchFailure(op, "a reshape would part the resize from its producer");

    bool isLengthOne = llvm::all_of(
        layout.getLevels(), [](const RowLengths &lengths) { return lengths.getFixed() == 1; });
    remarkOnForm(op, isLengthOne ? "length-1" : "uniform",
                 isLengthOne ? "every row has one item, so the values are reshaped"
                             : "all rows have one length, so the values are reshaped");
    rewriter.replaceOp(op, form.emitResult());
    return success();
  }

private:
  UniformForm(ToDenseOp op, PatternRewriter &rewriter)
      : op(op), type(op.getInput().getType()), emit(rewriter, op.getLoc()),
        requested(op.getRequestedShape()), staticShape(type.getNaturalShape()) {
    for (auto [axis, size] : llvm::enumerate(requested)) {
      if (!size)
        continue;
      // The natural size is 0 when there are no rows, but any other size can be held against this.
      if (isJagged(axis))
        staticShape[axis] =
            type.getLayout().getLevels()[axis - 1].getFixed().value_or(staticShape[axis]);
      std::optional<int64_t> target = getConstantIntValue(size);
      bool known = target && ShapedType::isStatic(staticShape[axis]);
      mayGrow |= !known || *target > staticShape[axis];
      mayShrink |= !known || *target < staticShape[axis];
      isDecided &= known;
    }
  }

  bool isJagged(size_t axis) const { return axis >= 1 && axis <= type.getDepth(); }

  Value emitResult() {
    reshaped = reshapeUniform(emit, op.getInput(), staticShape, shape);
    for (auto [size, target] : llvm::zip_equal(shape, requested))
      targets.push_back(target ? emit.index(target) : size);
    if (!mayGrow && !mayShrink)
      return castToResult(reshaped);
    if (isDecided)
      return mayGrow ? emitPad() : emitSlice();
    Expr fits = emit.boolean(true);
    for (auto [size, target] : llvm::zip_equal(shape, targets))
      fits = target.isUpTo(size) & fits;
    return emit.ifElse(
                   fits, [&] { return Values{emitSlice()}; }, [&] { return Values{emitPad()}; })
        .front();
  }

  Value emitSlice() {
    Exprs starts;
    for (auto [axis, size, target] : llvm::enumerate(shape, targets))
      // Upstream refuses a slice that starts at the end of an axis, even an empty one.
      starts.push_back(isJagged(axis) && op.getKeep() == Keep::Last && target.getConstant() != 0
                           ? size - target
                           : emit.index(0));
    SmallVector<OpFoldResult> steps(shape.size(), emit.builder.getIndexAttr(1));
    return castToResult(
        emit.create<tensor::ExtractSliceOp>(reshaped, foldAll(starts), foldAll(targets), steps));
  }

  Value emitPad() {
    Exprs low, high;
    for (auto [axis, size, target] : llvm::enumerate(shape, targets)) {
      Expr growth = target - size;
      low.push_back(emit.index(0));
      if (isJagged(axis) && op.getKeep() == Keep::Last)
        low.back() = growth.min(0);
      if (isJagged(axis) && op.getPadSide() == PadSide::Left)
        low.back() = low.back() + growth.max(0);
      high.push_back(growth - low.back());
    }
    return castToResult(emit.create<PadOp>(reshaped, foldAll(low), foldAll(high), op.getFill()));
  }

  Value castToResult(Value dense) { return emit.fold<tensor::CastOp>(op.getType(), dense); }

  static SmallVector<OpFoldResult> foldAll(ArrayRef<Expr> sizes) {
    return getAsOpFoldResult(toValues(sizes));
  }

  ToDenseOp op;
  JaggedTensorType type;
  Emitter emit;
  SmallVector<OpFoldResult> requested;
  SmallVector<int64_t> staticShape;
  bool mayGrow = false, mayShrink = false, isDecided = true;
  /// The values as a rectangle, its sizes, and the sizes of the result.
  Value reshaped;
  Exprs shape, targets;
};

/// Tries the forms in order, since an explicit width would hide that a reshape fits exactly.
LogicalResult chooseForm(ToDenseOp op, PatternRewriter &rewriter) {
  for (auto rewrite :
       {makeConstantSizesStatic, trimSingleRow, UniformForm::rewrite, makeWidthsExplicit})
    if (succeeded(rewrite(op, rewriter)))
      return success();
  return failure();
}

} // namespace

void ToDenseOp::getCanonicalizationPatterns(RewritePatternSet &patterns, MLIRContext *) {
  patterns.add(chooseForm);
}

} // namespace mlir::jagged
