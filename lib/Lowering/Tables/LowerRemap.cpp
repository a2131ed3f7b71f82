// A remap, as a view or, on its own, as one loop over the ids of all keys.

#include "Lookup.h"
#include "Lowering/Ops/Views.h"
#include "Lowering/View/Write.h"

namespace mlir::jagged {

Expr firstItemOf(const Keys &keys, const Layout &layout, Expr key) {
  return layout.offset(0, keys.firstRowOf(key).minUnsigned(layout.count(0)));
}

/// Each id searches on its own.
Value Target::lookUp(LinalgEmitter &emit, const Tables &tables, RemapOp op,
                     const Layout *layout) const {
  Value ids = getStorage(emit, op.getInput()).front();
  Type word = emit.builder.getI64Type();
  return emit.generate(emit.shapeOf(ids), word, [&](ArrayRef<Expr> at) {
    Expr isReached = emit.boolean(true);
    if (layout) {
      Span items = layout->windows(layout->getDepth()).back();
      isReached = (at[0] - items.start).isBelow(items.length);
    }
    auto lookUp = [&] {
      Expr key;
      if (const std::optional<Keys> &keys = tables.keys)
        key = emit.partitionPoint(emit.index(0), keys->getCount() - 1, [&](Expr earlier) {
          return firstItemOf(*keys, *layout, earlier + 1) <= at[0];
        });
      return Values{tables.lookUp(emit.load(ids, at), key).to(word)};
    };
    return emit.ifElse(isReached, lookUp, [&] { return Values{emit.constant(word, 0)}; })[0];
  });
}

static View makeView(LinalgEmitter &emit, RemapOp op) {
  View ids = viewOf(emit, op.getInput());
  auto tables = std::make_shared<const Tables>(emit, op, StorageOf(emit, op).get());
  Type type = emit.builder.getI64Type();
  auto withKey = [&emit, tables, type](Expr key) -> ItemRule {
    return [&emit, tables, type, key](const Node &item, Expr, Expr) {
      Expr id = emit.toIndex(item.element);
      Node slot = Node::of(tables->lookUp(id, key).to(type));
      emit.noteMiss(Miss::Lookups, slot.element, [&](Expr) {
        tables->withTableOf(key, [&](const Table &table) {
          table.prefetch(table.locate(id));
          return Values();
        });
      });
      if (!key)
        slot.lookup = {tables, id};
      return slot;
    };
  };
  if (!tables->keys)
    return mapInnerAxis(emit, ids, ids.getRank(), ids.sizes, type, withKey({}));
  tables->keys->checkRowCount(ids.sizes[0]);
  View view =
      mapAxis(emit, ids, 1, ids.sizes, [&emit, tables, withKey](const Node &items, Expr row, Expr) {
        return mapItems(emit, items, 1, withKey(tables->keys->keyOf(row)));
      });
  view.elementType = type;
  view.layout = ids.layout;
  return view;
}

static Values lower(LinalgEmitter &emit, RemapOp op, Storage<RemapOp> operands) {
  if (isFused(op.getInput()))
    return write(emit, makeView(emit, op), op.getType());
  Tables tables(emit, op, operands);
  ValueRange storage = operands.getInput();
  Type type = op.getInput().getType();
  std::optional<Layout> layout;
  if (isa<JaggedTensorType>(type))
    layout.emplace(emit, type, storage);
  const Layout *rows = layout ? &*layout : nullptr;
  if (tables.keys)
    tables.keys->checkRowCount(rows->count(0));
  return join(emit.target.lookUp(emit, tables, op, rows), storage.drop_front());
}

void attachRemap(MLIRContext &context) { attachLowerings<RemapOp>(context); }

} // namespace mlir::jagged
