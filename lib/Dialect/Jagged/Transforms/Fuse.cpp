#include "jagged/Dialect/Jagged/Transforms/Fusion.h"
#include "jagged/Dialect/Jagged/Transforms/Passes.h"
#include "jagged/Support/ElementTypes.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"
#include "llvm/ADT/TypeSwitch.h"

namespace mlir::jagged {

#define GEN_PASS_DEF_JAGGEDFUSEPASS
#include "jagged/Dialect/Jagged/Transforms/Passes.h.inc"

namespace {

bool isCast(Operation *op) {
  return isa<CastOp>(op) ||
         (isa<tensor::CastOp>(op) && isa<RankedTensorType>(op->getOperand(0).getType()) &&
          isa<RankedTensorType>(op->getResult(0).getType()));
}

bool readsOnlyRows(Operation *user) {
  return isa<LengthsOp, MaskOp, MaxLengthOp, PositionsOp, RowCountOp>(user);
}

bool readsElements(OpOperand *use) {
  auto map = dyn_cast<MapOp>(use->getOwner());
  return map ? !map.getBody().getArgument(use->getOperandNumber()).use_empty()
             : !readsOnlyRows(use->getOwner());
}

/// Whether the user can compute this operand as it goes.
bool takesView(OpOperand &use) {
  Operation *user = use.getOwner();
  if (isa<EmbedGradOp, SparseEmbedGradOp>(user)) {
    Axes ids = Axes::of(user->getOperand(1).getType());
    return use.getOperandNumber() == 0 && (ids.getDepth() == 0 || ids.getDepth() + 1 == ids.size());
  }
  if (auto reduce = dyn_cast<ReduceOp>(user))
    return Axes::of(reduce.getInput().getType()).getDepth() <= 1;
  return isa<ConcatOp, MapOp>(user) ||
         (use.getOperandNumber() == 0 &&
          (readsOnlyRows(user) || isa<EmbedOp, FromDenseOp, GetItemOp, PadOp, RemapOp, RepadOp,
                                      SelectKeysOp, ToDenseOp, UnpadOp>(user)));
}

/// A result with a capacity has spare places, which only storing it gives a meaning.
bool givesView(Operation *op) {
  return llvm::TypeSwitch<Operation *, bool>(op)
      .Case<ConcatOp, GetItemOp, PadOp>([](auto op) {
        return !op.getCapacity() && !isQuantizedPerAxis(getElementType(op.getResult()));
      })
      .Case<EmbedOp, MapOp, MaskOp, PositionsOp, RemapOp, RepadOp, SelectKeysOp, ToDenseOp>(
          [](auto) { return true; })
      .Default(false);
}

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
    Cost cost = costs[op] = findCost(op);
    if (std::string reason = findReasonToStore(op, cost, uses); !reason.empty())
      return remarkOn(op, "stored", "is stored: " + reason);
    SetVector<StringRef> users;
    for (OpOperand *use : uses)
      users.insert(nameOf(use->getOwner()));
    remarkOn(op, "fused",
             "is fused into " + llvm::join(users, " and ") + ", so it need not be stored");
    mark(op);
  }

private:
  struct Cost {
    /// The code of the op and all that is fused into it, in ops.
    int size = 0;
    /// Whether an element costs more than reading it back from memory would.
    bool isExpensive = false;
  };

  static void mark(Operation *op) { op->setAttr(kFusedAttrName, UnitAttr::get(op->getContext())); }

  static bool isExpensive(Operation *op) {
    constexpr size_t kCheapSteps = 8;
    if (auto map = dyn_cast<MapOp>(op)) {
      Block &body = map.getBody().front();
      return body.getOperations().size() > kCheapSteps || llvm::any_of(body, [](Operation &step) {
               return isa<arith::DivFOp, arith::DivSIOp, arith::DivUIOp, arith::RemFOp,
                          arith::RemSIOp, arith::RemUIOp>(step) ||
                      (isa_and_present<math::MathDialect>(step.getDialect()) &&
                       !isa<math::AbsFOp, math::AbsIOp>(step));
             });
    }
    return isa<EmbedOp, RemapOp, RepadOp>(op);
  }

  Cost findCost(Operation *op) const {
    // Each part that an op adds to a row is a copy of the code that takes the row.
    Cost cost = {isa<ConcatOp>(op) ? 2 * static_cast<int>(op->getNumOperands())
                 : isa<PadOp>(op)  ? 4
                                   : 1,
                 isExpensive(op)};
    for (Value operand : SetVector<Value>(llvm::from_range, op->getOperands())) {
      Cost more = isFused(operand) ? costs.lookup(operand.getDefiningOp()) : Cost();
      cost = {cost.size + more.size, cost.isExpensive || more.isExpensive};
    }
    return cost;
  }

  /// Whether the user reads each element once for every item of a row.
  static bool isBroadcast(OpOperand *use) {
    auto map = dyn_cast<MapOp>(use->getOwner());
    Axes own = Axes::of(use->get().getType());
    return map && (own.size() < Axes::of(map.getType()).size() ||
                   own.getDepth() < Axes::of(map.getType()).getDepth());
  }

  static std::string findReasonToStore(Operation *op, Cost cost, ArrayRef<OpOperand *> uses) {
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
    auto select = dyn_cast<GetItemOp>(op);
    return select ? findReasonToStore(select, uses) : "";
  }

  static std::string findReasonToStore(GetItemOp op, ArrayRef<OpOperand *> uses) {
    Indexing indexing = op.getIndexing();
    bool isJagged = isa<JaggedTensorType>(op.getType());
    for (const IndexItem &item : indexing.items)
      if (item.kind == IndexItem::JaggedMask ||
          (item.kind == IndexItem::Mask && (!isJagged || uses.size() > 1)))
        return "one compaction is faster than a search of the mask for each item";
    auto staysView = [](OpOperand *use) {
      auto next = dyn_cast<GetItemOp>(use->getOwner());
      return next && next.getIndexing().isView();
    };
    if (indexing.isView() && !isFused(op.getInput()) && llvm::any_of(uses, staysView))
      return "it is a view, which copies nothing";
    return "";
  }

  DenseMap<Operation *, Cost> costs;
};

/// The width of an op that lays out single items in a stored rectangle, or null.
OpFoldResult getSiblingWidth(Operation *op) {
  if (op->hasAttr(kFusedAttrName))
    return {};
  if (auto mask = dyn_cast<MaskOp>(op))
    return getAsOpFoldResult(mask.getWidth());
  // Wide items are better copied in vectors, each by its own kernel.
  auto dense = dyn_cast<ToDenseOp>(op);
  return dense && dense.getType().getRank() == 2 ? dense.getRequestedShape()[1] : OpFoldResult();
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

struct JaggedFuse : impl::JaggedFusePassBase<JaggedFuse> {
  void runOnOperation() override {
    RewritePatternSet patterns(&getContext());
    populateLiftingPatterns(patterns);
    (void)applyPatternsGreedily(
        getOperation(), std::move(patterns),
        GreedyRewriteConfig().setUseTopDownTraversal().setRegionSimplificationLevel(
            GreedySimplifyRegionLevel::Disabled));
    Fuser fuser;
    getOperation().walk<WalkOrder::PreOrder>([&](Operation *op) { fuser.visit(op); });

    int64_t number = 0;
    getOperation().walk([&](Block *block) {
      for (ArrayRef<Operation *> group : groupOps(*block, getSiblingWidth)) {
        for (Operation *op : group) {
          op->setAttr(kSiblingsAttrName, Builder(op).getI64IntegerAttr(number));
          remarkOn(op, "siblings",
                   "shares its kernel with the other results of its width, but for a plain copy on "
                   "a CPU");
        }
        ++number;
      }
    });
  }
};

} // namespace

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
