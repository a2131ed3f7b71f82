// Calls the rule of each op.

#include "FaultResult.h"
#include "HostReads.h"

#include "Lowering/Ops/Rules.h"
#include "Lowering/View/Write.h"
#include "jagged/Dialect/Jagged/Transforms/Fusion.h"

#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/TypeUtilities.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"

#include "jagged/Lowering/LoweringInterface.cpp.inc"

namespace mlir::jagged {
namespace {

/// Lowers ops in order. Casts stand between those that are done and those that are not.
class Lowering {
public:
  Lowering(MLIRContext *context, const Target &target, FaultReports faults)
      : builder(context), emit(builder, builder.getUnknownLoc(), target, faults) {}

  void run(ModuleOp module, HostReads &reads) {
    SmallVector<Operation *> ops;
    SmallVector<SmallVector<Operation *>> groups = readFusionMarks(module);
    DenseMap<Operation *, ArrayRef<Operation *>> groupOf;
    for (ArrayRef<Operation *> group : groups)
      for (Operation *op : group)
        groupOf[op] = group;
    module.walk<WalkOrder::PreOrder>([&](Operation *op) {
      if (!isa<LoweringOpInterface>(op) && !op->hasAttr(kFusedAttrName))
        return WalkResult::advance();
      ops.push_back(op);
      return WalkResult::skip();
    });
    for (Operation *op : ops) {
      builder.setInsertionPoint(op);
      emit.loc = op->getLoc();
      Operation *before = op->getPrevNode();
      ArrayRef<Operation *> group = groupOf.lookup(op);
      if (group.empty() && !op->hasAttr(kFusedAttrName))
        lowerAlone(op);
      else if (!group.empty() && op == group.back())
        lowerSiblings(group);
      reads.note(op, before);
    }
    for (Operation *op : llvm::reverse(ops))
      op->erase();
  }

private:
  void lowerAlone(Operation *op) {
    if (partners.contains(op))
      return;
    Operation *partner = nullptr;
    if (std::optional<Values> both = emit.target.lowerPair(emit, op, partner)) {
      partners.insert(partner);
      replace(partner, replace(op, *both));
      return;
    }
    std::optional<Values> whole = emit.target.lowerWhole(emit, op);
    replace(op, whole ? *whole : cast<LoweringOpInterface>(op).emitResults(emit));
  }

  void lowerSiblings(ArrayRef<Operation *> group) {
    SmallVector<Operation *> sharing;
    std::vector<View> views;
    for (Operation *op : group) {
      View view = cast<LoweringOpInterface>(op).emitView(emit);
      if (!emit.target.sharesKernel(emit, view)) {
        replace(op, writeDense(emit, view));
        continue;
      }
      sharing.push_back(op);
      views.push_back(view);
    }
    for (auto [op, result] :
         llvm::zip(sharing, views.empty() ? Values() : emit.target.writeSiblings(emit, views))) {
      if (views.size() > 1)
        remarkOn(op, "siblings", "shares its kernel with the other results of its width");
      replace(op, result);
    }
  }

  /// Gives what is left of `storage`.
  ValueRange replace(Operation *op, ValueRange storage) {
    for (Value result : op->getResults()) {
      Values parts;
      for (Type type : getStorageTypes(result.getType()))
        parts.push_back(castTo(storage[parts.size()], type));
      storage = storage.drop_front(parts.size());
      if (parts.front().getType() != result.getType())
        parts = emit.create<UnrealizedConversionCastOp>(result.getType(), parts).getResults();
      result.replaceAllUsesWith(parts.front());
    }
    return storage;
  }

  Value castTo(Value value, Type type) {
    // Static sizes can only disagree after a fault, but the IR must be valid then too.
    if (value.getType() != type && !tensor::CastOp::areCastCompatible(value.getType(), type)) {
      auto tensor = cast<RankedTensorType>(type);
      SmallVector<int64_t> unknown(tensor.getRank(), ShapedType::kDynamic);
      value = emit.create<tensor::CastOp>(tensor.clone(unknown), value);
    }
    return value.getType() == type ? value : emit.create<tensor::CastOp>(type, value);
  }

  OpBuilder builder;
  LinalgEmitter emit;
  DenseSet<Operation *> partners;
};

/// Upstream lowers an expansion by dividing by its static sizes, and knows only one dynamic size.
LogicalResult reshapeInsteadOfExpand(tensor::ExpandShapeOp op, PatternRewriter &rewriter) {
  auto isSafe = [&](const ReassociationIndices &group) {
    auto sizes =
        llvm::map_range(group, [&](int64_t axis) { return op.getType().getDimSize(axis); });
    auto dynamic = llvm::count(sizes, ShapedType::kDynamic);
    return dynamic == 0 || (dynamic == 1 && !llvm::is_contained(sizes, 0));
  };
  if (llvm::all_of(op.getReassociationIndices(), isSafe))
    return failure();
  Value shape = tensor::FromElementsOp::create(
      rewriter, op.getLoc(),
      getValueOrCreateConstantIndexOp(rewriter, op.getLoc(), op.getMixedOutputShape()));
  rewriter.replaceOpWithNewOp<tensor::ReshapeOp>(op, op.getType(), op.getSrc(), shape);
  return success();
}

/// Upstream would cancel a cast from an index against the one back, and so restore the lost bits.
void truncateExplicitly(Operation *op) {
  if (!isa<arith::IndexCastOp, arith::IndexCastUIOp>(op) ||
      isa<BaseMemRefType>(op->getResultTypes()[0]))
    return;
  Value result = op->getResult(0);
  Type narrow = result.getType(), element = getElementTypeOrSelf(narrow);
  if (element.isIndex() || element.getIntOrFloatBitWidth() >= 64)
    return;
  OpBuilder builder(op->getNextNode());
  auto shaped = dyn_cast<ShapedType>(narrow);
  result.setType(shaped ? Type(shaped.clone(builder.getI64Type())) : builder.getI64Type());
  auto truncated = arith::TruncIOp::create(builder, op->getLoc(), narrow, result);
  result.replaceAllUsesExcept(truncated, truncated);
}

func::FuncOp declareFaultReport(ModuleOp module) {
  auto builder = OpBuilder::atBlockEnd(module.getBody());
  SmallVector<Type> words(::jagged::abi::kFaultWords, builder.getIndexType());
  auto function = func::FuncOp::create(builder, module.getLoc(), ::jagged::abi::kFault,
                                       builder.getFunctionType(words, {}));
  function.setPrivate();
  return function;
}

} // namespace

void Target::finish(ModuleOp module, RewritePatternSet patterns) const {
  (void)applyPatternsGreedily(module, std::move(patterns));
}

LogicalResult lowerOps(ModuleOp module, const Target &target, FaultReports faults) {
  if (auto nested = module.getOps<ModuleOp>(); faults != FaultReports::None && !nested.empty())
    return emitError((*nested.begin()).getLoc(), "nested modules need --jagged-legalize first");
  func::FuncOp reportFault = faults == FaultReports::None ? nullptr : declareFaultReport(module);
  decomposeComposites(module);
  module.walk(truncateExplicitly);
  if (failed(splitTypes(module)))
    return failure();
  HostReads reads(*module.getContext(), target);
  Lowering(module.getContext(), target, faults).run(module, reads);
  if (faults == FaultReports::Result && failed(returnFaults(module)))
    return failure();

  RewritePatternSet patterns(module.getContext());
  if (faults == FaultReports::None || faults == FaultReports::Result)
    patterns.add(reshapeInsteadOfExpand);
  target.finish(module, std::move(patterns));
  reads.remark(module);
  if (reportFault && reportFault.symbolKnownUseEmpty(module))
    reportFault.erase();
  return success();
}

void registerLoweringExternalModels(DialectRegistry &registry) {
  registry.addExtension(+[](MLIRContext *context, JaggedDialect *) {
    for (auto attach :
         {attachLayouts, attachDense,    attachMasked,     attachPad,          attachGetItem,
          attachConcat,  attachKeyed,    attachMap,        attachReduce,       attachRows,
          attachSort,    attachProducts, attachEmbed,      attachQuantized,    attachGradients,
          attachIds,     attachRemap,    attachTableIndex, attachSortedUpdate, attachHashedUpdate})
      attach(*context);
  });
}

} // namespace mlir::jagged
