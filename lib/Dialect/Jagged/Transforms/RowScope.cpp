// Fusion at row scope: maps and reductions along one axis, where a reduction's result returns to
// the items, become one `row_map`.

#include "jagged/Dialect/Jagged/IR/Builders.h"
#include "jagged/Dialect/Jagged/Transforms/Fusion.h"
#include "jagged/Support/ElementTypes.h"

#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "mlir/IR/IRMapping.h"

namespace mlir::jagged {
namespace {

/// The ops that one kernel can compute for `root`, along an axis of the tensor `items`.
class Scope {
public:
  Scope(Operation *root, Value items, unsigned axis)
      : root(root), full(Axes::of(items.getType())), axis(axis), depth(full.getDepth()),
        isJagged(depth > 0 && axis == depth), reduces(items != root->getResult(0)),
        extents(findExtents(items)) {
    visit(root->getResult(0));
  }

  bool isWorthFusing() const {
    Value result = root->getResult(0);
    int passes = rounds.lookup(result);
    // Along an axis of size 1 there is nothing to gain, and no operand need have that axis.
    if (!isJagged && full[axis].getStaticSize() == 1)
      return false;
    if (!members.contains(root) || passes < (reduces ? 2 : 1) || (reduces && hasRowOperands))
      return false;
    // A user that would take the root as a view stores nothing, and needs no size of new rows.
    bool isStored = reduces || !llvm::all_of(result.getUses(), takesView);
    bool hasNewRows = llvm::any_of(
        leaves, [](Value leaf) { return depthOf(leaf) > 0 && isFusable(findRowsOrigin(leaf)); });
    return hasNewRows ? isStored && !reduces : isStored || passes > 1;
  }

  void replaceRoot(RewriterBase &rewriter) const {
    rewriter.setInsertionPoint(root);
    Emitter emit(rewriter, root->getLoc());
    auto fused =
        emit.create<RowMapOp>(root->getResult(0).getType(), leaves.getArrayRef(), axis, reduces);
    Block *body = rewriter.createBlock(&fused.getBody());
    IRMapping elements;
    for (Value leaf : leaves)
      elements.map(leaf, body->addArgument(dropSign(getElementType(leaf)), emit.loc));
    Expr length = emit(body->addArgument(rewriter.getIndexType(), emit.loc));
    for (Operation *op : members) {
      emit.loc = op->getLoc();
      Values given = llvm::map_to_vector(op->getOperands(),
                                         [&](Value own) { return elements.lookupOrNull(own); });
      Value result = op->getResult(0), element;
      if (auto reduce = dyn_cast<ReduceOp>(op)) {
        remarkOn(op, "row-scope", "shares a kernel with the maps around it, a row at a time");
        element = emit.create<AcrossOp>(reduce.getKind(), given[0],
                                        getElementType(result).isUnsignedInteger());
      } else {
        element = isa<MapOp>(op)       ? emit.cloneBody(op->getRegion(0), given).front()
                  : isa<GetItemOp>(op) ? given[0]
                                       : length.to(getElementType(result));
      }
      elements.map(result, element);
    }
    emit.create<YieldOp>(elements.lookup(root->getResult(0)));
    rewriter.replaceAllOpUsesWith(root, fused);
  }

private:
  bool isOfItems(Value value) const {
    return rankOf(value) == full.size() && depthOf(value) == depth;
  }
  bool isOfRows(Value value) const {
    return rankOf(value) + 1 == full.size() && depthOf(value) + (isJagged ? 1 : 0) == depth;
  }

  /// Whether it is of rows, but has kept the axis.
  bool hasUnitAxis(Value value) const {
    return rankOf(value) == full.size() && depthOf(value) + (isJagged ? 1 : 0) == depth &&
           getStaticSize(value, axis) == 1;
  }
  /// Whether it only adds that axis, or takes it away.
  bool keepsElements(GetItemOp select) const {
    bool adds = isOfRows(select.getInput()) && hasUnitAxis(select);
    auto fits = [&](auto item) {
      if (item.index() != axis)
        return item.value().isWhole();
      return adds ? item.value().kind == IndexItem::NewAxis
                  : item.value().kind == IndexItem::Position && isZeroInteger(item.value().value);
    };
    Indexing indexing = select.getIndexing();
    return (adds || (hasUnitAxis(select.getInput()) && isOfRows(select))) &&
           llvm::all_of(llvm::enumerate(indexing.items), fits);
  }

  /// The earliest tensors that decide the length of the axis in `items`.
  SetVector<Value> findExtents(Value items) const {
    constexpr size_t kMostSteps = 128;
    SetVector<Value> seen, found;
    seen.insert(items);
    for (size_t next = 0; next < seen.size(); ++next) {
      Value value = seen[next];
      auto map = value.getDefiningOp<MapOp>();
      if (!map || next > kMostSteps) {
        found.insert(isJagged ? findRowsOrigin(value) : value);
        continue;
      }
      for (Value input : map.getInputs()) {
        Axes own = Axes::of(input.getType());
        if (isJagged ? own.getDepth() == depth
                     : !own.empty() && own.back().getStaticSize() != 1 &&
                           MapOp::alignAxes(own, full.size(), depth).back() == axis)
          seen.insert(input);
      }
    }
    return found;
  }

  /// Whether the axis is as long in `terms` as in the scope, unless there is a fault anyway.
  bool spansAxis(Value terms) const {
    SetVector<Value> own = findExtents(terms);
    auto isOwn = [&](Value extent) { return own.contains(extent); };
    if (isJagged)
      return llvm::any_of(extents, isOwn);
    int64_t size = getStaticSize(terms, axis);
    return size == full[axis].getStaticSize() &&
           (ShapedType::isStatic(size) ||
            (own.size() == extents.size() && llvm::all_of(extents, isOwn)));
  }

  /// Whether an operand of a map on rows lies on the same axes if it is one of the scope.
  bool keepsItsAxes(Value operand) const {
    Axes own = Axes::of(operand.getType());
    SmallVector<unsigned> axes = MapOp::alignAxes(own, full.size() - 1, depth - (isJagged ? 1 : 0));
    for (unsigned &number : axes)
      number += number >= axis ? 1 : 0;
    return axes == MapOp::alignAxes(own, full.size(), depth);
  }

  bool canJoin(Operation *op) const {
    // Past this, the values no longer fit the registers.
    constexpr size_t kMostOps = 48;
    if (op == nullptr || op->getBlock() != root->getBlock() || entered >= kMostOps)
      return false;
    if (auto reduce = dyn_cast<ReduceOp>(op)) {
      Type element = getElementType(reduce);
      return !reduce.getWeights() && isWord(element) && isOfItems(reduce.getInput()) &&
             reduce.getAxis().value_or(depth) == axis && spansAxis(reduce.getInput());
    }
    if (auto lengths = dyn_cast<LengthsOp>(op))
      return isJagged && depth == 1 && isa<JaggedTensorType>(lengths.getInput().getType()) &&
             depthOf(lengths.getInput()) == 1 && spansAxis(lengths.getInput());
    if (auto select = dyn_cast<GetItemOp>(op))
      return keepsElements(select);
    auto map = dyn_cast<MapOp>(op);
    if (map && isJagged && hasUnitAxis(map))
      return llvm::all_of(map.getInputs(),
                          [&](Value input) { return rankOf(input) == 0 || hasUnitAxis(input); });
    if (map && isOfRows(map))
      return llvm::all_of(map.getInputs(), [&](Value input) { return keepsItsAxes(input); });
    // What is stored for another user is cheaper to load.
    return map && isOfItems(map) && (op == root || llvm::all_of(op->getUses(), takesView));
  }

  /// Gives whether `value` is computed in the scope. The first jagged leaf has the root's layout.
  bool visit(Value value) {
    Operation *op = value.getDefiningOp();
    if (members.contains(op))
      return true;
    if (leaves.contains(value) || !canJoin(op)) {
      leaves.insert(value);
      return false;
    }
    ++entered;
    Values operands = isa<LengthsOp>(op) ? Values() : op->getOperands();
    if (OpOperand *lead = isa<MapOp>(op) ? findLayoutOperand(op) : nullptr)
      operands.insert(operands.begin(), lead->get());
    int passes = 0;
    for (Value operand : operands) {
      bool isLeaf = !visit(operand);
      hasRowOperands |= isLeaf && isa<MapOp>(op) && isOfRows(value) && rankOf(operand) > 0;
      passes = std::max(passes, rounds.lookup(operand));
    }
    rounds[value] = passes + (isa<ReduceOp>(op) ? 1 : 0);
    return members.insert(op);
  }

  Operation *root;
  Axes full;
  unsigned axis, depth;
  bool isJagged, reduces;
  SetVector<Value> extents, leaves;
  /// Each after its operands.
  SetVector<Operation *> members;
  /// How many reductions, one after another, each value waits for.
  DenseMap<Value, int> rounds;
  size_t entered = 0;
  bool hasRowOperands = false;
};

/// A reduction that `value` is, or that maps make it of.
ReduceOp findReduction(Value value, int stepsLeft = 3) {
  if (auto map = value.getDefiningOp<MapOp>(); map && stepsLeft > 0)
    for (Value input : map.getInputs())
      if (ReduceOp found =
              rankOf(input) == rankOf(value) ? findReduction(input, stepsLeft - 1) : nullptr)
        return found;
  return value.getDefiningOp<ReduceOp>();
}

/// The tensors and axes along which `op` may be the root of a scope.
SmallVector<std::pair<Value, unsigned>> listScopes(Operation *op) {
  SmallVector<std::pair<Value, unsigned>> scopes;
  Value result = op->getResult(0);
  unsigned rank = rankOf(result), depth = depthOf(result);
  if (isa<MapOp>(op) && depth > 0)
    scopes.emplace_back(result, depth);
  if (isa<MapOp>(op) && rank > (depth > 0 ? depth + 1 : 0))
    scopes.emplace_back(result, rank - 1);
  if (ReduceOp reduce = findReduction(result); reduce && reduce.getAxis().value_or(rank) == rank)
    scopes.emplace_back(reduce.getInput(), reduce.getAxis().value_or(depthOf(reduce.getInput())));
  return scopes;
}

} // namespace

void fuseRowScopes(Operation *root) {
  SmallVector<Operation *> ops;
  root->walk([&](Operation *op) {
    if (isa<MapOp, ReduceOp, LengthsOp, GetItemOp>(op))
      ops.push_back(op);
  });
  if (llvm::none_of(ops, llvm::IsaPred<ReduceOp>))
    return;
  IRRewriter rewriter(root->getContext());
  for (Operation *op : llvm::reverse(ops)) {
    for (auto [items, axis] : op->use_empty() ? decltype(listScopes(op))() : listScopes(op)) {
      if (Scope scope(op, items, axis); scope.isWorthFusing()) {
        scope.replaceRoot(rewriter);
        break;
      }
    }
    if (op->use_empty())
      rewriter.eraseOp(op);
  }
}

} // namespace mlir::jagged
