// The ops that join tensors, and that add or remove a jagged axis.

#include "Lowering/Loops/Scan.h"
#include "Rules.h"
#include "Views.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"

namespace mlir::jagged {

/// Joins nodes that list `axis`, which is `joinedAxis` or one before it. The host has compared the
/// `equalSizes`, so rows of those lengths step evenly, which a schedule gains from.
static Node joinNodes(LinalgEmitter &emit, const std::vector<Node> &nodes, unsigned axis,
                      unsigned joinedAxis, Expr row,
                      const DenseSet<std::pair<Value, Value>> &equalSizes = {}) {
  const Node &first = nodes.front();
  if (axis == joinedAxis) {
    Node joined = {first.rank, emit.index(0), {}};
    for (const Node &node : nodes) {
      llvm::append_range(joined.parts, node.parts);
      joined.length = joined.length + node.length;
    }
    return joined;
  }
  Expr length = first.length;
  for (const Node &node : llvm::drop_begin(nodes)) {
    if (equalSizes.contains({first.length, node.length}))
      continue;
    if (row)
      emit.checkData(node.length.equals(first.length), Fault::RowLengths, axis, row,
                     {first.length, node.length});
    length = length.min(node.length);
  }
  return Node::of(first.rank, {length, [=, &emit](Expr position, Expr present) {
                                 std::vector<Node> items;
                                 items.reserve(nodes.size());
                                 for (const Node &node : nodes)
                                   items.push_back(descend(emit, node, position, present));
                                 return joinNodes(emit, items, axis + 1, joinedAxis, position,
                                                  equalSizes);
                               }});
}

/// Along the rows, the values are those of one window after another.
static std::shared_ptr<View> joinItems(LinalgEmitter &emit, const std::vector<View> &inputs,
                                       unsigned depth) {
  if (!llvm::all_of(inputs, [&](const View &input) {
        return input.layout && input.items && input.layout->getDepth() == depth;
      }))
    return nullptr;
  auto windows =
      llvm::map_to_vector(inputs, [](const View &input) { return input.layout->findItems(); });
  auto root = [&emit, inputs, windows] {
    std::vector<Node> nodes;
    for (auto [input, window] : llvm::zip_equal(inputs, windows))
      nodes.push_back(slice(emit, input.items->root(), window.find()));
    return joinNodes(emit, nodes, 0, 0, {});
  };
  return std::make_shared<View>(
      View{inputs.front().items->sizes, inputs.front().elementType, root});
}

static View makeView(LinalgEmitter &emit, ConcatOp op) {
  std::vector<View> inputs;
  for (Value input : op.getInputs())
    inputs.push_back(viewOf(emit, input));
  Axes axes = Axes::of(op.getType());
  unsigned joined = op.getAxis();
  View view = {inputs.front().sizes, axes.elementType, nullptr};
  Expr agree = emit.boolean(true);
  DenseSet<std::pair<Value, Value>> equalSizes;
  for (const View &input : inputs) {
    view.isScattered |= input.isScattered;
    view.comparesRows |= input.comparesRows || joined > 1;
    for (auto [axis, size, own] : llvm::enumerate(view.sizes, input.sizes)) {
      if (&input == &inputs.front())
        break;
      if (axis == joined) {
        size = size && own ? size + own : Expr();
      } else if (!axes[axis].isJagged) {
        emit.checkSizes(size.equals(own), Fault::ConcatSizes, static_cast<int64_t>(axis),
                        {size, own});
        agree = agree & emit.afterCheck(size.equals(own));
        if (emit.stopsAtFault())
          equalSizes.insert({size, own});
      } else if (axis > joined) {
        size = {};
      }
    }
  }
  view.root = [&emit, inputs, joined, agree, equalSizes] {
    std::vector<Node> roots;
    roots.reserve(inputs.size());
    for (const View &input : inputs)
      roots.push_back(restrict(input.root(), agree));
    return joinNodes(emit, roots, 0, joined, {}, equalSizes);
  };
  if (joined == 0 && emit.stopsAtFault())
    view.items = joinItems(emit, inputs, axes.getDepth());
  return view;
}

static Values lower(LinalgEmitter &emit, RegroupOp op, Storage<RegroupOp> operands) {
  Values storage = operands.getInput();
  Value lengths = op.getLengths();
  Expr rows = storage.size() == 1 ? emit.dim(storage.front(), 0)
                                  : Layout(emit, op.getInput().getType(), storage).count(0);
  // A fault names the axis that the groups have once all levels are built.
  int64_t axis = 1;
  for (Operation *own = op; own->hasOneUse() && isa<RegroupOp>(*own->user_begin()); ++axis)
    own = *own->user_begin();
  auto lengthOf = [&](Expr group) {
    Expr length = emit.load(lengths, group);
    emit.checkData(length >= 0, Fault::BadLength, axis, group, length);
    return length.max(0);
  };
  storage.insert(storage.begin() + 1,
                 emitOffsets(emit, emit.dim(lengths, 0), op.getType().getLayout().getOffsetType(),
                             axis, lengthOf, rows, /*isExact=*/true));
  return storage;
}

static Values lower(LinalgEmitter &emit, FlattenOp op, Storage<FlattenOp> operands) {
  Layout layout(emit, op.getInput().getType(), operands.getInput());
  Values storage = join(layout.getValues(), layout.getOffsets().drop_front());
  return layout.uniformLength(0) ? storage
                                 : sliceRows(emit, layout, 1, layout.windows(1).back(), {});
}

static StringRef explainRead(FlattenOp) { return kReadsWindow; }

void attachConcat(MLIRContext &context) {
  attachLowerings<ConcatOp, RegroupOp, FlattenOp>(context);
}

} // namespace mlir::jagged
