#include "jagged/Lowering/View.h"

#include "jagged/Dialect/Loop/LoopOps.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/TypeUtilities.h"

namespace mlir::jagged {
namespace {

/// The nodes of a dense view.
struct Rectangle : std::enable_shared_from_this<Rectangle> {
  Rectangle(LinalgEmitter &emit, ArrayRef<Expr> shape, std::function<Value(ArrayRef<Expr>)> element)
      : emit(emit), shape(shape), element(std::move(element)) {}

  Node at(const Exprs &outer, Expr present) const {
    size_t axis = outer.size();
    if (axis == shape.size())
      return Node::of(getElement(outer));
    Part part = {shape[axis].when(present, 0),
                 [self = shared_from_this(), outer](Expr position, Expr present) {
                   Exprs inner = outer;
                   inner.push_back(position);
                   return self->at(inner, present);
                 }};
    if (flat) {
      Expr first = emit.linearize(outer, ArrayRef(shape).take_front(axis)) * cellsFrom[axis];
      part.stored = {flat, {first}, cellsFrom[axis + 1]};
      if (holdsRows && axis == 1)
        emit.noteMiss(Miss::Items, {},
                      [&](Expr items) { emit.prefetch(flat, {first, items * cellsFrom[axis]}); });
    } else if (tensor && axis + 1 == shape.size()) {
      part.stored = {tensor, outer, emit.index(1)};
      part.stored->start.push_back(emit.index(0));
    }
    return Node::of(shape.size() - axis, part);
  }

  Value getElement(ArrayRef<Expr> position) const {
    Value loaded = element(position);
    auto ask = [&](int64_t cells) {
      emit.prefetch(flat, {emit.linearize(position, shape), emit.index(cells)});
    };
    if (flat)
      emit.noteMiss(Miss::Cells, loaded, [&](Expr) { ask(1); });
    // A masked load waits even for the lines of its unused lanes.
    if (flat && holdsRows)
      emit.noteMiss(Miss::Items, loaded, [&](Expr) { ask(kMaskedLanes); });
    return loaded;
  }

  LinalgEmitter &emit;
  Exprs shape;
  std::function<Value(ArrayRef<Expr>)> element;
  Value tensor, flat;
  Exprs cellsFrom;
  bool holdsRows = false;
};

View viewRectangle(const std::shared_ptr<Rectangle> &rectangle, Type elementType) {
  return {rectangle->shape, elementType,
          [rectangle] { return rectangle->at({}, rectangle->emit.boolean(true)); }};
}

Node listRows(LinalgEmitter &emit, const View &view, unsigned level, Span rows) {
  if (level == view.layout->getDepth()) {
    Node all = view.items->root(), row = slice(emit, all, rows);
    if (row.parts.size() == 1)
      row.parts[0].reach = all.length - rows.start;
    return row;
  }
  return Node::of(view.getRank() - level,
                  {rows.length, [&emit, view, level, rows](Expr position, Expr present) {
                     return listRows(emit, view, level + 1,
                                     view.layout->span(level, rows.start + position, present));
                   }});
}

/// Elements are read only where they are present.
Node enter(LinalgEmitter &emit, const Part &part, unsigned rank, Expr position, Expr present,
           function_ref<Value()> otherwise = nullptr) {
  if (rank > 1)
    return part.at(position, present);
  return Node::of(emit.choose(
      present, [&] { return part.at(position, emit.boolean(true)).element; }, otherwise));
}

Node findElement(LinalgEmitter &emit, ArrayRef<Part> parts, Expr position, Expr present) {
  const Part &first = parts.front();
  auto findLater = [&] {
    return findElement(emit, parts.drop_front(), position - first.length, present).element;
  };
  return enter(emit, first, 1, position, position.isBelow(first.length) & present,
               parts.size() > 1 ? function_ref<Value()>(findLater) : nullptr);
}

Node mapBelow(LinalgEmitter &emit, const Node &node, unsigned steps, unsigned rank,
              const ItemRule &rule) {
  if (steps == 1)
    return mapItems(emit, node, rank, rule);
  return mapItems(emit, node, rank, [&emit, steps, rank, rule](const Node &item, Expr, Expr) {
    return mapBelow(emit, item, steps - 1, rank - 1, rule);
  });
}

Expr foldLengths(LinalgEmitter &emit, const Node &node, unsigned steps,
                 function_ref<Expr(Expr, Expr)> combine) {
  if (steps == 0)
    return node.length;
  return emit.loop(emit.index(0), node.length, emit.index(1), emit.index(0),
                   [&](Expr position, ArrayRef<Expr> carried) {
                     Node item = descend(emit, node, position, emit.boolean(true));
                     return Values{
                         combine(carried[0], foldLengths(emit, item, steps - 1, combine))};
                   })[0];
}

Expr measureRows(LinalgEmitter &emit, const View &view, unsigned axis) {
  return emit.maximum(view.sizes[0], [&](Expr row) {
    return foldLengths(emit, descendWithin(emit, view.root(), row, view.sizes[0]), axis - 1,
                       [](Expr longest, Expr length) { return longest.max(length); });
  });
}

} // namespace

View viewFunction(LinalgEmitter &emit, ArrayRef<Expr> shape, Type elementType,
                  std::function<Value(ArrayRef<Expr>)> element) {
  return viewRectangle(std::make_shared<Rectangle>(emit, shape, std::move(element)), elementType);
}

View viewDense(LinalgEmitter &emit, Value tensor, bool holdsRows) {
  auto rectangle =
      std::make_shared<Rectangle>(emit, emit.shapeOf(tensor), [&emit, tensor](ArrayRef<Expr> at) {
        return emit.create<tensor::ExtractOp>(tensor, toValues(at)).getResult();
      });
  ArrayRef<Expr> shape = rectangle->shape;
  rectangle->tensor = tensor;
  rectangle->holdsRows = holdsRows;
  if (shape.size() == 1 || (shape.size() > 1 && isContiguous(tensor))) {
    rectangle->flat = emit.flatten(tensor);
    for (size_t axis : llvm::seq(shape.size() + 1))
      rectangle->cellsFrom.push_back(emit.product(shape.drop_front(axis)));
  }
  return viewRectangle(rectangle, getElementTypeOrSelf(tensor));
}

View viewJagged(LinalgEmitter &emit, const Layout &layout, const View &items) {
  View view = {{layout.count(0)}, items.elementType, nullptr, items.isScattered};
  for (unsigned level : llvm::seq(layout.getDepth()))
    view.sizes.push_back(layout.uniformLength(level));
  llvm::append_range(view.sizes, llvm::drop_begin(items.sizes));
  view.followsStorage = true;
  view.layout = std::make_shared<Layout>(layout);
  view.items = std::make_shared<View>(items);
  view.root = [&emit, view] { return listRows(emit, view, 0, {emit.index(0), view.sizes[0]}); };
  return view;
}

Part makeFill(LinalgEmitter &emit, Expr length, Value fill, ArrayRef<Expr> sizes) {
  auto at = [&emit, fill, sizes = Exprs(sizes)](Expr, Expr present) {
    if (sizes.empty())
      return Node::of(fill);
    Expr size = sizes.front() ? sizes.front().when(present, 0) : emit.index(0);
    return Node::of(sizes.size(), makeFill(emit, size, fill, ArrayRef(sizes).drop_front()));
  };
  return {length, at, std::nullopt, fill};
}

Node descend(LinalgEmitter &emit, const Node &node, Expr position, Expr present) {
  if (node.parts.size() == 1)
    return enter(emit, node.parts.front(), node.rank, position, present);
  if (node.rank == 1)
    return findElement(emit, node.parts, position, present);
  // All but one of the parts give an absent node, so together they give that one.
  Node merged = {node.rank - 1, emit.index(0), {}};
  for (const Part &part : node.parts) {
    Node item = part.at(position, position.isBelow(part.length) & present);
    for (Part &inner : item.parts)
      append(merged, std::move(inner));
    merged.length = merged.length + item.length;
    position = position - part.length;
  }
  return merged;
}

Node descendWithin(LinalgEmitter &emit, const Node &node, Expr position, Expr size, Value present) {
  bool isInside = node.parts.size() > 1 || (size && Value(node.length) == Value(size));
  Expr inside = isInside ? emit.boolean(true) : position.isBelow(node.length);
  return descend(emit, node, position, present ? emit(present) & inside : inside);
}

Node descendWithin(LinalgEmitter &emit, Node node, ArrayRef<Expr> position, ArrayRef<Expr> sizes) {
  for (auto [step, size] : llvm::zip(position, sizes))
    node = descendWithin(emit, node, step, size);
  return node;
}

Node restrict(const Node &node, Expr present) {
  Node restricted = node;
  for (Part &part : restricted.parts)
    part.length = part.length.when(present, 0);
  if (node.rank > 0)
    restricted.length =
        node.parts.size() == 1 ? restricted.parts[0].length : node.length.when(present, 0);
  return restricted;
}

Node slice(LinalgEmitter &emit, const Node &node, Span range) {
  Node sliced = node;
  sliced.length = range.length;
  Expr offset = emit.index(0);
  for (Part &part : sliced.parts) {
    Span own = range;
    if (node.parts.size() > 1) {
      own.start = (range.start - offset).clamp(0, part.length);
      own.length = (range.end() - offset).clamp(own.start, part.length) - own.start;
      offset = offset + part.length;
    }
    part.length = own.length;
    part.reach = {};
    part.at = [at = part.at, own](Expr position, Expr present) {
      return at(own.start + position, present);
    };
    if (part.cells)
      part.cells->at = [at = part.cells->at, first = own.start * part.cells->itemCells](Expr cell) {
        return at(first + cell);
      };
    for (Stored &source : part.getSources())
      source.start.back() = source.start.back() + own.start * source.itemCells;
  }
  return sliced;
}

std::optional<Cells> findCells(LinalgEmitter &emit, const Part &part, Expr itemCells) {
  if (part.fill)
    return Cells{[fill = part.fill](Expr) { return fill; }, itemCells};
  if (!part.stored)
    return part.cells;
  auto load = [&emit, stored = *part.stored](Expr cell) -> Value {
    return emit.create<tensor::ExtractOp>(stored.tensor, stored.start.front() + cell);
  };
  return Cells{load, itemCells};
}

Node mergeAxes(LinalgEmitter &emit, const Node &node, ArrayRef<Expr> shape) {
  if (shape.size() == 1)
    return node;
  if (shape.empty())
    return Node::of(node.rank + 1, {emit.index(1), [node](Expr, Expr present) {
                                      return restrict(node, present);
                                    }});
  Expr inner = emit.product(shape.drop_front());
  Part part = {node.length.min(shape.front()) * inner,
               [&emit, node, shape = Exprs(shape)](Expr position, Expr present) {
                 Exprs divisors = llvm::map_to_vector(shape, [](Expr size) { return size.max(1); });
                 return descendWithin(emit, restrict(node, present),
                                      emit.delinearize(position, divisors), shape);
               }};
  if (node.parts.size() == 1 && node.parts.front().stored) {
    part.stored = node.parts.front().stored;
    Expr cells = part.stored->itemCells;
    part.stored->itemCells = cells / inner.max(1);
  }
  return Node::of(node.rank + 1 - shape.size(), part);
}

void prefetchOffsets(LinalgEmitter &emit, const View &view, Expr row, Expr rows) {
  if (view.isScattered)
    emit.prefetchFor(Miss::Offsets, [&] { descendWithin(emit, view.root(), row, rows); });
}

void noteRow(LinalgEmitter &emit, const Node &node, ArrayRef<Expr> shape) {
  emit.noteMiss(Miss::Rows, {}, [&](Expr) {
    if (node.rank == 0)
      return;
    if (const std::optional<Stored> &stored = node.parts.front().stored)
      emit.prefetch(stored->tensor, {stored->start.back(), emit.product(shape)},
                    ArrayRef(stored->start).drop_back());
  });
}

void append(Node &node, Part part) {
  Part *last = node.parts.empty() ? nullptr : &node.parts.back();
  if (last != nullptr && part.fill && part.fill == last->fill && node.rank == 1)
    last->length = last->length + part.length;
  else
    node.parts.push_back(std::move(part));
}

Node mapItems(LinalgEmitter &emit, const Node &node, unsigned rank, const ItemRule &rule) {
  Node mapped = {rank, node.length, {}};
  Expr offset = emit.index(0);
  for (const Part &part : node.parts) {
    auto at = [&emit, part, rank = node.rank, offset, rule](Expr position, Expr present) {
      return rule(enter(emit, part, rank, position, present), offset + position, present);
    };
    mapped.parts.push_back({part.length, at});
    mapped.parts.back().reach = part.reach;
    offset = offset + part.length;
  }
  return mapped;
}

View mapAxis(LinalgEmitter &emit, const View &view, unsigned axis, ArrayRef<Expr> sizes,
             const ItemRule &rule) {
  View mapped = {Exprs(sizes), view.elementType, nullptr, view.isScattered, view.comparesRows};
  mapped.root = [&emit, root = view.root, axis, rank = sizes.size(), rule] {
    return axis == 0 ? rule(root(), Expr(), emit.boolean(true))
                     : mapBelow(emit, root(), axis, rank, rule);
  };
  if (axis > 0) {
    mapped.followsStorage = view.followsStorage;
    mapped.mostRows = view.mostRows;
    mapped.loadRowCount = view.loadRowCount;
  }
  return mapped;
}

View mapInnerAxis(LinalgEmitter &emit, const View &view, unsigned axis, ArrayRef<Expr> sizes,
                  Type elementType, const ItemRule &rule) {
  View mapped = mapAxis(emit, view, axis, sizes, rule);
  mapped.elementType = elementType;
  mapped.layout = view.layout;
  if (view.items) {
    unsigned depth = view.getRank() - view.items->getRank();
    Exprs itemSizes(sizes.drop_front(depth));
    itemSizes.front() = view.items->sizes.front();
    mapped.items = std::make_shared<View>(
        mapInnerAxis(emit, *view.items, axis - depth, itemSizes, elementType, rule));
  }
  return mapped;
}

Expr sumLengths(LinalgEmitter &emit, const Node &node, unsigned steps) {
  return foldLengths(emit, node, steps, addToSum);
}

Expr emitMaxLength(LinalgEmitter &emit, const View &view, unsigned axis) {
  if (view.layout)
    return view.layout->maxLength(axis - 1);
  ArrayRef<Expr> sizes = ArrayRef(view.sizes).take_front(axis + 1);
  if (llvm::is_contained(sizes, nullptr))
    return measureRows(emit, view, axis);
  return sizes.back().when(emit.product(sizes.drop_back()) > 0, 0);
}

void validateRows(LinalgEmitter &emit, const View &view, unsigned axis) {
  if (emit.checksData())
    measureRows(emit, view, axis);
}

} // namespace mlir::jagged
