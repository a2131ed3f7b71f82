// The pass, which calls each op's lowering.

#include "HostReads.h"
#include "Lowerings.h"
#include "Views.h"
#include "Write.h"

#include "jagged/Dialect/Jagged/Transforms/Fusion.h"

#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/Complex/IR/Complex.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Index/IR/IndexDialect.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Quant/IR/Quant.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/Iterators.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"
#include "llvm/ADT/TypeSwitch.h"

namespace mlir::jagged {

#define GEN_PASS_DEF_CONVERTJAGGEDTOLINALGPASS
#include "jagged/Conversion/Passes.h.inc"

namespace {

/// Lowers ops in order. Casts stand between those that are done and those that are not.
class Lowering {
public:
  Lowering(MLIRContext *context, LoopForm form, FaultReports faults)
      : builder(context), emit(builder, builder.getUnknownLoc(), form, faults) {}

  void run(ModuleOp module, HostReads &reads) {
    SmallVector<Operation *> ops;
    if (emit.form == LoopForm::Rows)
      unfuseForCpu(module);
    SmallVector<SmallVector<Operation *>> groups = readFusionMarks(module);
    DenseMap<Operation *, ArrayRef<Operation *>> groupOf;
    for (ArrayRef<Operation *> group : groups)
      for (Operation *op : group)
        groupOf[op] = group;
    module.walk<WalkOrder::PreOrder>([&](Operation *op) {
      if (!isa_and_present<JaggedDialect>(op->getDialect()) && !op->hasAttr(kFusedAttrName))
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
        replace(op, lowerAny(op));
      else if (!group.empty() && op == group.back())
        lowerSiblings(group);
      reads.note(op, before);
    }
    for (Operation *op : llvm::reverse(ops))
      op->erase();
  }

private:
  Values lowerAny(Operation *any) {
    if (auto remap = dyn_cast<RemapOp>(any); remap && isFused(remap.getInput()))
      return write(emit, describe(emit, remap), remap.getType());
    return llvm::TypeSwitch<Operation *, Values>(any)
        // clang-format off
        .Case<FromOffsetsOp, FromLengthsOp, FromRowIdsOp, PackOp, ValuesOp, LayoutOp, OffsetsOp,
              LengthsOp, RowCountOp, MaxLengthOp, AssumeOp, CastOp, CompactOp,
              PadOp, GetItemOp, RegroupOp, FlattenOp, ReduceOp, GetItemGradOp, PadGradOp,
              EmbedGradOp, SparseEmbedGradOp,

              RemapOp, IndexTableOp, AppendIdsOp, UpdateSortedOp, UpdateHashedOp,
              KeyedPackOp, KeyedUnpackOp>([&](auto op) {
          return lower(emit, op, StorageOf(emit, op).get());
        })
        // clang-format on
        .Case<ConcatOp, UnpadOp>([&](auto op) {
          return write(emit, describe(emit, op), op.getType(), op.getCapacity());
        })
        .Default([&](Operation *op) {
          return write(emit, *describeAny(emit, op), op->getResult(0).getType());
        });
  }

  void lowerSiblings(ArrayRef<Operation *> group) {
    std::vector<View> views;
    for (Operation *op : group)
      views.push_back(*describeAny(emit, op));
    for (auto [op, result] : llvm::zip_equal(group, writeSiblings(emit, views)))
      replace(op, result);
  }

  void replace(Operation *op, ValueRange storage) {
    for (Value result : op->getResults()) {
      Values parts;
      for (Type type : getStorageTypes(result.getType()))
        parts.push_back(castTo(storage[parts.size()], type));
      storage = storage.drop_front(parts.size());
      if (parts.front().getType() != result.getType())
        parts = emit.create<UnrealizedConversionCastOp>(result.getType(), parts).getResults();
      result.replaceAllUsesWith(parts.front());
    }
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

/// Moves a guarded read outside all loops into a kernel. IREE 3.14 would take a size that comes of
/// it for the constant of the other branch, and let two tensors share their memory.
LogicalResult readInKernel(scf::IfOp op, PatternRewriter &rewriter) {
  auto isOnScalars = [](Operation *inner) {
    return llvm::any_of(inner->getResultTypes(), llvm::IsaPred<ShapedType>)
               ? WalkResult::interrupt()
               : WalkResult::advance();
  };
  if (op->getParentOfType<linalg::LinalgOp>() || op->getParentOfType<LoopLikeOpInterface>() ||
      op.thenBlock()->getOps<tensor::ExtractOp>().empty() ||
      !llvm::all_of(op.getResultTypes(), llvm::IsaPred<IndexType>) || !isMemoryEffectFree(op) ||
      op->walk(isOnScalars).wasInterrupted())
    return failure();
  LinalgEmitter emit(rewriter, op.getLoc(), LoopForm::Gather, FaultReports::None);
  Type word = rewriter.getI64Type();
  rewriter.replaceOp(op, llvm::map_to_vector(op->getResults(), [&](OpResult result) -> Value {
                       auto read = [&](ArrayRef<Expr>) {
                         Value own = rewriter.clone(*op)->getResult(result.getResultNumber());
                         return emit(own).to(word);
                       };
                       return emit.load(emit.generate({}, word, read), {});
                     }));
  return success();
}

/// Moves the read of a maximum down to its first use, where other reads can share its wait.
void delayRead(tensor::ExtractOp read) {
  if (!read.getIndices().empty() || !read.getTensor().getDefiningOp<linalg::GenericOp>() ||
      !read->hasOneUse())
    return;
  auto size = dyn_cast<arith::IndexCastOp>(*read->user_begin());
  Operation *first = nullptr;
  if (!size || size->getBlock() != read->getBlock())
    return;
  for (Operation *user : size->getUsers())
    if (user = read->getBlock()->findAncestorOpInBlock(*user);
        user != nullptr && (first == nullptr || user->isBeforeInBlock(first)))
      first = user;
  if (first != nullptr) {
    read->moveBefore(first);
    size->moveBefore(first);
  }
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

struct ConvertJaggedToLinalg : impl::ConvertJaggedToLinalgPassBase<ConvertJaggedToLinalg> {
  using Base::Base;

  void runOnOperation() override {
    if (auto nested = getOperation().getOps<ModuleOp>();
        faults != FaultReports::None && !nested.empty()) {
      emitError((*nested.begin()).getLoc(),
                "nested modules are not supported; run the pipeline on each");
      return signalPassFailure();
    }
    func::FuncOp reportFault = faults == FaultReports::None ? nullptr : declareFaultReport();
    decomposeComposites(getOperation());
    getOperation().walk(truncateExplicitly);
    if (failed(splitTypes(getOperation())))
      return signalPassFailure();
    HostReads reads(getContext(), form);
    Lowering(&getContext(), form, faults).run(getOperation(), reads);

    // The driver also folds, and erases what is dead. Loops keep their shape for the schedules.
    RewritePatternSet patterns(&getContext());
    if (faults == FaultReports::None)
      patterns.add(reshapeInsteadOfExpand);
    if (form == LoopForm::Gather)
      patterns.add(readInKernel);
    (void)applyPatternsGreedily(getOperation(), std::move(patterns));
    if (form == LoopForm::GpuRows)
      getOperation().walk<WalkOrder::PostOrder, ReverseIterator>(delayRead);
    reads.remark(getOperation());
    if (reportFault && reportFault.symbolKnownUseEmpty(getOperation()))
      reportFault.erase();
  }

  func::FuncOp declareFaultReport() {
    auto builder = OpBuilder::atBlockEnd(getOperation().getBody());
    SmallVector<Type> words(::jagged::abi::kFaultWords, builder.getIndexType());
    auto function = func::FuncOp::create(builder, getOperation().getLoc(), ::jagged::abi::kFault,
                                         builder.getFunctionType(words, {}));
    function.setPrivate();
    return function;
  }
};

} // namespace
} // namespace mlir::jagged
