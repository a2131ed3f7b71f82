// `to_dense`, its inverse and its mask.

#include "Lowering/Loops/Parallel.h"
#include "Lowering/View/Write.h"
#include "Rules.h"
#include "Views.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"

namespace mlir::jagged {
namespace {

/// How a row lies in a line of a rectangle: `count` items, of which the first is item `skipped` of
/// the row and cell `before` of the line.
struct Placement {
  Placement(LinalgEmitter &emit, Expr length, Expr width, PadSide side, Keep keep)
      : count(length.min(width)), skipped(keep == Keep::Last ? length - count : emit.index(0)),
        before(side == PadSide::Left ? width - count : emit.index(0)) {}
  Expr count, skipped, before;
};

/// The fill in the shape of the last `innerRank` axes of `shape`.
Value broadcastFill(LinalgEmitter &emit, Value fill, ArrayRef<Expr> shape, size_t innerRank) {
  Exprs fillShape = emit.shapeOf(fill);
  Expr broadcasts = emit.boolean(true);
  for (auto [axis, size, target] : llvm::enumerate(fillShape, shape.take_back(fillShape.size()))) {
    Expr fits = size.equals(1) | size.equals(target);
    emit.checkSizes(fits, Fault::FillShape,
                    static_cast<int64_t>(shape.size() - fillShape.size() + axis), {size, target});
    broadcasts = fits & broadcasts;
  }
  View source = viewDense(emit, fill);
  auto element = [&](ArrayRef<Expr> at) {
    Node node = restrict(source.root(), broadcasts);
    for (auto [step, size] : llvm::zip_equal(at.take_back(fillShape.size()), fillShape))
      node = descendWithin(emit, node, step.min(size - 1), size);
    return node.element;
  };
  return emit.generate(shape.take_back(innerRank), source.elementType, element);
}

Part repeat(LinalgEmitter &emit, const View &item, Expr length, ArrayRef<Expr> sizes) {
  return {length, [&emit, item, sizes = Exprs(sizes)](Expr, Expr present) {
            if (sizes.size() == item.getRank())
              return restrict(item.root(), present);
            return Node::of(sizes.size(), repeat(emit, item, sizes.front().when(present, 0),
                                                 ArrayRef(sizes).drop_front()));
          }};
}

Expr checkedSize(LinalgEmitter &emit, Expr size, size_t axis) {
  emit.checkSizes(size >= 0, Fault::NegativeSize, static_cast<int64_t>(axis), size);
  return size.max(0);
}

/// The rows of `layout`, with the items that `line` of a rectangle has for them.
Node unfit(LinalgEmitter &emit, FromDenseOp op, const View &rows, unsigned level, Span items,
           const Node &line, Value zero) {
  Placement place(emit, items.length, line.length, level > 0 ? op.getPadSide() : PadSide::Right,
                  level > 0 ? op.getKeep() : Keep::First);
  Node node = {line.rank, items.length, {}};
  ArrayRef<Expr> below = ArrayRef(rows.sizes).drop_front(level + 1);
  if (level > 0 && op.getKeep() == Keep::Last)
    append(node, makeFill(emit, place.skipped, zero, below));
  for (const Part &part : slice(emit, line, {place.before, place.count}).parts)
    append(node, part);
  if (level == 0 || op.getKeep() == Keep::First)
    append(node, makeFill(emit, items.length - place.count, zero, below));
  if (level == rows.layout->getDepth())
    return node;
  // A row that the rectangle lacks is an empty line.
  Part all = {items.length, [=, &emit](Expr position, Expr present) {
                Expr offset = position - place.skipped;
                Node inner = descend(emit, line, place.before + offset,
                                     offset.isBelow(place.count) & present);
                return unfit(emit, op, rows, level + 1,
                             rows.layout->span(level, items.start + position, present), inner,
                             zero);
              }};
  return Node::of(line.rank, all);
}

} // namespace

Filler makeFiller(LinalgEmitter &emit, Value fill, Type elementType, ArrayRef<Expr> shape,
                  size_t innerRank) {
  auto tensor = fill ? dyn_cast<RankedTensorType>(fill.getType()) : nullptr;
  if (tensor && tensor.getRank() > 0) {
    View item = viewDense(emit, broadcastFill(emit, fill, shape, innerRank));
    return [&emit, item](Expr length, ArrayRef<Expr> sizes) {
      return repeat(emit, item, length, sizes);
    };
  }
  if (tensor)
    fill = emit.create<tensor::ExtractOp>(fill, ValueRange());
  return [&emit, fill = fill ? fill : emit.zero(elementType)](Expr length, ArrayRef<Expr> sizes) {
    return makeFill(emit, length, fill, sizes);
  };
}

View fitAxis(LinalgEmitter &emit, const View &view, unsigned axis, Expr size, const Filler &filler,
             PadSide side, Keep keep) {
  Exprs sizes = view.sizes;
  sizes[axis] = size;
  return mapAxis(emit, view, axis, sizes, [=, &emit](const Node &row, Expr, Expr present) {
    Expr width = size.when(present, 0);
    Placement place(emit, row.length, width, side, keep);
    Node line = slice(emit, row, {place.skipped, place.count});
    line.parts.insert(side == PadSide::Left ? line.parts.begin() : line.parts.end(),
                      filler(width - place.count, ArrayRef(sizes).drop_front(axis + 1)));
    line.length = width;
    return line;
  });
}

static View makeView(LinalgEmitter &emit, ToDenseOp op) {
  remarkOnForm(op, "padded", "one copy writes each cell once");
  View rows = viewOf(emit, op.getInput());
  unsigned depth = op.getInput().getType().getDepth();
  bool hasTensorFill = op.getFill() && !Axes::of(op.getFill().getType()).empty();
  Exprs shape = rows.sizes;
  for (auto [axis, requested] : llvm::enumerate(op.getRequestedShape())) {
    bool isJagged = axis >= 1 && axis <= depth;
    if (isJagged && !requested)
      shape[axis] = emitMaxLength(emit, rows, axis);
    else if (requested && (isJagged || !isEqualConstantIntOrValue(shape[axis].fold(), requested)))
      shape[axis] = checkedSize(emit, emit.index(requested), axis);
    if (axis > depth && hasTensorFill) {
      emit.checkSizes(shape[axis].equals(rows.sizes[axis]), Fault::FillResize,
                      static_cast<int64_t>(axis), {rows.sizes[axis], shape[axis]});
    }
  }
  // Rows that disagree are an error even if this op, or a later one, leaves them out.
  if (rows.comparesRows) {
    Expr mayCut = emit.boolean(isFused(op)) | emit.product(shape).equals(0);
    for (unsigned axis : llvm::seq(depth))
      if (op.getRequestedShape()[axis])
        mayCut = emit.boolean(true);
    emit.ifThen(mayCut, [&] { validateRows(emit, rows, depth); });
  }

  Filler filler = makeFiller(emit, op.getFill(), rows.elementType, shape, shape.size() - depth - 1);
  auto fit = [=, &emit](View view) mutable {
    for (unsigned axis : llvm::reverse(llvm::seq(view.getRank()))) {
      if (Value(shape[axis]) == Value(view.sizes[axis]))
        continue;
      bool isJagged = axis >= 1 && axis <= depth;
      view = fitAxis(
          emit, view, axis, shape[axis],
          axis > depth && hasTensorFill ? makeFiller(emit, nullptr, view.elementType) : filler,
          isJagged ? op.getPadSide() : PadSide::Right, isJagged ? op.getKeep() : Keep::First);
    }
    return view;
  };
  View dense = fit(rows);
  emit.target.stageRows(emit, op, rows, fit, dense);
  return dense;
}

static View makeView(LinalgEmitter &emit, MaskOp op) {
  View rows = viewOf(emit, op.getInput());
  Expr width = checkedSize(emit, emit(op.getWidth()), 1);
  auto mark = [width, isLeft = op.getPadSide() == PadSide::Left](const Node &row, Expr,
                                                                 Expr present) {
    return Node::of(1, {width.when(present, 0), [=, length = row.length](Expr cell, Expr) {
                          return Node::of(isLeft ? width - length <= cell : cell < length);
                        }});
  };
  View marks = mapAxis(emit, rows, 1, {rows.sizes[0], width}, mark);
  marks.elementType = emit.builder.getI1Type();
  return marks;
}

static View makeView(LinalgEmitter &emit, FromDenseOp op) {
  View dense = viewOf(emit, op.getDense());
  Layout layout(emit, op.getLayout().getType(), getStorage(emit, op.getLayout()));
  emit.checkSizes(dense.sizes[0].equals(layout.count(0)), Fault::DenseRowCount, 0,
                  {dense.sizes[0], layout.count(0)});
  layout.validate(op.getLayout().getType());

  unsigned depth = layout.getDepth();
  auto findEnd = [&] { return layout.windows(depth).back().end(); };
  Expr items = layout.count(depth);
  if (!layout.uniformLength(depth - 1) && op.getCapacity()) {
    items = emit.checkedCapacity(op.getCapacity());
    checkOnce(emit, [&] {
      Expr end = findEnd();
      emit.checkData(end <= items, Fault::OverCapacity, depth, emit.index(0), {end, items});
    });
  } else if (!layout.uniformLength(depth - 1)) {
    items = findEnd();
  }

  View view = {{layout.count(0)}, dense.elementType, nullptr, dense.isScattered};
  for (unsigned level : llvm::seq(depth))
    view.sizes.push_back(layout.uniformLength(level));
  llvm::append_range(view.sizes, llvm::drop_begin(dense.sizes, depth + 1));
  view.layout = std::make_shared<Layout>(layout.withItems(items));
  view.root = [&emit, op, view, dense, zero = emit.zero(dense.elementType)] {
    return unfit(emit, op, view, 0, {emit.index(0), view.sizes[0]}, dense.root(), zero);
  };
  return view;
}

static StringRef explainRead(ToDenseOp) { return kReadsLongestRow; }

void attachDense(MLIRContext &context) { attachLowerings<ToDenseOp, MaskOp, FromDenseOp>(context); }

} // namespace mlir::jagged
