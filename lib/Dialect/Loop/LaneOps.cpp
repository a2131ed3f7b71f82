// The types and the ops that a schedule may put into the lanes of vectors.

#include "jagged/Dialect/Loop/LoopOps.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Index/IR/IndexOps.h"
#include "mlir/Dialect/Math/IR/Math.h"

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
             math::FloorOp, math::FmaOp, math::RoundEvenOp, math::SqrtOp, math::TruncOp>(op);
}

bool suitsLanes(Operation *op) {
  return isCheapInLanes(op) && llvm::all_of(op->getOperandTypes(), fitsInLanes) &&
         fitsInLanes(op->getResult(0).getType());
}

} // namespace mlir::jagged
