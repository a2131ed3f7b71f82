// A remap, as a view or, on its own, as one loop over the ids of all keys.

#include "Ids.h"
#include "Lookup.h"
#include "Parallel.h"
#include "Views.h"
#include "Write.h"

namespace mlir::jagged {
namespace {

/// The first item of `key`, which may be the count of the keys.
Expr firstItemOf(const Keys &keys, const Layout &layout, Expr key) {
  return layout.offset(0, keys.firstRowOf(key).minUnsigned(layout.count(0)));
}

/// Each id searches on its own.
Value emitGatherForm(LinalgEmitter &emit, const Tables &tables, Value ids, const Layout *layout) {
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

/// Each id is located well before it is searched for, so that cache misses overlap. Its place
/// lives in the result until the slot replaces it.
Value emitBatches(LinalgEmitter &emit, const Tables &tables, const Ids &ids, const Layout *layout) {
  constexpr int64_t kTaskIds = 8192;
  Buffer slots(emit, emit.product(ids.shape));
  auto lookUp = [&](Expr key, Span part) {
    tables.withTableOf(key, [&](const Table &table) {
      auto locate = [&](Expr position) {
        Expr place = table.locate(emit.load(ids.flat, position));
        slots.store(position, place);
        table.prefetch(place);
      };
      visitAhead(emit, part, {}, locate, [&](Expr position, ArrayRef<Expr>) {
        slots.store(position, table.find(emit.load(ids.flat, position), slots[position]));
        return Values();
      });
      return Values();
    });
  };
  forEachChunk(emit, ids.window.length, emit.index(kTaskIds), [&](Expr, Span part) {
    part.start = part.start + ids.window.start;
    if (!tables.keys)
      return lookUp({}, part);
    Expr count = tables.keys->getCount();
    emit.loop(emit.index(0), count, emit.index(1), part.start, [&](Expr key, ArrayRef<Expr> from) {
      Expr end = firstItemOf(*tables.keys, *layout, key + 1).clamp(from[0], part.end());
      end = end.when(key + 1 < count, part.end());
      emit.ifThen(from[0] < end, [&] { lookUp(key, {from[0], end - from[0]}); });
      return Values{end};
    });
  });
  return emit.unflatten(
      layout ? clearOutside(emit, slots.toTensor(), ids.window) : slots.toTensor(), ids.shape);
}

} // namespace

View describe(LinalgEmitter &emit, RemapOp op) {
  View ids = viewOf(emit, op.getInput());
  auto tables = std::make_shared<const Tables>(emit, op, StorageOf(emit, op).get());
  Type type = emit.builder.getI64Type();
  auto withKey = [&emit, tables, type](Expr key) -> ItemRule {
    return [&emit, tables, type, key](const Node &item, Expr, Expr) {
      Expr id = emit.toIndex(item.element);
      if (emit.prefetched != Miss::Lookups) {
        Node slot = Node::of(tables->lookUp(id, key).to(type));
        if (!key)
          slot.lookup = {tables, id};
        return slot;
      }
      tables->withTableOf(key, [&](const Table &table) {
        table.prefetch(table.locate(id));
        return Values();
      });
      return Node::of(id.to(type));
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

Values lower(LinalgEmitter &emit, RemapOp op, Storage<RemapOp> operands) {
  Tables tables(emit, op, operands);
  ValueRange storage = operands.getInput();
  Type type = op.getInput().getType();
  std::optional<Layout> layout;
  if (isa<JaggedTensorType>(type))
    layout.emplace(emit, type, storage);
  const Layout *rows = layout ? &*layout : nullptr;
  if (tables.keys)
    tables.keys->checkRowCount(rows->count(0));

  Value ids = storage.front();
  int64_t rank = cast<RankedTensorType>(ids.getType()).getRank();
  bool isFlat = rank == 1 || (rank > 1 && isContiguous(ids));
  return join(emit.form == LoopForm::Rows && isFlat
                  ? emitBatches(emit, tables, Ids(emit, type, storage), rows)
                  : emitGatherForm(emit, tables, ids, rows),
              storage.drop_front());
}

} // namespace mlir::jagged
