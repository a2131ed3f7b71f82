#include "jagged/Conversion/LoopShapes.h"

#include "jagged/Runtime/Abi.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Index/IR/IndexOps.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

namespace mlir::jagged {

static bool fitsInLanes(Type type) {
  return type.isIndex() || (type.isInteger() && type.getIntOrFloatBitWidth() <= 64) ||
         isa<Float16Type, BFloat16Type, Float32Type, Float64Type>(type);
}

bool isLaneElement(Type element) {
  // A vector of `i1` or `i4` is packed in memory, and a buffer of them is not.
  return fitsInLanes(element) && element.isIntOrFloat() &&
         llvm::is_contained({8U, 16U, 32U, 64U}, element.getIntOrFloatBitWidth());
}

bool isMappedElement(Type element) { return isLaneElement(element) || element.isInteger(1); }

/// Upstream calls even a remainder by zero pure, so the ops are listed.
static bool isCheapInLanes(Operation *op) {
  using namespace arith;
  if (auto narrowing = dyn_cast<TruncFOp>(op))
    return !narrowing.getRoundingmode();
  return isa<AddFOp, AddIOp, AndIOp, BitcastOp, CmpFOp, CmpIOp, ConstantOp, DivFOp, ExtFOp, ExtSIOp,
             ExtUIOp, FPToSIOp, FPToUIOp, IndexCastOp, IndexCastUIOp, MaximumFOp, MaxNumFOp,
             MaxSIOp, MaxUIOp, MinimumFOp, MinNumFOp, MinSIOp, MinUIOp, MulFOp, MulIOp, NegFOp,
             OrIOp, SelectOp, ShLIOp, ShRSIOp, ShRUIOp, SIToFPOp, SubFOp, SubIOp, TruncIOp,
             UIToFPOp, XOrIOp, index::CastUOp, math::AbsFOp, math::CeilOp, math::CopySignOp,
             math::FloorOp, math::RoundEvenOp, math::SqrtOp, math::TruncOp>(op);
}

bool suitsLanes(Operation *op) {
  return isCheapInLanes(op) && llvm::all_of(op->getOperandTypes(), fitsInLanes) &&
         fitsInLanes(op->getResult(0).getType());
}

bool isMaximum(linalg::LinalgOp op) {
  if (op.getNumLoops() != 1 || op.getNumDpsInputs() != 1 || op.getNumDpsInits() != 1 ||
      !op.getIndexingMapsArray().front().isIdentity() || op.getRank(op.getDpsInitOperand(0)) != 0)
    return false;
  Value largest = op.getRegionOutputArgs().front();
  auto combine = op.getBlock()->getTerminator()->getOperand(0).getDefiningOp<arith::MaxUIOp>();
  return combine && combine->hasOneUse() && largest.getType().isInteger(64) &&
         largest.hasOneUse() && *largest.user_begin() == combine &&
         llvm::all_of(op.getBlock()->without_terminator(), [](Operation &inner) {
           // `emitCandidate` replaces only the indices at the top of the body.
           return isa<linalg::IndexOp>(inner) ||
                  !inner.walk([](linalg::IndexOp) { return WalkResult::interrupt(); })
                       .wasInterrupted();
         });
}

Expr emitCandidate(Emitter &emit, linalg::LinalgOp maximum, Expr position) {
  Block *body = maximum.getBlock();
  Value largest = body->getArgument(1);
  Operation *combine = *largest.user_begin();
  IRMapping mapping;
  if (!body->getArgument(0).use_empty())
    mapping.map(body->getArgument(0),
                emit.create<memref::LoadOp>(maximum.getDpsInputs().front(), position).getResult());
  for (Operation &op : body->without_terminator()) {
    if (isa<linalg::IndexOp>(op))
      mapping.map(op.getResult(0), Value(position));
    else if (&op != combine)
      emit.builder.clone(op, mapping);
  }
  return emit(
      mapping.lookupOrDefault(combine->getOperand(combine->getOperand(0) == largest ? 1 : 0)));
}

SmallVector<Operation *> findDataLoops(Operation *root) {
  SmallVector<Operation *> loops;
  root->walk<WalkOrder::PreOrder>([&](Operation *op) {
    if (!isa<linalg::LinalgOp, scf::ForallOp>(op) && !op->hasAttr(kScanTag))
      return WalkResult::advance();
    loops.push_back(op);
    return WalkResult::skip();
  });
  return loops;
}

bool isFaultReport(Operation *op) {
  auto call = dyn_cast<func::CallOp>(op);
  return call && call.getCallee() == ::jagged::abi::kFault;
}

} // namespace mlir::jagged
