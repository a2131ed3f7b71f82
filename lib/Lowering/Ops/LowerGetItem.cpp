// Picks the way to store a `getitem`.

#include "Lowering/View/Write.h"
#include "Rules.h"
#include "Views.h"

namespace mlir::jagged {

void remarkOnGather(GetItemOp op) {
  remarkOnForm(op, "gather", "each cell of the result is read from its place");
}

View viewSelection(LinalgEmitter &emit, GetItemOp op, Value input, const Indexing &indexing) {
  View view = select(emit, viewOf(emit, input), indexing, op.getCapacity());
  if (view.writeValues)
    remarkOnForm(op, "compaction", "the mask is counted, and then its items are packed");
  else
    remarkOnGather(op);
  return view;
}

static View makeView(LinalgEmitter &emit, GetItemOp op) {
  return select(emit, viewOf(emit, op.getInput()), op.getIndexing(), op.getCapacity());
}

static Values lower(LinalgEmitter &emit, GetItemOp op, Storage<GetItemOp>) {
  Indexing indexing = op.getIndexing();
  if (!isFused(op.getInput()))
    if (std::optional<Values> view = sliceStorage(emit, indexing, op.getInput())) {
      remarkOnForm(op, "view", "positions and slices need no copy");
      return *view;
    }
  if (std::optional<Values> gathered = emit.target.gather(emit, op))
    return *gathered;
  return write(emit, viewSelection(emit, op, op.getInput(), indexing), op.getType(),
               op.getCapacity());
}

static StringRef explainRead(GetItemOp op) {
  Indexing indexing = op.getIndexing();
  if (indexing.isView())
    return "where its row lies; assumed uniform rows would remove that";
  bool hasMask = llvm::any_of(indexing.items, [](const IndexItem &item) {
    return item.kind == IndexItem::Mask || item.kind == IndexItem::JaggedMask;
  });
  return hasMask ? "what its mask selects; a capacity would remove that"
                 : StringRef(kReadsSizeUnlessFused);
}

void attachGetItem(MLIRContext &context) { attachLowerings<GetItemOp>(context); }

} // namespace mlir::jagged
