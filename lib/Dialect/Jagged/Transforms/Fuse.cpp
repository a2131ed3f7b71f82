#include "jagged/Dialect/Jagged/Transforms/Fusion.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"

namespace mlir::jagged {

namespace {

bool isCast(Operation *op) {
  return isa<CastOp>(op) ||
         (isa<tensor::CastOp>(op) && isa<RankedTensorType>(op->getOperand(0).getType()) &&
          isa<RankedTensorType>(op->getResult(0).getType()));
}

bool readsElements(OpOperand *use) {
  auto user = dyn_cast<RowsOpInterface>(use->getOwner());
  return !user || user.readsElements(*use);
}

bool givesView(Operation *op) { return op->getNumResults() == 1 && isFusable(op->getResult(0)); }

/// The uses of the result of `op`, through casts.
void collectUses(Operation *op, SmallVectorImpl<OpOperand *> &uses) {
  for (OpOperand &use : op->getUses()) {
    if (isCast(use.getOwner()) && use.getOwner()->getBlock() == op->getBlock())
      collectUses(use.getOwner(), uses);
    else
      uses.push_back(&use);
  }
}

void moveCastsAfter(Operation *op, Operation *place) {
  for (Operation *user : op->getUsers()) {
    if (isCast(user) && user->getBlock() == op->getBlock()) {
      user->moveAfter(place);
      moveCastsAfter(user, user);
    }
  }
}

StringRef nameOf(Operation *op) { return op->getName().stripDialect(); }

/// The op that needs `op` stored, or null.
Operation *findStoringUser(Operation *op, ArrayRef<OpOperand *> uses) {
  const auto *found = llvm::find_if(uses, [&](OpOperand *use) {
    return use->getOwner()->getBlock() != op->getBlock() || !takesView(*use);
  });
  return found == uses.end() ? nullptr : (*found)->getOwner();
}

/// Decides op by op, in order, so that what is fused into an op is known when its turn comes.
class Fuser {
public:
  /// A target judges an op by what is fused around it, so it is shown a first plan.
  void run(Operation *root, ReasonToStore askTarget) {
    for (bool isPlan : {true, false}) {
      isQuiet = isPlan;
      root->walk<WalkOrder::PreOrder>([&](Operation *op) { visit(op); });
      root->walk([&](Operation *op) {
        if (isPlan && op->hasAttr(kFusedAttrName))
          reasonsOfTarget[op] = askTarget(op);
      });
    }
  }

private:
  void visit(Operation *op) {
    op->removeAttr(kFusedAttrName);
    if (isCast(op) && isFused(op->getOperand(0))) {
      costs[op] = costs.lookup(op->getOperand(0).getDefiningOp());
      return mark(op);
    }
    SmallVector<OpOperand *> uses;
    if (givesView(op))
      collectUses(op, uses);
    if (uses.empty())
      return;
    FusionCost cost = costs[op] = findCost(op);
    if (std::string reason = findReasonToStore(op, cost, uses); !reason.empty())
      return remark(op, "stored", "is stored: " + reason);
    SetVector<StringRef> users;
    for (OpOperand *use : uses)
      users.insert(nameOf(use->getOwner()));
    remark(op, "fused",
           "is fused into " + llvm::join(users, " and ") + ", so it need not be stored");
    mark(op);
  }

  void remark(Operation *op, StringRef name, const Twine &text) const {
    if (!isQuiet)
      remarkOn(op, name, text);
  }

  static void mark(Operation *op) { op->setAttr(kFusedAttrName, UnitAttr::get(op->getContext())); }

  /// That of the op and all that is fused into it.
  FusionCost findCost(Operation *op) const {
    FusionCost cost = cast<FusableOpInterface>(op).getFusionCost();
    for (Value operand : SetVector<Value>(llvm::from_range, op->getOperands())) {
      FusionCost more = isFused(operand) ? costs.lookup(operand.getDefiningOp()) : FusionCost{0};
      cost = {cost.size + more.size, cost.isExpensive || more.isExpensive};
    }
    return cost;
  }

  static bool isBroadcast(OpOperand *use) {
    return cast<FusableOpInterface>(use->getOwner()).broadcasts(*use);
  }

  std::string findReasonToStore(Operation *op, FusionCost cost, ArrayRef<OpOperand *> uses) const {
    // Past this, a kernel takes longer to compile than it could save.
    constexpr int kLargestSize = 24;
    if (Operation *user = findStoringUser(op, uses))
      return user->hasTrait<OpTrait::IsTerminator>()
                 ? "it is a result"
                 : (nameOf(user) + " needs all of it in memory").str();
    if (cost.size > kLargestSize)
      return "the kernel would grow too large";
    DenseSet<Operation *> readers;
    for (OpOperand *use : uses)
      if (readsElements(use))
        readers.insert(use->getOwner());
    if (cost.isExpensive && (readers.size() > 1 || llvm::any_of(uses, isBroadcast)))
      return "it is too expensive to be computed more than once";
    StringRef reason = cast<FusableOpInterface>(op).findReasonToStore(uses);
    return (reason.empty() ? reasonsOfTarget.lookup(op) : reason).str();
  }

  DenseMap<Operation *, FusionCost> costs;
  DenseMap<Operation *, StringRef> reasonsOfTarget;
  bool isQuiet = false;
};

/// The width of an op that lays out single items in a stored rectangle, or null.
OpFoldResult getSiblingWidth(Operation *op) {
  auto fusable = dyn_cast<FusableOpInterface>(op);
  return fusable && !op->hasAttr(kFusedAttrName) ? fusable.getSiblingWidth() : OpFoldResult();
}

/// Groups the ops of `block` that have one key, as long as none of them has been used.
SmallVector<SmallVector<Operation *>> groupOps(Block &block,
                                               function_ref<OpFoldResult(Operation *)> keyOf) {
  constexpr size_t kMostSiblings = 8;
  SmallVector<SmallVector<Operation *>> groups;
  DenseMap<const void *, std::pair<size_t, Operation *>> open;
  for (Operation &op : block) {
    OpFoldResult key = keyOf(&op);
    if (!key)
      continue;
    auto [entry, isNew] = open.try_emplace(key.getOpaqueValue());
    auto &[number, firstUser] = entry->second;
    if (isNew || groups[number].size() == kMostSiblings ||
        (firstUser != nullptr && !op.isBeforeInBlock(firstUser))) {
      entry->second = {groups.size(), nullptr};
      groups.emplace_back();
    }
    groups[number].push_back(&op);
    SmallVector<OpOperand *> uses;
    collectUses(&op, uses);
    for (OpOperand *use : uses)
      if (Operation *outer = block.findAncestorOpInBlock(*use->getOwner());
          outer != nullptr && (firstUser == nullptr || outer->isBeforeInBlock(firstUser)))
        firstUser = outer;
  }
  llvm::erase_if(groups, [](ArrayRef<Operation *> group) { return group.size() < 2; });
  return groups;
}

/// A map would be stored for its sizes. One with no other use stays, since it checks them.
void freeMapsOfSizes(Operation *root) {
  SmallVector<MapOp> maps;
  root->walk([&](MapOp map) { maps.push_back(map); });
  for (MapOp map : llvm::reverse(maps))
    if (!llvm::all_of(map->getUsers(), llvm::IsaPred<tensor::DimOp>))
      resolveSizes(map->getResult(0));
}

} // namespace

bool takesView(OpOperand &use) {
  auto user = dyn_cast<FusableOpInterface>(use.getOwner());
  return user && user.takesView(use);
}

void markFusion(Operation *root, ReasonToStore askTarget, bool liftsChains) {
  freeMapsOfSizes(root);
  RewritePatternSet patterns(root->getContext());
  populateLiftingPatterns(patterns, liftsChains);
  (void)applyPatternsGreedily(
      root, std::move(patterns),
      GreedyRewriteConfig().setUseTopDownTraversal().setRegionSimplificationLevel(
          GreedySimplifyRegionLevel::Disabled));
  if (liftsChains) {
    fuseEpilogues(root);
    fuseRowScopes(root);
  }
  Fuser().run(root, askTarget);

  int64_t number = 0;
  root->walk([&](Block *block) {
    for (ArrayRef<Operation *> group : groupOps(*block, getSiblingWidth)) {
      for (Operation *op : group)
        op->setAttr(kSiblingsAttrName, Builder(op).getI64IntegerAttr(number));
      ++number;
    }
  });
}

SmallVector<SmallVector<Operation *>> readFusionMarks(Operation *root) {
  root->walk<WalkOrder::PreOrder>([](Operation *op) {
    if (isCast(op) && isFused(op->getOperand(0)))
      return op->setAttr(kFusedAttrName, UnitAttr::get(op->getContext()));
    if (!op->hasAttr(kFusedAttrName))
      return;
    SmallVector<OpOperand *> uses;
    collectUses(op, uses);
    if (!givesView(op) || findStoringUser(op, uses) != nullptr)
      op->removeAttr(kFusedAttrName);
  });
  SmallVector<SmallVector<Operation *>> groups;
  root->walk([&](Block *block) {
    groups.append(groupOps(*block, [](Operation *op) {
      return getSiblingWidth(op) ? OpFoldResult(op->getAttr(kSiblingsAttrName)) : OpFoldResult();
    }));
  });
  for (ArrayRef<Operation *> group : groups)
    for (Operation *op : group.drop_back())
      moveCastsAfter(op, group.back());
  return groups;
}

} // namespace mlir::jagged
