#include "Target/Common/DataLoops.h"
#include "jagged/Conversion/Passes.h"
#include "jagged/Dialect/Jagged/IR/JaggedTypes.h"
#include "jagged/Runtime/Abi.h"
#include "jagged/Support/ElementTypes.h"
#include "jagged/Support/Emitter.h"

#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/Bufferization/Transforms/OneShotAnalysis.h"
#include "mlir/Dialect/Bufferization/Transforms/OneShotModuleBufferize.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/MemRef/Transforms/Transforms.h"
#include "mlir/Dialect/Quant/IR/Quant.h"
#include "mlir/Dialect/Quant/IR/QuantTypes.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/Dominance.h"
#include "mlir/IR/TypeUtilities.h"
#include "mlir/Transforms/CSE.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"

namespace mlir::jagged {

#define GEN_PASS_DEF_JAGGEDBUFFERIZEPASS
#include "jagged/Conversion/Passes.h.inc"

namespace {

using bufferization::BufferizationDialect;
using ::jagged::abi::Passing;

bool isStrided(func::FuncOp function, unsigned argument) {
  return argument < function.getNumArguments() &&
         function.getArgAttr(argument, JaggedDialect::kStridedAttrName);
}

bool isDonated(func::FuncOp function, unsigned argument) {
  return argument < function.getNumArguments() &&
         function.getArgAttr(argument, JaggedDialect::kDonatedAttrName);
}

/// The words of the signature, unless a type has no place in the ABI.
std::optional<SmallVector<int64_t>> encodeSignature(func::FuncOp function,
                                                    const BitVector &listed) {
  SmallVector<int64_t> words = {::jagged::abi::kVersion,
                                static_cast<int64_t>(::jagged::abi::Target::Cpu),
                                function.getNumArguments(), function.getNumResults()};
  for (auto [position, type] : llvm::enumerate(
           llvm::concat<const Type>(function.getArgumentTypes(), function.getResultTypes()))) {
    auto tensor = dyn_cast<RankedTensorType>(type);
    Type element = tensor ? tensor.getElementType() : type;
    if (!isElementType(element) && !isQuantizedPerAxis(element))
      return std::nullopt;
    Passing passing = isStrided(function, position) ? Passing::Strided : Passing::Contiguous;
    int64_t marks = (tensor && isDonated(function, position) ? ::jagged::abi::kDonatedBit : 0) |
                    (position < listed.size() && listed[position] ? ::jagged::abi::kListedBit : 0);
    ArrayRef<int64_t> shape = tensor ? tensor.getShape() : ArrayRef<int64_t>();
    words.append({getDLPackType(element).code, getDLPackType(element).bits,
                  static_cast<int64_t>(tensor ? passing : Passing::Scalar) | marks,
                  static_cast<int64_t>(shape.size())});
    llvm::append_range(words, shape);
  }
  return words;
}

/// Thousands of arguments that are only read from the runtime's list would slow every later pass.
BitVector findListed(func::FuncOp function) {
  BitVector listed(function.getNumArguments());
  for (auto call : function.getOps<func::CallOp>())
    if (call.getCallee() == ::jagged::abi::kListArguments)
      for (BlockArgument argument : function.getArguments())
        listed[argument.getArgNumber()] = argument.use_empty();
  return listed;
}

void prepareBoundary(func::FuncOp function) {
  Builder builder(function.getContext());
  // Setting one argument's attribute copies those of all.
  SmallVector<DictionaryAttr> all;
  for (auto [position, type] : llvm::enumerate(function.getArgumentTypes())) {
    NamedAttrList own(function.getArgAttrDict(position));
    if (auto tensor = dyn_cast<RankedTensorType>(type)) {
      own.set(BufferizationDialect::kWritableAttrName,
              builder.getBoolAttr(isDonated(function, position)));
      if (!isStrided(function, position))
        own.set(BufferizationDialect::kBufferLayoutAttrName,
                AffineMapAttr::get(builder.getMultiDimIdentityMap(tensor.getRank())));
    }
    all.push_back(own.getDictionary(function.getContext()));
  }
  function.setAllArgAttrs(all);
  BitVector listed = findListed(function);
  std::optional<SmallVector<int64_t>> signature = encodeSignature(function, listed);
  if (function.isPublic() && signature) {
    (void)function.eraseArguments(listed);
    function->setAttr(kEntryAttrName, builder.getDenseI64ArrayAttr(*signature));
    function.setPrivate();
  }
}

void useStorageTypes(ModuleOp module) {
  AttrTypeReplacer replacer;
  replacer.addReplacement([](quant::QuantizedType type) { return type.getStorageType(); });
  replacer.recursivelyReplaceElementsIn(module, /*replaceAttrs=*/true, /*replaceLocs=*/false,
                                        /*replaceTypes=*/true);
  module.walk([](quant::StorageCastOp cast) {
    cast.replaceAllUsesWith(cast.getInput());
    cast.erase();
  });
}

/// Where one branch yields a view of an argument and the other a new tensor, the analysis takes
/// the writes to the new one for writes to the argument, and copies that. So it must not see them.
void hideNewTensors(scf::IfOp branch, const bufferization::AnalysisState &state) {
  auto isNew = [&](Value origin) {
    auto empty = origin.getDefiningOp<tensor::EmptyOp>();
    return empty && branch->isAncestor(empty);
  };
  // What a call aliases is known only during the analysis itself.
  auto isEnd = [&](Value origin) { return isNew(origin) || origin.getDefiningOp<func::CallOp>(); };
  for (Region &region : branch->getRegions()) {
    if (region.empty())
      continue;
    for (OpOperand &yielded : region.front().getTerminator()->getOpOperands()) {
      auto type = dyn_cast<RankedTensorType>(yielded.get().getType());
      if (!type || !llvm::all_of(state.findValueInReverseUseDefChain(&yielded, isEnd), isNew))
        continue;
      OpBuilder builder(yielded.getOwner());
      Value buffer = bufferization::ToBufferOp::create(
          builder, branch.getLoc(), MemRefType::get(type.getShape(), type.getElementType()),
          yielded.get(), /*read_only=*/true);
      yielded.set(bufferization::ToTensorOp::create(builder, branch.getLoc(), type, buffer,
                                                    /*restrict=*/true));
    }
  }
}

/// Upstream's lowering of an expansion fails on two dynamic sizes, and divides by a size of 0.
LogicalResult reinterpretInsteadOfExpand(memref::ExpandShapeOp op, PatternRewriter &rewriter) {
  Emitter emit(rewriter, op.getLoc());
  auto source = emit.create<memref::ExtractStridedMetadataOp>(op.getSrc());
  SmallVector<OpFoldResult> sizes = op.getMixedOutputShape();
  auto [staticStrides, staticOffset] = op.getType().getStridesAndOffset();
  auto prefer = [&](int64_t known, Value computed) {
    return ShapedType::isStatic(known) ? rewriter.getIndexAttr(known) : OpFoldResult(computed);
  };
  SmallVector<OpFoldResult> strides(sizes.size(), rewriter.getIndexAttr(1));
  for (auto [group, innermost] :
       llvm::zip_equal(op.getReassociationIndices(), source.getStrides())) {
    Expr stride = emit(innermost);
    for (int64_t axis : llvm::reverse(group)) {
      strides[axis] = prefer(staticStrides[axis], stride);
      stride = stride * emit.index(sizes[axis]);
    }
  }
  rewriter.replaceOpWithNewOp<memref::ReinterpretCastOp>(
      op, op.getType(), op.getSrc(), prefer(staticOffset, source.getOffset()), sizes, strides);
  return success();
}

/// A strided `memref.copy` would become a call of upstream's slow `memrefCopy`.
LogicalResult copyThroughLinalg(memref::CopyOp op, PatternRewriter &rewriter) {
  if (op.getSource() != op.getTarget())
    linalg::CopyOp::create(rewriter, op.getLoc(), op.getSource(), op.getTarget());
  rewriter.eraseOp(op);
  return success();
}

struct JaggedBufferize : impl::JaggedBufferizePassBase<JaggedBufferize> {
  void runOnOperation() override {
    ModuleOp module = getOperation();
    for (auto function : module.getOps<func::FuncOp>())
      if (!function.isExternal())
        prepareBoundary(function);
    useStorageTypes(module);

    bufferization::OneShotBufferizationOptions options;
    options.bufferizeFunctionBoundaries = true;
    options.setFunctionBoundaryTypeConversion(bufferization::LayoutMapOption::InferLayoutMap);
    options.allowReturnAllocsFromLoops = true;
    // The runtime's allocator aligns.
    options.bufferAlignment = 0;
    bufferization::AnalysisState aliases(options);
    module.walk([&](scf::IfOp branch) { hideNewTensors(branch, aliases); });
    bufferization::BufferizationState state;
    if (failed(bufferization::runOneShotModuleBufferize(module, options, state)))
      return signalPassFailure();

    // A slice that was written in place is copied to itself, which shows once equal views are one.
    // Full canonicalization would do that too, but would reshape the loops that schedules match.
    RewritePatternSet views(&getContext());
    scf::ForOp::getCanonicalizationPatterns(views, &getContext());
    views.add(reinterpretInsteadOfExpand);
    // A reshape gets loads of its shape, which a GPU target turns into host reads.
    memref::populateExpandOpsPatterns(views);
    (void)applyPatternsGreedily(module, std::move(views));
    IRRewriter rewriter(&getContext());
    DominanceInfo dominance;
    eliminateCommonSubExpressions(rewriter, dominance, module);
    RewritePatternSet copies(&getContext());
    copies.add(copyThroughLinalg);
    (void)applyPatternsGreedily(module, std::move(copies));
  }
};

} // namespace
} // namespace mlir::jagged
