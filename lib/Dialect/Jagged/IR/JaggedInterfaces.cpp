// What follows from the op interfaces, whichever op implements them.

#include "Rules.h"

#include "jagged/Dialect/Jagged/IR/JaggedInterfaces.cpp.inc"

namespace mlir::jagged {

/// A long chain would be walked again for each of its ops, so a walk along one ends after this.
constexpr int kMostProducers = 64;

OpOperand *findLayoutOperand(Operation *op) {
  auto rows = dyn_cast_if_present<RowsOpInterface>(op);
  return rows ? rows.getLayoutOperand() : nullptr;
}

OpOperand *findCheckedLayoutOperand(Operation *op) {
  OpOperand *layout = findLayoutOperand(op);
  if (layout == nullptr)
    return nullptr;
  OpOperand *values = cast<RowsOpInterface>(op).getKeptValues().operand;
  return values == nullptr || values == layout ? layout : nullptr;
}

bool showsAllValues(Value rows) {
  return llvm::any_of(rows.getUses(), [](OpOperand &use) {
    auto user = dyn_cast<RowsOpInterface>(use.getOwner());
    if (!user || llvm::any_of(user->getResultTypes(), llvm::IsaPred<KeyedType>))
      return true;
    KeptValues kept = user.getKeptValues();
    if (kept.operand != &use || isa<CompactOp>(user))
      return false;
    Value result = user->getResult(0);
    return isa<TensorType>(result.getType()) ? kept.areAll : showsAllValues(result);
  });
}

Value findStorageOrigin(Value rows) {
  while (OpOperand *earlier = findLayoutOperand(rows.getDefiningOp())) {
    // A bare layout may get more values than it covers.
    if (!isa<JaggedTensorType>(earlier->get().getType()))
      break;
    rows = earlier->get();
  }
  return rows;
}

bool mayHaveGaps(Value rows) {
  auto origin = findStorageOrigin(rows).getDefiningOp<RowsOpInterface>();
  return !origin || (origin.getNewOffsets() != NewOffsets::Compact && !isa<CompactOp>(origin));
}

Value findRowsOrigin(Value rows) {
  for (int steps = 0; steps < kMostProducers; ++steps) {
    OpOperand *earlier = findLayoutOperand(rows.getDefiningOp());
    if (earlier == nullptr)
      break;
    rows = earlier->get();
  }
  return rows;
}

static bool comparesShapes(MapOp map) {
  return llvm::any_of(map.getInputs(), [&](Value input) {
    return input != map.getLayoutSource() && !Axes::of(input.getType()).empty();
  });
}

OpFoldResult skipValueChanges(Operation *op) {
  Operation *producer = op->getOperand(0).getDefiningOp();
  OpOperand *earlier = findLayoutOperand(producer);
  if (earlier == nullptr || cast<RowsOpInterface>(producer).getKeptValues().operand != nullptr ||
      !llvm::all_of(std::array{earlier->get().getType(), op->getOperand(0).getType()},
                    llvm::IsaPred<JaggedTensorType>))
    return {};
  // A map that nothing else uses would go, and with it the check that its operands agree.
  if (auto map = dyn_cast<MapOp>(producer); map && map->hasOneUse() && comparesShapes(map))
    return {};
  op->setOperand(0, earlier->get());
  return op->getResult(0);
}

/// Whether `value` is dense, or has rows that an `assume` has checked.
static bool hasValidRows(Value value) {
  for (int steps = 0; steps < kMostProducers && getLayoutType(value.getType()); ++steps) {
    Operation *producer = value.getDefiningOp();
    if (auto assume = dyn_cast_if_present<AssumeOp>(producer); assume && !assume.getProved())
      return true;
    OpOperand *earlier = findCheckedLayoutOperand(producer);
    if (earlier == nullptr)
      return false;
    value = earlier->get();
  }
  return !getLayoutType(value.getType());
}

Speculation::Speculatability speculateOnValidRows(Operation *op, bool isOtherwiseSafe) {
  return isOtherwiseSafe && llvm::all_of(op->getOperands(), hasValidRows)
             ? Speculation::RecursivelySpeculatable
             : Speculation::NotSpeculatable;
}

bool isFusable(Value value) {
  auto producer = value.getDefiningOp<FusableOpInterface>();
  return producer && producer.givesView();
}

static void decompose(DecomposableOpInterface op, function_ref<bool(Operation *)> isChosen) {
  if (isChosen && !isChosen(op))
    return;
  IRRewriter rewriter(op);
  Emitter emit(rewriter, op.getLoc());
  Operation *before = op->getPrevNode();
  Values results = op.decompose(emit);
  SmallVector<DecomposableOpInterface> inner;
  for (Operation *part = op->getPrevNode(); part != before; part = part->getPrevNode())
    part->walk([&](DecomposableOpInterface composite) { inner.push_back(composite); });
  replaceAllWithRefined(rewriter, op, results);
  for (DecomposableOpInterface composite : llvm::reverse(inner))
    decompose(composite, isChosen);
}

void decomposeComposites(Operation *root, function_ref<bool(Operation *)> isChosen) {
  root->walk([&](DecomposableOpInterface op) { decompose(op, isChosen); });
  PatternRewriter rewriter(root->getContext());
  root->walk([&](KeyedUnpackOp unpack) {
    rewriter.setInsertionPoint(unpack);
    (void)KeyedUnpackOp::canonicalize(unpack, rewriter);
  });
  // As a user, a dead pack would keep its parts from being fused.
  root->walk([](KeyedPackOp pack) {
    if (pack->use_empty())
      pack.erase();
  });
}

} // namespace mlir::jagged
