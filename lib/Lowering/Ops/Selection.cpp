// Indexing as a view: each item turns the node of its axis into those of the result.

#include "Lowering/Loops/Mask.h"
#include "Lowering/Loops/Parallel.h"
#include "Views.h"

#include "jagged/Support/CacheLine.h"
#include "jagged/Support/ElementTypes.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"

namespace mlir::jagged {
namespace {

/// An item, with what the host can work out before the kernel.
struct Step : IndexItem {
  std::optional<jagged::Position> position = std::nullopt;
  std::optional<Bounds> bounds = std::nullopt;
  /// Of a slice of an axis that has a size.
  Range range = {};
  std::optional<jagged::Mask> mask = std::nullopt;
  /// Of an array or a mask.
  Exprs shape = {};
  /// The set entries of a mask.
  Expr count = {};
  /// Of a jagged index. The elements of a mask are their places in `mask`.
  View index = {};
};

/// Where a walk through the items has come to.
struct Place {
  size_t step = 0;
  /// The axes of the result that are yet to come.
  unsigned rank;
  Expr present;
  /// The positions on the input's last axis so far, on the result's first, and on the arrays'.
  Expr row = {}, resultRow = {};
  Exprs inArrays = {};

  /// The place below a node of the result.
  Place enter(Expr position, Expr isPresent) const {
    return {step, rank - 1, isPresent, row, resultRow ? resultRow : position, inArrays};
  }
  Place after(Expr position) const {
    return {step + 1, rank, present, position, resultRow, inArrays};
  }
};

class Selection : public std::enable_shared_from_this<Selection> {
public:
  Selection(LinalgEmitter &emit, const View &input, const Indexing &indexing, Value capacity)
      : emit(emit), input(input), indexing(indexing),
        result(*indexing.inferResult({}, capacity != nullptr)), hasCapacity(capacity != nullptr) {
    for (const IndexItem &item : indexing.items)
      steps.push_back(prepare(item));
    while (!steps.empty() && steps.back().isWhole())
      steps.pop_back();
    if (const IndexItem *mask = indexing.getLoneMask())
      loneMask = mask - indexing.items.begin();
    broadcastArrays(capacity);
    collectSizes();
  }

  View makeView() {
    View view = {sizes, input.elementType, [self = shared_from_this()] { return self->getRoot(); },
                 input.isScattered || indexing.broadcastRank > 0, input.comparesRows};
    view.hasSpareItems = isBounded && result.getDepth() == 0;
    if (!view.sizes.empty() && !view.sizes.front())
      view.sizes.front() = getRoot().length;
    if (!steps.empty() && steps.front().isJagged())
      useJaggedIndex(view);
    else if (loneMask)
      useLoneMask(view);
    else if (indexing.isBasic() && keepsRows())
      view.layout = input.layout;
    // Rows that disagree are an error even if they are not selected.
    if (input.comparesRows && indexing.input.getDepth() > 0 && !keepsRows())
      validateRows(emit, input, indexing.input.getDepth());
    checkArraysIfUnread(view);
    checkMasksOnRows(view);
    return view;
  }

private:
  Step prepare(const IndexItem &item) {
    Step step = {item};
    if (item.kind == IndexItem::Position) {
      step.position.emplace(emit, item);
      if (Expr size = input.sizes[item.axis]; isDense(item.axis))
        emit.checkSizes(step.position->resolve(size).second, Fault::IndexOutOfRange, item.axis,
                        step.position->listNumbers(size), emit.index(-1));
    } else if (item.kind == IndexItem::Slice) {
      step.bounds.emplace(emit, item);
      if (input.sizes[item.axis] && !item.hasBoundsForEachRow())
        step.range = step.bounds->resolve(emit, input.sizes[item.axis]);
    } else if (item.isArrayOrMask()) {
      step.shape = emit.shapeOf(item.getOperand());
    } else if (item.isJagged()) {
      step.index = viewOf(emit, item.getOperand());
      emit.checkSizes(step.index.sizes[0].equals(input.sizes[0]), Fault::IndexRowCount, 0,
                      {step.index.sizes[0], input.sizes[0]});
    }

    if (item.kind == IndexItem::Mask) {
      Exprs covered = step.shape;
      for (auto [axis, size] : llvm::enumerate(covered))
        size = isDense(item.axis + axis) ? input.sizes[item.axis + axis] : size;
      emit.checkShapes(Fault::MaskShape, item.axis, step.shape, covered);
      step.mask.emplace(emit, item.getOperand());
      if (result.getDepth() > 0 && emit.target.tuning.usesVectors)
        step.mask->keepPositions();
    } else if (item.kind == IndexItem::JaggedMask) {
      const Layout &layout = *step.index.layout;
      ItemWindow window = layout.findItems();
      step.mask.emplace(emit, layout.getValues(), window);
      if (result.getDepth() > layout.getDepth() && emit.target.tuning.usesVectors)
        step.mask->keepPositions();
      auto placeOf = [window](ArrayRef<Expr> at) -> Value { return at[0] - window.find().start; };
      step.index = viewJagged(
          emit, layout,
          viewFunction(emit, step.index.items->sizes, emit.builder.getIndexType(), placeOf));
    }
    return step;
  }

  bool keepsRows() const {
    return llvm::all_of(ArrayRef(indexing.items).take_front(indexing.input.getDepth() + 1),
                        std::mem_fn(&IndexItem::isWhole));
  }

  bool isDense(unsigned axis) const { return !indexing.input[axis].isJagged; }

  void broadcastArrays(Value capacity) {
    if (loneMask && capacity && indexing.isMaskBounded()) {
      const Mask &mask = *steps[*loneMask].mask;
      isBounded = true;
      broadcast = {result.getDepth() > 0 ? mask.size : emit.checkedCapacity(capacity)};
      if (result.getDepth() == 0)
        checkOnce(emit, [&] {
          Expr count = mask.count();
          emit.checkData(count <= broadcast[0], Fault::OverCapacity, steps[*loneMask].axis,
                         emit.index(0), {count, broadcast[0]});
        });
      return;
    }
    for (Step &step : steps) {
      if (!step.isArrayOrMask())
        continue;
      if (step.mask)
        step.count = step.mask->count();
      Exprs own = step.mask ? Exprs{step.count} : step.shape, joined = own;
      Expr fits = emit.boolean(true);
      if (own.size() < broadcast.size())
        joined = broadcast;
      for (auto [size, mine, other] :
           llvm::zip(llvm::reverse(joined), llvm::reverse(own), llvm::reverse(broadcast))) {
        fits = fits & (mine.equals(other) | mine.equals(1) | other.equals(1));
        size = other.when(mine.equals(1), mine.when(other.equals(1), mine.min(other)));
      }
      emit.checkShapes(Fault::IndexShapes, 0, broadcast, own, fits);
      broadcast = joined;
    }
  }

  void collectSizes() {
    for (auto [number, item] : llvm::enumerate(indexing.items)) {
      if (number == indexing.broadcastItem) {
        broadcastAxis = sizes.size();
        sizes.append(broadcast);
      }
      if (number >= steps.size())
        sizes.push_back(input.sizes[item.axis]);
      else if (item.kind == IndexItem::NewAxis)
        sizes.push_back(emit.index(1));
      else if (item.kind == IndexItem::Slice)
        sizes.push_back(steps[number].range.count);
      else if (item.isJagged())
        sizes.append(steps[number].index.sizes);
      if (item.kind == IndexItem::JaggedMask)
        sizes.back() = {};
      if (item.hasBoundsForEachRow())
        checkBoundCounts(item);
    }
  }

  void checkBoundCounts(const IndexItem &item) {
    if (!sizes.front())
      return;
    for (OpFoldResult bound : {item.start, item.stop})
      if (Value list = getList(bound))
        emit.checkSizes(emit.dim(list, 0).equals(sizes.front()), Fault::BoundCount, item.axis,
                        {emit.dim(list, 0), sizes.front()});
  }

  static Value getList(OpFoldResult bound) {
    auto value = dyn_cast_if_present<Value>(bound);
    return value && !Axes::of(value.getType()).empty() ? value : nullptr;
  }

  void useJaggedIndex(View &view) const {
    const Step &step = steps.front();
    unsigned depth = step.axisCount - 1;
    view.comparesRows = true;
    if (result.getDepth() != depth)
      return;
    if (!step.mask) {
      view.layout = step.index.layout;
    } else if (steps.size() == 1 && input.layout && input.items &&
               input.layout->getDepth() == depth &&
               emit.target.compressesWell(input.items->getRank() > 1)) {
      view.writeValues = [self = shared_from_this()](Expr room) {
        return self->compressItems(room);
      };
    }
  }

  /// Equal rows make a jagged mask one of the values.
  Value compressItems(Expr room) const {
    ItemWindow window = input.layout->findItems();
    View items = *input.items;
    items.sizes.front() = {};
    items.root = [&] { return slice(emit, input.items->root(), window.find()); };
    return emit.target.compress(*steps.front().mask, items, 0, room,
                                hasCapacity && !emit.target.tuning.clearsGaps);
  }

  void useLoneMask(View &view) {
    const Mask &mask = *steps[*loneMask].mask;
    if (result.getDepth() > 0) {
      if (broadcastAxis == 0 && !isBounded && emit.target.tuning.avoidsHostReads) {
        view.mostRows = mask.size;
        view.loadRowCount = [mask] { return mask.count(); };
        isBounded = true;
      }
    } else if (emit.target.compressesWell(broadcastAxis + 1 < sizes.size())) {
      auto all = std::make_shared<Selection>(*this);
      all->takesAllEntries = true;
      all->broadcast = {mask.size};
      View entries = {view.sizes, input.elementType, [all] { return all->getRoot(); }};
      view.writeValues = [mask, entries, all](Expr) {
        return all->emit.target.compress(mask, entries, all->broadcastAxis,
                                         entries.sizes[all->broadcastAxis], all->isBounded);
      };
    }
  }

  /// A position that is out of range is an error even if the result has no cell to read it for.
  void checkArraysIfUnread(const View &view) const {
    auto isChecked = [&](const Step &step) {
      return step.kind == IndexItem::Array && isDense(step.axis);
    };
    auto picksFromRows = [&](const Step &step) {
      return (step.position || step.kind == IndexItem::Array) && !isDense(step.axis);
    };
    if (!emit.checksData())
      return;
    Expr isEmpty = emit.boolean(false);
    for (auto [axis, size] : llvm::enumerate(view.sizes))
      if (size && (axis < broadcastAxis || axis >= broadcastAxis + broadcast.size()))
        isEmpty = isEmpty | size.equals(0);
      else if (result[axis].isJagged && result[axis].lengths.max == 0)
        isEmpty = emit.boolean(true);
    emit.ifThen(isEmpty, [&] {
      if (view.getRank() > 1 && llvm::any_of(steps, picksFromRows))
        validateRows(emit, view, view.getRank() - 1);
      if (llvm::none_of(steps, isChecked))
        return;
      forEach(emit, emit.product(broadcast), [&](Expr entry) {
        Place place = {0, 0, emit.boolean(true), {}, {}, emit.delinearize(entry, broadcast)};
        for (const Step &step : llvm::make_filter_range(steps, isChecked))
          resolve(step, readArray(step, place), input.sizes[step.axis], place);
      });
    });
  }

  Node getRoot() const {
    Place place = {0, static_cast<unsigned>(sizes.size()), emit.boolean(true)};
    return !steps.empty() && steps.front().isJagged()
               ? walkJagged(input.root(), steps.front().index.root(), 0, place)
               : walk(input.root(), place);
  }

  /// A node of the result, below which the walk goes on.
  Node open(const Place &place, Expr length, std::function<Node(Expr, const Place &)> below) const {
    return Node::of(place.rank, {length, [self = shared_from_this(), place,
                                          below = std::move(below)](Expr position, Expr present) {
                                   return below(position, place.enter(position, present));
                                 }});
  }

  /// The axes of the arrays that must be open for a step. An array is read as soon as it can be.
  size_t countArrayAxes(size_t number) const {
    if (number < indexing.broadcastItem)
      return 0;
    if (number == steps.size() || steps[number].kind == IndexItem::Slice ||
        steps[number].kind == IndexItem::NewAxis)
      return broadcast.size();
    if (steps[number].kind != IndexItem::Array)
      return steps[number].mask ? broadcast.size() : 0;
    auto varies = [](Expr size) { return size.getConstant() != 1; };
    auto last = llvm::find_if(llvm::reverse(steps[number].shape), varies);
    return broadcast.size() - (last - steps[number].shape.rbegin());
  }

  /// Memory comes faster in its own order than in that of the picks, if those touch most of it.
  /// Gives how many items to ask for with each pick from `node`, or null if it is no stored line.
  Expr getSweepStep(const Node &node) const {
    if (!emit.target.tuning.prefetches || node.rank != 1 || !node.parts.front().stored ||
        node.parts.front().stored->start.size() != 1)
      return {};
    Expr step = node.length.ceilDiv(broadcast.back().max(1));
    return step.when(step <= kLineBytes / getElementBytes(input.elementType), 0);
  }

  static bool coversAxes(const Step &step) {
    return step.kind == IndexItem::Mask && step.axisCount > 0;
  }

  /// Holds `node`, and the rows below it, against the shape of a mask from its `axis` on.
  void checkMaskRows(const Step &step, size_t axis, const Node &node, Expr row,
                     Expr present) const {
    if (axis == step.axisCount || step.axis + axis > indexing.input.getDepth())
      return;
    if (!isDense(step.axis + axis))
      emit.checkData(node.length.equals(step.shape[axis]) | ~present, Fault::IndexLength,
                     step.axis + axis, row, {step.shape[axis], node.length});
    emit.loop(emit.index(0), node.length.when(present, 0), emit.index(1), [&](Expr position) {
      checkMaskRows(step, axis + 1, descend(emit, node, position, emit.boolean(true)), position,
                    emit.boolean(true));
    });
  }

  /// A mask leads only to the rows that it selects from, so a loop of its own looks at all.
  void checkMasksOnRows(const View &view) const {
    const auto found = llvm::find_if(steps, [&](const Step &step) {
      return coversAxes(step) && step.axis + step.axisCount > 1 &&
             step.axis <= indexing.input.getDepth();
    });
    if (found == steps.end() || indexing.input.getDepth() == 0 || !emit.checksData())
      return;
    if (found->axis == 0)
      return forEach(emit, input.sizes[0], [&](Expr row) {
        checkMaskRows(*found, 1, descendWithin(emit, input.root(), row, input.sizes[0]), row,
                      emit.boolean(true));
      });
    auto checking = std::make_shared<Selection>(*this);
    checking->checksMasks = true;
    View rows = {view.sizes, view.elementType, [&] { return checking->getRoot(); }};
    broadcastAxis > 0 ? validateRows(emit, rows, broadcastAxis)
                      : checkOnce(emit, [&] { rows.root(); });
  }

  Node walk(const Node &node, const Place &place) const {
    if (checksMasks && place.step < steps.size() && coversAxes(steps[place.step]))
      checkMaskRows(steps[place.step], 0, node, place.row, place.present);
    if (takesAllEntries && place.step == loneMask && place.step + 1 == steps.size() &&
        place.inArrays.empty())
      return mergeAxes(emit, restrict(node, place.present), steps[place.step].shape);
    if (place.inArrays.size() < countArrayAxes(place.step)) {
      Expr size = broadcast[place.inArrays.size()];
      if (isBounded && !takesAllEntries)
        size = result.getDepth() > 0 ? steps[*loneMask].mask->count()
                                     : size.min(steps[*loneMask].mask->count());
      Expr sweep = place.resultRow ? getSweepStep(node) : Expr();
      return open(place, size.when(place.present, 0), [=](Expr position, Place below) {
        if (sweep)
          emit.noteMiss(Miss::Picks, {}, [&](Expr) {
            const Stored &line = *node.parts.front().stored;
            emit.prefetch(line.tensor, {line.start.front() + position * sweep, emit.index(1)});
          });
        below.inArrays.push_back(position);
        return walk(node, below);
      });
    }
    if (place.step == steps.size())
      return restrict(node, place.present);

    const Step &step = steps[place.step];
    if (step.kind == IndexItem::NewAxis)
      return open(
          place, emit.index(1).when(place.present, 0),
          [this, node](Expr, const Place &below) { return walk(node, below.after(below.row)); });
    if (step.kind == IndexItem::Slice)
      return walkSlice(restrict(node, place.present), place);
    if (step.kind == IndexItem::Mask)
      return walkMask(node, place);
    return walkTo(step.position ? *step.position : readArray(step, place), node, place);
  }

  /// The place of a position in a row of `length`, and whether it is there.
  std::pair<Expr, Expr> resolve(const Step &step, const Position &position, Expr length,
                                const Place &place) const {
    auto [found, valid] = position.resolve(length);
    unsigned axis = step.axis + step.axisCount - 1;
    Expr passes = valid | ~place.present;
    if (!isDense(axis) || step.isJagged()) {
      emit.checkData(passes, Fault::IndexOutsideRow, axis, place.row, position.listNumbers(length));
    } else if (!step.position) {
      Exprs entry = place.inArrays;
      entry.resize(broadcast.size(), emit.index(0));
      emit.checkData(passes, Fault::IndexOutOfRange, axis, emit.linearize(entry, broadcast),
                     position.listNumbers(length));
    }
    return {found, valid & place.present};
  }

  Node walkTo(const Position &position, const Node &node, const Place &place) const {
    auto [found, valid] = resolve(steps[place.step], position, node.length, place);
    Place next = place.after(found);
    next.present = valid;
    Node item = descend(emit, node, found, valid);
    return place.rank == 0 && item.rank == 0 ? item : walk(item, next);
  }

  Position readArray(const Step &step, const Place &place) const {
    Values entry;
    for (auto [number, size] : llvm::enumerate(step.shape)) {
      size_t axis = broadcast.size() - step.shape.size() + number;
      entry.push_back(size.getConstant() == 1 ? emit.index(0)
                                              : stretch(place.inArrays[axis], size, axis));
    }
    Value array = step.getOperand();
    return {emit, emit.choose(place.present, [&] {
              return emit.create<tensor::ExtractOp>(array, entry).getResult();
            })};
  }

  /// The position in an array's axis of `size` that stands for `position` on axis `axis` of all.
  Expr stretch(Expr position, Expr size, size_t axis) const {
    return Value(size) == Value(broadcast[axis])
               ? position
               : position * emit.index(1).when(size.differs(1), 0);
  }

  Node walkMask(Node node, const Place &place) const {
    const Step &step = steps[place.step];
    Expr entry = place.inArrays.back();
    if (!takesAllEntries) {
      entry =
          step.mask->select(loneMask ? entry : stretch(entry, step.count, broadcast.size() - 1));
      // A mask keeps the order of the rows, so a search for what to prefetch would be wasted.
      emit.noteMiss(Miss::Offsets, entry);
    }
    Place next = place.after(place.row);
    Exprs shape = llvm::map_to_vector(step.shape, [](Expr size) { return size.max(1); });
    for (auto [axis, position] : llvm::enumerate(emit.delinearize(entry, shape))) {
      next.present = position.isBelow(node.length) & next.present;
      next.row = position;
      node = descend(emit, node, position, next.present);
    }
    return walk(node, next);
  }

  Node walkSlice(const Node &node, const Place &place) const {
    const Step &step = steps[place.step];
    Range range = step.range;
    if (!range.count || Value(node.length) != Value(input.sizes[step.axis])) {
      Bounds bounds = *step.bounds;
      for (auto [part, bound] :
           {std::pair(step.start, &bounds.start), std::pair(step.stop, &bounds.stop)})
        if (Value list = getList(part))
          *bound =
              Position(
                  emit,
                  emit.choose(
                      (place.resultRow < emit.dim(list, 0)) & place.present,
                      [&] {
                        return emit.create<tensor::ExtractOp>(list, place.resultRow).getResult();
                      }))
                  .toBound();
      range = bounds.resolve(emit, node.length);
    }
    auto below = [this, place, range](const Node &item, Expr position, Expr present) {
      return walk(item, place.enter(position, present).after(range.start + position * range.step));
    };
    if (!step.hasUnitStep())
      return open(place, range.count, [=](Expr position, const Place &inside) {
        return below(descend(emit, node, range.start + position * range.step, inside.present),
                     position, inside.present);
      });
    Node sliced = step.isWhole() ? node : slice(emit, node, {range.start, range.count});
    return place.step + 1 == steps.size() ? sliced : mapItems(emit, sliced, place.rank, below);
  }

  /// `node` lists `axis` of the input, and `index` that of the jagged index.
  Node walkJagged(const Node &node, const Node &index, unsigned axis, const Place &place) const {
    const Step &step = steps.front();
    bool isLast = index.rank == 1;
    if (axis > 0 && (!isLast || step.mask))
      emit.checkData(index.length.equals(node.length), Fault::IndexLength, axis, place.row,
                     {index.length, node.length});
    if (!isLast)
      return open(place,
                  axis == 0 ? index.length : index.length.when(index.length.equals(node.length), 0),
                  [=](Expr row, Place below) {
                    below.row = row;
                    return walkJagged(descendWithin(emit, node, row, Expr(), below.present),
                                      descend(emit, index, row, below.present), axis + 1, below);
                  });
    if (!step.mask)
      return open(place, index.length, [=](Expr entry, const Place &below) {
        return walkTo({emit, descend(emit, index, entry, below.present).element}, node, below);
      });

    Expr size = step.mask->size;
    Expr first =
        emit(descend(emit, index, emit.index(0), index.length > 0).element).minUnsigned(size);
    Expr before = step.mask->rank(first);
    return open(place, step.mask->rank((first + index.length).min(size)) - before,
                [=](Expr number, Place below) {
                  Expr position = steps.front().mask->select(before + number) - first;
                  below.present = position.isBelow(node.length) & below.present;
                  return walk(descend(emit, node, position, below.present), below.after(position));
                });
  }

  LinalgEmitter &emit;
  View input;
  Indexing indexing;
  Axes result;
  bool hasCapacity;
  /// The items, without the whole slices at their end.
  std::vector<Step> steps;
  std::optional<size_t> loneMask;
  Exprs broadcast, sizes;
  size_t broadcastAxis = 0;
  /// Whether kernels load the count of the lone mask, and whether they pass over it.
  bool isBounded = false, takesAllEntries = false;
  bool checksMasks = false;
};

} // namespace

View select(LinalgEmitter &emit, const View &input, const Indexing &indexing, Value capacity) {
  return std::make_shared<Selection>(emit, input, indexing, capacity)->makeView();
}

} // namespace mlir::jagged
