// Brings a user's ops of `vector` down to those on one axis that LLVM has.

#include "jagged/Conversion/Passes.h"
#include "jagged/Dialect/Loop/LoopOps.h"
#include "jagged/Support/Walk.h"

#include "mlir/Conversion/VectorToSCF/VectorToSCF.h"
#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/UB/IR/UBOps.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "mlir/Dialect/Vector/Transforms/LoweringPatterns.h"
#include "mlir/Dialect/Vector/Transforms/VectorRewritePatterns.h"
#include "mlir/IR/TypeUtilities.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"

namespace mlir::jagged {

#define GEN_PASS_DEF_JAGGEDLOWERVECTORSPASS
#include "jagged/Conversion/Passes.h.inc"

namespace {

bool hasNarrowFloats(Operation *op) {
  auto isNarrow = [](Type type) {
    return getElementTypeOrSelf(type).isBF16() || getElementTypeOrSelf(type).isFloat(8);
  };
  return llvm::any_of(op->getOperandTypes(), isNarrow) ||
         llvm::any_of(op->getResultTypes(), isNarrow);
}

/// The portable math takes scalars. LLVM puts their lanes together again.
void unrollMath(Emitter &emit, RewriterBase &rewriter, Operation *op) {
  auto lanes = llvm::map_to_vector(op->getOperands(), [&](Value operand) {
    return emit.create<vector::ToElementsOp>(operand).getResults();
  });
  auto type = cast<VectorType>(op->getResultTypes()[0]);
  SmallVector<Values> results(op->getNumResults());
  for (int64_t lane : llvm::seq(type.getNumElements())) {
    Values operands = llvm::map_to_vector(lanes, [&](ValueRange own) { return own[lane]; });
    Operation *step =
        isa<vector::FMAOp>(op) ? emit.create<math::FmaOp>(operands) : rewriter.clone(*op);
    step->setOperands(operands);
    for (auto [result, all] : llvm::zip_equal(step->getResults(), results)) {
      result.setType(type.getElementType());
      all.push_back(result);
    }
  }
  rewriter.replaceOp(op, llvm::map_to_vector(results, [&](ValueRange all) -> Value {
                       return emit.create<vector::FromElementsOp>(type, all);
                     }));
}

/// Visits each lane of an access to memory, with its indices.
template <typename Access>
void visitLanes(Emitter &emit, Access op, function_ref<void(int64_t, ValueRange)> visit) {
  VectorType type = op.getVectorType();
  for (int64_t lane : llvm::seq(type.getNumElements())) {
    Values indices = op.getIndices();
    SmallVector<int64_t> steps = delinearize(lane, computeStrides(type.getShape()));
    for (auto [index, step] : llvm::zip(llvm::reverse(indices), llvm::reverse(steps)))
      index = emit(index) + step;
    visit(lane, indices);
  }
}

/// A GPU needs aligned vectors, its host reads single elements, and a vector of `i1` is packed.
void unroll(Operation *op, bool isForGpu) {
  IRRewriter rewriter(op);
  Emitter emit(rewriter, op->getLoc());
  auto staysWhole = [&](auto access) {
    Type element = access.getMemRefType().getElementType();
    return isa<VectorType>(element) ||
           (!isForGpu && isLaneElement(element) && access.getVectorType().getRank() <= 1);
  };
  if (auto load = dyn_cast<vector::LoadOp>(op); load && !staysWhole(load)) {
    Values lanes;
    visitLanes(emit, load, [&](int64_t, ValueRange indices) {
      lanes.push_back(emit.create<memref::LoadOp>(load.getBase(), indices));
    });
    rewriter.replaceOpWithNewOp<vector::FromElementsOp>(op, load.getType(), lanes);
  } else if (auto store = dyn_cast<vector::StoreOp>(op); store && !staysWhole(store)) {
    ValueRange lanes = emit.create<vector::ToElementsOp>(store.getValueToStore()).getResults();
    visitLanes(emit, store, [&](int64_t lane, ValueRange indices) {
      emit.create<memref::StoreOp>(lanes[lane], store.getBase(), indices);
    });
    op->erase();
  } else if (auto sum = dyn_cast<vector::ReductionOp>(op); sum && hasNarrowFloats(op)) {
    Value total = sum.getAcc();
    for (Value lane : emit.create<vector::ToElementsOp>(sum.getVector()).getResults())
      total =
          total ? vector::makeArithReduction(rewriter, emit.loc, sum.getKind(), total, lane) : lane;
    rewriter.replaceOp(op, total);
  } else if (op->hasTrait<OpTrait::Scalarizable>() && op->getNumOperands() > 0 &&
             llvm::all_of(op->getOperandTypes(), llvm::IsaPred<VectorType>) &&
             (isa<math::MathDialect>(op->getDialect()) || isa<arith::RemFOp>(op) ||
              hasNarrowFloats(op))) {
    unrollMath(emit, rewriter, op);
  }
}

struct JaggedLowerVectors : impl::JaggedLowerVectorsPassBase<JaggedLowerVectors> {
  using Base::Base;

  void runOnOperation() override {
    // Our own lowerings for a CPU compare a few ids at once, and need nothing.
    auto hasWork = [&](Operation *op) {
      auto needsWork = [&](Type type) {
        auto vector = dyn_cast<VectorType>(type);
        return vector && (forGpu || vector.getRank() != 1 || !vector.getElementType().isInteger() ||
                          !isa<arith::CmpIOp, arith::ConstantOp, arith::OrIOp, vector::BitCastOp,
                               vector::BroadcastOp, vector::ExtractOp, vector::LoadOp>(op));
      };
      return llvm::any_of(op->getOperandTypes(), needsWork) ||
             llvm::any_of(op->getResultTypes(), needsWork);
    };
    if (!containsOp(getOperation(), hasWork))
      return;
    lower();
    getOperation().walk([&](Operation *op) { unroll(op, forGpu); });
    lower();
  }

  void lower() {
    using namespace vector;
    RewritePatternSet patterns(&getContext());
    populateVectorMaskLoweringPatternsForSideEffectingOps(patterns);
    populateVectorContractLoweringPatterns(patterns, VectorContractLowering::OuterProduct);
    populateVectorContractLoweringPatterns(patterns, VectorContractLowering::Dot);
    populateVectorMultiReductionLoweringPatterns(patterns,
                                                 VectorMultiReductionLowering::InnerReduction);
    populateVectorTransferPermutationMapLoweringPatterns(patterns);
    populateVectorToSCFConversionPatterns(patterns,
                                          VectorTransferToSCFOptions().enableFullUnroll());
    populateVectorTransferLoweringPatterns(patterns, /*maxTransferRank=*/1);
    populateVectorMaskMaterializationPatterns(patterns, /*force32BitVectorIndices=*/false);
    populateVectorMaskedLoadStoreEmulationPatterns(patterns);
    populateVectorGatherLoweringPatterns(patterns);
    populateVectorGatherToConditionalLoadPatterns(patterns);
    populateVectorTransposeLoweringPatterns(patterns, VectorTransposeLowering::EltWise);
    populateVectorBitCastLoweringPatterns(patterns);
    populateVectorBroadcastLoweringPatterns(patterns);
    populateVectorFromElementsUnrollPatterns(patterns);
    populateVectorInsertExtractStridedSliceTransforms(patterns);
    populateVectorInterleaveLoweringPatterns(patterns);
    populateVectorMaskOpLoweringPatterns(patterns);
    populateVectorRankReducingFMAPattern(patterns);
    populateVectorScanLoweringPatterns(patterns);
    populateVectorShapeCastLoweringPatterns(patterns);
    populateVectorStepLoweringPatterns(patterns);
    populateVectorToElementsUnrollPatterns(patterns);
    (void)applyPatternsGreedily(getOperation(), std::move(patterns));
  }
};

} // namespace
} // namespace mlir::jagged
