// The ops that compute each element from those of their operands, or from its position.

#include "Lowering/Loops/Numbers.h"
#include "Views.h"

#include "jagged/Dialect/Loop/LoopOps.h"

namespace mlir::jagged {
namespace {

bool haveSameOffsets(const View &view, const View &other) {
  return view.layout && other.layout && view.layout->getOffsets() == other.layout->getOffsets();
}

Mapped::Combine giveAlways(Value element) {
  return [element](ValueRange) { return element; };
}

std::optional<Mapped> asMapped(const Part &part) {
  if (part.fill)
    return Mapped{{}, [fill = part.fill] { return giveAlways(fill); }, 0};
  if (!part.stored)
    return part.mapped;
  return Mapped{
      {*part.stored},
      [] { return Mapped::Combine([](ValueRange elements) { return elements.front(); }); },
      0};
}

/// For a node that has one element.
Mapped asUniform(LinalgEmitter &emit, const Node &node) {
  auto bind = [&emit, node] {
    return giveAlways(
        descendWithin(emit, node, Exprs(node.rank, emit.index(0)), Exprs(node.rank)).element);
  };
  return {{}, bind, 0};
}

/// Each term takes the elements of its own sources.
Mapped::Combine bindAll(ArrayRef<Mapped> terms, const std::function<Value(ValueRange)> &combine) {
  auto bound = llvm::map_to_vector(
      terms, [](const Mapped &term) { return std::pair(term.sources.size(), term.bind()); });
  return [bound, combine](ValueRange elements) {
    Values values;
    for (const auto &[count, term] : bound) {
      values.push_back(term(elements.take_front(count)));
      elements = elements.drop_front(count);
    }
    return combine(values);
  };
}

/// Walks the nodes of several views in step.
struct Zip : std::enable_shared_from_this<Zip> {
  Zip(LinalgEmitter &emit, ArrayRef<Aligned> operands, std::function<Value(ValueRange)> combine)
      : emit(emit), operands(operands), combine(std::move(combine)),
        lead(llvm::find_if(operands, std::mem_fn(&Aligned::isJagged)) - operands.begin()) {}

  /// The size of an operand on an axis of the result, or nothing if it does not lie on it.
  std::optional<Expr> getSize(size_t number, unsigned axis) const {
    const Aligned &operand = operands[number];
    const auto *found = llvm::find(operand.axes, axis);
    return found == operand.axes.end()
               ? std::nullopt
               : std::optional(operand.view.sizes[found - operand.axes.begin()]);
  }

  /// Whether the rows decide the length of `axis`, so that only a dense operand may stretch.
  bool isLed(unsigned axis) const { return lead < operands.size() && axis <= depth; }

  Expr joinSizes(unsigned axis) const {
    Expr joined = isLed(axis) ? *getSize(lead, axis) : Expr();
    if (isLed(axis) && (axis > 0 || !comparesRowCounts))
      return joined;
    for (size_t number : llvm::seq(operands.size())) {
      Expr size = getSize(number, axis).value_or(Expr());
      if (size && !joined)
        joined = size;
      if (!size || Value(size) == Value(joined))
        continue;
      bool mayStretch = !isLed(axis) || !operands[number].isJagged;
      Expr stretches = mayStretch ? size.equals(1) : emit.boolean(false);
      if (stretches.getConstant().value_or(0))
        continue;
      Expr yields = isLed(axis) ? emit.boolean(false) : joined.equals(1);
      emit.checkSizes(size.equals(joined) | stretches | yields,
                      mayStretch ? Fault::BroadcastSizes : Fault::RowCounts, axis, {joined, size});
      joined = size.when(yields, joined);
    }
    return joined;
  }

  /// Whether an operand that lies on `axis` is known not to stretch along it.
  bool isAlwaysFull(size_t number, unsigned axis) const {
    Expr size = *getSize(number, axis);
    return !size || (isLed(axis) && operands[number].isJagged) || Value(size) == Value(sizes[axis]);
  }

  bool isFullFrom(size_t number, unsigned first) const {
    return llvm::all_of(llvm::seq<unsigned>(first, sizes.size()), [&](unsigned axis) {
      return getSize(number, axis) && isAlwaysFull(number, axis);
    });
  }

  /// Whether no operand stretches along `axis` or a later one, leaving aside those with no such
  /// axes.
  Expr emitAreFull(unsigned first) const {
    Expr areFull = emit.boolean(true);
    for (auto [number, operand] : llvm::enumerate(operands)) {
      if (operand.axes.empty() || operand.axes.back() < first)
        continue;
      for (unsigned axis : llvm::seq<unsigned>(first, sizes.size())) {
        std::optional<Expr> size = getSize(number, axis);
        if (size && isAlwaysFull(number, axis))
          continue;
        if (!size || !sizes[axis] || (size->getConstant() == 1 && sizes[axis].getConstant() != 1))
          return emit.boolean(false);
        areFull = areFull & size->equals(sizes[axis]);
      }
    }
    return areFull;
  }

  /// The cells from item `first` on, where `part` of the `guide` starts, if there is a guide.
  std::optional<Cells> zipCells(const std::vector<Node> &nodes, unsigned axis, Expr first,
                                std::optional<size_t> guide = {},
                                const Part *part = nullptr) const {
    Expr areFull = areFullFrom[axis], itemCells = cellsAfter[axis];
    if (!itemCells || areFull.getConstant() == 0)
      return std::nullopt;
    Values conditions = areFull.getConstant() ? Values() : Values{areFull};
    std::vector<Shared<Value(Expr)>> terms;
    for (auto [number, node] : llvm::enumerate(nodes)) {
      if (node.rank == 0) {
        terms.emplace_back([element = node.element](Expr) { return element; });
        continue;
      }
      std::optional<Cells> own =
          findCells(emit, number == guide ? *part : node.parts.front(), itemCells);
      if (!own || (number != guide && node.parts.size() > 1))
        return std::nullopt;
      Expr skipped = number == guide ? emit.index(0) : first * itemCells;
      terms.emplace_back([at = own->at, skipped](Expr cell) { return at(skipped + cell); });
      for (Value condition : own->conditions)
        if (!llvm::is_contained(conditions, condition))
          conditions.push_back(condition);
    }
    auto at = [self = shared_from_this(), terms](Expr cell) {
      return self->combine(
          llvm::map_to_vector(terms, [&](const auto &term) { return term(cell); }));
    };
    return Cells{at, itemCells, conditions};
  }

  /// Whether an operand has one element for all cells from `axis` on.
  bool isUniform(size_t number, unsigned axis) const {
    return llvm::all_of(llvm::seq<unsigned>(axis, sizes.size()), [&](unsigned later) {
      std::optional<Expr> size = getSize(number, later);
      return !size || (*size && size->getConstant() == 1);
    });
  }

  /// The items from `first` on, where `part` of the `guide` starts, as a map of stored ones.
  std::optional<Mapped> zipSources(const std::vector<Node> &nodes, unsigned axis, Expr first,
                                   size_t guide, const Part &part) const {
    // Unused lanes are computed too, and the schedule repeats the code.
    constexpr size_t kMostOps = 16, kMostSources = 3;
    if (!laneOps || axis < depth)
      return std::nullopt;
    Mapped all = {{}, nullptr, *laneOps};
    std::vector<Mapped> terms;
    for (auto [number, node] : llvm::enumerate(nodes)) {
      std::optional<Mapped> term;
      if (number != guide && isUniform(number, axis))
        term = asUniform(emit, node);
      else if (isFullFrom(number, axis) && (number == guide || node.parts.size() == 1) &&
               isMappedElement(operands[number].view.elementType))
        term = asMapped(number == guide ? part : node.parts.front());
      if (!term)
        return std::nullopt;
      for (Stored source : term->sources) {
        if (number != guide)
          source.start.back() = source.start.back() + first * source.itemCells;
        all.sources.push_back(source);
      }
      all.ops += term->ops;
      terms.push_back(*term);
    }
    all.bind = [combine = combine, terms] { return bindAll(terms, combine); };
    return all.ops <= kMostOps && all.sources.size() <= kMostSources ? std::optional(all)
                                                                     : std::nullopt;
  }

  static Expr zipReach(const std::vector<Node> &nodes, ArrayRef<Expr> steps) {
    Expr least;
    for (auto [node, step] : llvm::zip_equal(nodes, steps)) {
      if (!step || step.getConstant() == 0)
        continue;
      if (node.parts.size() > 1 || !node.parts[0].reach)
        return {};
      least = least ? least.min(node.parts[0].reach) : node.parts[0].reach;
    }
    return least;
  }

  Node at(const std::vector<Node> &nodes, unsigned axis, Expr row) const {
    if (axis == sizes.size())
      return Node::of(combine(llvm::map_to_vector(nodes, std::mem_fn(&Node::element))));
    // The first operand that cannot stretch lends its parts to the result.
    std::optional<size_t> guide;
    Exprs steps(nodes.size());
    for (size_t number : llvm::seq(nodes.size())) {
      std::optional<Expr> size = getSize(number, axis);
      if (!size)
        continue;
      bool isFull = isAlwaysFull(number, axis);
      steps[number] = emit.index(1).when(isFull ? emit.boolean(true) : size->differs(1), 0);
      if (isFull && (!guide || (isLed(axis) && number == lead)))
        guide = number;
    }
    Expr length = guide ? nodes[*guide].length : sizes[axis];
    for (auto [number, node, step] : llvm::enumerate(nodes, steps)) {
      if (!step || number == guide)
        continue;
      if (isLed(axis) && axis > 0 && !haveSameOffsets(operands[number].view, operands[lead].view))
        emit.checkData(node.length.equals(nodes[lead].length) | step.equals(0), Fault::RowLengths,
                       axis, row, {nodes[lead].length, node.length});
      length = length.when(step.equals(0) & (node.length > 0), length.min(node.length));
    }

    auto below = [self = shared_from_this(), nodes, steps, guide,
                  axis](const Node *guided, Expr position, Expr present) {
      std::vector<Node> items = nodes;
      for (auto [number, item, step] : llvm::enumerate(items, steps))
        if (step)
          item = number == guide ? *guided : descend(self->emit, item, position * step, present);
      return self->at(items, axis + 1, position);
    };
    unsigned rank = sizes.size() - axis;
    if (!guide) {
      Part all = {length, [below](Expr position, Expr present) {
                    return below(nullptr, position, present);
                  }};
      all.cells = zipCells(nodes, axis, emit.index(0));
      return Node::of(rank, all);
    }
    Node node = nodes[*guide];
    if (Value(length) != Value(node.length))
      node = slice(emit, node, {emit.index(0), length});
    Node zipped =
        mapItems(emit, node, rank, [below](const Node &item, Expr position, Expr present) {
          return below(&item, position, present);
        });
    Expr first = emit.index(0);
    for (auto [part, own] : llvm::zip_equal(node.parts, zipped.parts)) {
      own.cells = zipCells(nodes, axis, first, guide, &part);
      own.mapped = zipSources(nodes, axis, first, *guide, part);
      first = first + part.length;
    }
    zipped.parts[0].reach = zipReach(nodes, steps);
    return zipped;
  }

  View makeView(unsigned rank, Type elementType) {
    for (unsigned axis : llvm::seq(rank))
      sizes.push_back(joinSizes(axis));
    for (unsigned axis : llvm::seq(rank)) {
      ArrayRef<Expr> inner = ArrayRef(sizes).drop_front(axis + 1);
      bool hasCells = emit.target.tuning.usesVectors && axis >= depth && !inner.empty();
      cellsAfter.push_back(hasCells ? emit.product(inner) : Expr());
      areFullFrom.push_back(hasCells ? emitAreFull(axis) : Expr());
    }
    View view = {sizes, elementType, [self = shared_from_this()] {
                   std::vector<Node> roots;
                   roots.reserve(self->operands.size());
                   for (const Aligned &operand : self->operands)
                     roots.push_back(operand.view.root());
                   return self->at(roots, 0, {});
                 }};
    for (const Aligned &operand : operands) {
      view.isScattered |= operand.view.isScattered;
      view.comparesRows |= operand.view.comparesRows;
    }
    return view;
  }

  LinalgEmitter &emit;
  SmallVector<Aligned, 2> operands;
  std::function<Value(ValueRange)> combine;
  size_t lead;
  /// Null unless the result may be `Mapped`.
  std::optional<size_t> laneOps;
  unsigned depth = 0;
  bool comparesRowCounts = true;
  Exprs sizes;
  /// For each axis whose items a CPU may take as one list of cells, and otherwise null.
  Exprs cellsAfter, areFullFrom;
};

/// The same on the values alone, if nothing depends on the row.
std::shared_ptr<View> zipItems(const Zip &rows, unsigned rank, Type elementType,
                               bool spreadsChannels) {
  const View &lead = rows.operands[rows.lead].view;
  SmallVector<Aligned, 2> items;
  SmallVector<ItemWindow> windows;
  for (const Aligned &operand : rows.operands) {
    const View &view = operand.view;
    if (!sharesItems(operand, lead, spreadsChannels))
      return nullptr;
    const View &own = view.items ? *view.items : view;
    items.push_back({own, llvm::to_vector(llvm::seq(own.getRank())), operand.isJagged});
    if (view.items && &view != &lead)
      windows.push_back(view.layout->findItems());
  }
  auto zip = std::make_shared<Zip>(rows.emit, items, rows.combine);
  zip->comparesRowCounts = false;
  zip->laneOps = rows.laneOps;
  auto view = std::make_shared<View>(zip->makeView(rank - rows.depth, elementType));
  // Finding a window checks that the operand has values for all of it.
  view->root = [root = view->root, windows] {
    for (const ItemWindow &window : windows)
      window.find();
    return root();
  };
  return view;
}

} // namespace

bool sharesItems(const Aligned &operand, const View &lead, bool spreadsChannels) {
  const View &view = operand.view;
  return view.getRank() == 0 || (view.items && haveSameOffsets(view, lead)) ||
         (spreadsChannels && !view.layout && view.sizes[0].getConstant() == 1 &&
          !llvm::is_contained(operand.axes, 1));
}

View zipViews(LinalgEmitter &emit, ArrayRef<Aligned> operands, unsigned rank, unsigned depth,
              Type elementType, const std::function<Value(ValueRange)> &combine,
              std::optional<size_t> laneOps, bool spreadsChannels) {
  auto rows = std::make_shared<Zip>(emit, operands, combine);
  if ((emit.target.tuning.usesVectors || emit.target.tuning.coalesces) &&
      isMappedElement(elementType))
    rows->laneOps = laneOps;
  rows->depth = depth;
  View view = rows->makeView(rank, elementType);
  if (depth == 0)
    return view;
  const View &lead = operands[rows->lead].view;
  view.layout = lead.layout;
  view.followsStorage = lead.followsStorage;
  view.items = zipItems(*rows, rank, elementType, spreadsChannels);
  for (const Aligned &operand : operands)
    if (&operand.view != &lead && llvm::is_contained(operand.axes, 1))
      view.comparesRows |= operand.isJagged
                               ? !haveSameOffsets(operand.view, lead)
                               : !operand.view.sizes[1] || operand.view.sizes[1].getConstant() != 1;
  return view;
}

Aligned align(LinalgEmitter &emit, Value value, unsigned rank, unsigned depth) {
  Axes axes = Axes::of(value.getType());
  return {viewOf(emit, value), MapOp::alignAxes(axes, rank, depth),
          depth > 0 && axes.getDepth() == depth};
}

std::optional<size_t> countLaneOps(MapOp map) {
  auto steps = llvm::make_pointer_range(map.getBody().front().without_terminator());
  return llvm::all_of(steps, suitsLanes) ? std::optional(llvm::range_size(steps)) : std::nullopt;
}

static View makeView(LinalgEmitter &emit, MapOp op) {
  Axes result = Axes::of(op.getType());
  SetVector<Value> inputs(op.getInputs().begin(), op.getInputs().end());
  SmallVector<Aligned, 2> operands;
  for (Value input : inputs)
    operands.push_back(align(emit, input, result.size(), result.getDepth()));
  auto combine = [&emit, &body = op.getBody(), given = Values(op.getInputs()), inputs,
                  result = result.elementType](ValueRange elements) {
    Values arguments;
    for (auto [input, type] : llvm::zip_equal(given, body.getArgumentTypes()))
      arguments.push_back(
          castSign(emit, elements[llvm::find(inputs, input) - inputs.begin()], type));
    return castSign(emit, emit.cloneBody(body, arguments).front(), result);
  };
  return zipViews(emit, operands, result.size(), result.getDepth(), result.elementType, combine,
                  countLaneOps(op));
}

static View makeView(LinalgEmitter &emit, PositionsOp op) {
  View rows = viewOf(emit, op.getInput());
  unsigned depth = op.getType().getDepth();
  Type type = op.getType().getElementType();
  auto count = [type](const Node &row, Expr, Expr) {
    return Node::of(
        1, {row.length, [type](Expr position, Expr) { return Node::of(position.to(type)); }});
  };
  View view = mapAxis(emit, rows, depth, ArrayRef(rows.sizes).take_front(depth + 1), count);
  view.elementType = type;
  view.layout = rows.layout;
  return view;
}

static View makeView(LinalgEmitter &emit, IotaOp op) {
  Expr count = emit(op.getCount());
  Type type = op.getType().getElementType();
  emit.checkSizes(count >= 0, Fault::NegativeSize, 0, count);
  return viewFunction(emit, count.max(0), type,
                      [type](ArrayRef<Expr> at) { return at[0].to(type); });
}

void attachMap(MLIRContext &context) { attachLowerings<MapOp, PositionsOp, IotaOp>(context); }

} // namespace mlir::jagged
