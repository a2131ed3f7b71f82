#include "GpuTarget.h"

#include "Target/Common/WriteRuns.h"
#include "jagged/Target/Passes.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/Iterators.h"

namespace mlir::jagged {

static Tuning tuneGpu() {
  Tuning tuning;
  tuning.taskCells = 1;
  tuning.countedCells = 8;
  // So many tables fit a kernel's parameters, which saves the copy of a list in each call.
  tuning.mostJumps = 32;
  tuning.productRows = tuning.productColumns = 128;
  tuning.columnBytes = 640;
  tuning.avoidsHostReads = tuning.coalesces = true;
  return tuning;
}

GpuTarget::GpuTarget() : Target(tuneGpu()) {}

Value GpuTarget::writeDense(LinalgEmitter &emit, const View &view) const {
  std::optional<unsigned> axis = findRunAxis(emit, view);
  return axis ? writeEqualRuns(emit, view, *axis) : Target::writeDense(emit, view);
}

/// The items of a window, with zeros around them. A block then loads the window once.
static View viewWindow(const Packing &packing) {
  LinalgEmitter &emit = packing.emit;
  View view = packing.viewItems();
  view.root = [&emit, items = view, window = packing.layout.findItems(),
               zero = emit.zero(view.elementType)] {
    Node all = items.root();
    Span used = window.find();
    Expr end = used.end().min(all.length).min(items.sizes.front()), start = used.start.min(end);
    ArrayRef<Expr> inner = ArrayRef(items.sizes).drop_front();
    Node node = slice(emit, all, {start, end - start});
    node.length = items.sizes.front();
    node.parts.insert(node.parts.begin(), makeFill(emit, start, zero, inner));
    node.parts.push_back(makeFill(emit, node.length - end, zero, inner));
    return node;
  };
  return view;
}

Value GpuTarget::writePacked(const Packing &packing) const {
  const View &view = packing.view;
  if (!view.writeValues && view.items && !packing.layout.isCompact())
    if (View window = viewWindow(packing); findRunAxis(packing.emit, window) == 0U)
      return writeEqualRuns(packing.emit, window, 0);
  // The host would have to read the windows of the deeper levels.
  bool knowsRows = packing.depth == 1 || packing.layout.isCompact();
  if (!view.writeValues && !view.items && knowsRows &&
      findRunAxis(packing.emit, view, packing.depth) == packing.depth)
    return writePackedRuns(packing, packing.hasGaps);
  return packing.writeByItem();
}

/// Moves the read of a maximum down to its first use, where other reads can share its wait.
static void delayRead(tensor::ExtractOp read) {
  if (!read.getIndices().empty() || !read.getTensor().getDefiningOp<linalg::GenericOp>() ||
      !read->hasOneUse())
    return;
  auto size = dyn_cast<arith::IndexCastOp>(*read->user_begin());
  Operation *first = nullptr;
  if (!size || size->getBlock() != read->getBlock())
    return;
  for (Operation *user : size->getUsers())
    if (user = read->getBlock()->findAncestorOpInBlock(*user);
        user != nullptr && (first == nullptr || user->isBeforeInBlock(first)))
      first = user;
  if (first != nullptr) {
    read->moveBefore(first);
    size->moveBefore(first);
  }
}

void GpuTarget::finish(ModuleOp module, RewritePatternSet patterns) const {
  Target::finish(module, std::move(patterns));
  module.walk<WalkOrder::PostOrder, ReverseIterator>(delayRead);
}

const Target &getGpuTarget() {
  static const GpuTarget kTarget;
  return kTarget;
}

} // namespace mlir::jagged
