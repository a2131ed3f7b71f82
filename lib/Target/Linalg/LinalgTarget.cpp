// The form for other compilers: whole-tensor steps, with no loop that carries a tensor.

#include "Products.h"
#include "Structure.h"

#include "Lowering/Loops/Reduce.h"
#include "Lowering/Loops/Scan.h"
#include "Lowering/View/Write.h"
#include "jagged/Dialect/Loop/LoopOps.h"
#include "jagged/Lowering/Lowering.h"
#include "jagged/Support/Walk.h"
#include "jagged/Target/Passes.h"

#include "mlir/Dialect/Linalg/Transforms/Transforms.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/Dominance.h"
#include "mlir/Transforms/CSE.h"

namespace mlir::jagged {
namespace {

/// The `terms + 1` running sums of `list`. Each adds part of a group to the sum of the groups
/// before, which is found in the same way.
Value gatherSums(LinalgEmitter &emit, Value list, Expr terms, ArrayRef<int64_t> groupSizes,
                 Type resultType, function_ref<Expr(Expr, Expr)> finish) {
  Expr zero = emit.index(0), one = emit.index(1);
  Type word = emit.builder.getI64Type();
  auto add = [&](Expr base, Expr begin, Expr end) {
    return emit.loop(begin, end, one, base, [&](Expr term, ArrayRef<Expr> sum) {
      return Values{addToSum(sum[0], emit.load(list, term))};
    })[0];
  };
  if (groupSizes.empty())
    return emit.generate(terms + 1, resultType,
                         [&](ArrayRef<Expr> at) { return finish(at[0], add(zero, zero, at[0])); });
  int64_t group = groupSizes.front();
  Value totals = emit.generate(terms / group, word, [&](ArrayRef<Expr> at) {
    return add(zero, at[0] * group, (at[0] + 1) * group).to(word);
  });
  Value bases = gatherSums(emit, totals, terms / group, groupSizes.drop_front(), word,
                           [&](Expr, Expr sum) { return sum.to(word); });
  return emit.generate(terms + 1, resultType, [&](ArrayRef<Expr> at) {
    Expr own = at[0] / group;
    return finish(at[0], add(emit.load(bases, own), own * group, at[0]));
  });
}

/// Moves a guarded read outside all loops into a kernel. IREE 3.14 would take a size that comes of
/// it for the constant of the other branch, and let two tensors share their memory.
LogicalResult readInKernel(scf::IfOp op, PatternRewriter &rewriter) {
  auto givesTensor = [](Operation *inner) {
    return llvm::any_of(inner->getResultTypes(), llvm::IsaPred<ShapedType>);
  };
  if (op->getParentOfType<linalg::LinalgOp>() || op->getParentOfType<LoopLikeOpInterface>() ||
      op.thenBlock()->getOps<tensor::ExtractOp>().empty() ||
      !llvm::all_of(op.getResultTypes(), llvm::IsaPred<IndexType>) || !isMemoryEffectFree(op) ||
      containsOp(op, givesTensor))
    return failure();
  LinalgEmitter emit(rewriter, op.getLoc(), getLinalgTarget(), FaultReports::None);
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

/// A constant pad that crops nothing is upstream's own.
std::optional<Values> emitPad(LinalgEmitter &emit, PadOp op) {
  auto grows = [](int64_t amount) { return llvm::isUInt<31>(amount); };
  if (op.getMode() != PadMode::Constant || !llvm::all_of(op.getStaticLow(), grows) ||
      !llvm::all_of(op.getStaticHigh(), grows))
    return std::nullopt;
  // Upstream refuses a slice of no cells that starts at the end of an axis.
  if (llvm::is_contained(cast<ShapedType>(op.getInput().getType()).getShape(), 0))
    return std::nullopt;
  return Values{
      emit.fold<tensor::PadOp>(Type(), op.getInput(), op.getMixedLow(), op.getMixedHigh(),
                               op.getFill() ? op.getFill() : emit.zero(getElementType(op)))};
}

/// A map has a `linalg.generic` with inputs for when no dynamic axis turns out to be stretched.
std::optional<Values> emitMap(LinalgEmitter &emit, MapOp op) {
  auto type = cast<RankedTensorType>(op.getType());
  if (llvm::any_of(op.getInputs(), [](Value input) {
        return !getElementType(input).isSignlessIntOrIndexOrFloat();
      }))
    return std::nullopt;
  Exprs shape(type.getRank());
  Expr agree = emit.boolean(true);
  SmallVector<AffineMap> maps;
  for (Value input : op.getInputs()) {
    SmallVector<AffineExpr> loops;
    for (auto [number, axis] : llvm::enumerate(Axes::of(input.getType()))) {
      bool isStretched = axis.getStaticSize() == 1;
      loops.push_back(isStretched ? emit.builder.getAffineConstantExpr(0)
                                  : emit.builder.getAffineDimExpr(number));
      if (isStretched)
        continue;
      Expr size = emit.dim(input, number);
      agree = shape[number] ? size.equals(shape[number]) & agree : agree;
      shape[number] = shape[number] && !size.getConstant() ? shape[number] : size;
    }
    maps.push_back(AffineMap::get(type.getRank(), 0, loops, op.getContext()));
  }
  maps.push_back(emit.builder.getMultiDimIdentityMap(type.getRank()));
  auto emitStructured = [&] {
    for (Expr &size : shape)
      size = size ? size : emit.index(1);
    Value result = emit.empty(shape, type.getElementType());
    auto loops = emit.create<linalg::GenericOp>(
        result.getType(), op.getInputs(), result, maps,
        SmallVector(type.getRank(), utils::IteratorType::parallel),
        [&](OpBuilder &, Location, ValueRange elements) {
          emit.create<linalg::YieldOp>(emit.cloneBody(op.getBody(), elements.drop_back()));
        });
    return Values{emit.fold<tensor::CastOp>(type, loops.getResult(0))};
  };
  if (agree.getConstant() == 0 || emit.faults != FaultReports::None)
    return std::nullopt;
  return toValues(emit.ifElse(agree, emitStructured, [&] {
    return Values{
        emit.fold<tensor::CastOp>(type, cast<LoweringOpInterface>(*op).emitResults(emit)[0])};
  }));
}

/// Upstream's CSE leaves regions out of its hash, and would compare all branches on one condition
/// in pairs. So meanwhile each has an attribute that tells what it computes.
void mergeEqualOps(ModuleOp module) {
  constexpr StringLiteral kHashAttrName = "jagged.hash";
  IRRewriter rewriter(module.getContext());
  DenseMap<Operation *, size_t> hashes;
  module.walk([&](Operation *op) {
    // A sum, since the operands may commute.
    size_t parts = 0;
    for (Value operand : op->getOperands()) {
      auto argument = dyn_cast<BlockArgument>(operand);
      parts += argument ? argument.getArgNumber() : hashes.lookup(operand.getDefiningOp());
    }
    for (Region &region : op->getRegions())
      for (Block &block : region)
        parts += block.empty() ? 0 : hashes.lookup(&block.back());
    size_t hash = hashes[op] = llvm::hash_combine(op->getName(), op->hashProperties(), parts);
    if (op->getNumRegions() > 0)
      op->setDiscardableAttr(kHashAttrName, rewriter.getIndexAttr(static_cast<int64_t>(hash)));
  });
  DominanceInfo dominance;
  eliminateCommonSubExpressions(rewriter, dominance, module);
  module.walk([&](Operation *op) { op->removeDiscardableAttr(kHashAttrName); });
}

Tuning makeTuning() {
  Tuning tuning;
  tuning.storesTerms = tuning.updatesCopies = true;
  return tuning;
}

struct LinalgTarget : Target {
  LinalgTarget() : Target(makeTuning()) {}

  /// Other compilers run a loop that carries a tensor on their host, an element at a time.
  Value scan(const Scan &scan) const override {
    LinalgEmitter &emit = scan.emit;
    Type word = emit.builder.getI64Type();
    Value lengths = emit.generate(scan.count, word,
                                  [&](ArrayRef<Expr> at) { return scan.lengthOf(at[0]).to(word); });
    return gatherSums(emit, lengths, scan.count, {32, 128}, scan.type, [&](Expr row, Expr sum) {
      scan.check(sum, row.equals(scan.count));
      return scan.toOffset(sum);
    });
  }

  /// The search gets a loop of its own, so that the copy has none in its body. Of 16 neighbours one
  /// searches all rows, and the others only those up to the next one's.
  Value findRows(LinalgEmitter &emit, Value offsets, Span rows, Expr items) const override {
    constexpr int64_t kNeighbours = 16;
    Type word = emit.builder.getI64Type();
    auto search = [&](Expr begin, Expr end, Expr item) {
      auto endsBefore = [&](Expr row) { return emit.load(offsets, row + 1) <= item; };
      return emit.partitionPoint(begin, end, endsBefore).to(word);
    };
    items = items ? items : emit.load(offsets, rows.end()) + 1;
    Value firsts = emit.generate(items / kNeighbours + 2, word, [&](ArrayRef<Expr> group) {
      return search(rows.start, rows.end(), group[0] * kNeighbours);
    });
    return emit.generate(items, word, [&](ArrayRef<Expr> item) {
      Expr group = item[0] / kNeighbours;
      return search(emit.load(firsts, group), emit.load(firsts, group + 1), item[0]);
    });
  }

  Value writePacked(const Packing &packing) const override {
    const Layout &layout = packing.layout;
    SmallVector<Span> windows = layout.windows(packing.depth);
    // A search that finds nothing gives the end of the rows, which is looked up in turn.
    return packing.writeByItem(llvm::map_to_vector(llvm::seq(packing.depth), [&](unsigned level) {
      bool isLast = level + 1 == packing.depth;
      return layout.uniformLength(level)
                 ? Value()
                 : findRows(packing.emit, layout.getOffsets()[level], windows[level],
                            isLast ? packing.shape.front() : layout.count(level + 1) + 1);
    }));
  }

  std::optional<Values> lowerWhole(LinalgEmitter &emit, Operation *op) const override {
    if (isa<ContractOp, AttendOp>(op))
      return isa<AttendOp>(op) ? emitMatmuls(emit, cast<AttendOp>(op))
                               : emitMatmuls(emit, cast<ContractOp>(op));
    bool isDense = op->getNumResults() == 1 && isa<TensorType>(op->getResult(0).getType());
    if (!isDense || llvm::any_of(op->getOperands(), isFused) ||
        !getElementType(op->getResult(0)).isSignlessIntOrIndexOrFloat())
      return std::nullopt;
    if (auto pad = dyn_cast<PadOp>(op))
      return emitPad(emit, pad);
    return isa<MapOp>(op) ? emitMap(emit, cast<MapOp>(op)) : std::nullopt;
  }

  /// Rows of one length get a reduction loop. A long sum keeps its accuracy in `f64`.
  Value reduce(LinalgEmitter &emit, const View &rows,
               const RowReduction &reduction) const override {
    Reducer reducer(emit, rows, reduction);
    const Numbers &numbers = reduction.numbers;
    Type type = numbers.getType();
    Expr length = rows.sizes[1];
    bool isLong =
        length && reducer.sumsInBlocks() && length.getConstant().value_or(INT64_MAX) > kBlockTerms;
    if (!length || reduction.isInOrder || (isLong && !type.isF32()) || !type.isIntOrFloat())
      return Target::reduce(emit, rows, reduction);
    // The loop would not look at empty rows.
    if (rows.comparesRows)
      validateRows(emit, rows, 1);
    Numbers sums(emit, isLong ? emit.builder.getF64Type() : type, /*widens=*/false);
    Value start = emit.create<linalg::FillOp>((isLong ? sums : numbers).getIdentity(reduction.kind),
                                              emit.empty(reducer.shape, sums.getType()))
                      .getResult(0);
    SmallVector iterators(rows.getRank(), utils::IteratorType::parallel);
    iterators[1] = utils::IteratorType::reduction;
    AffineMap all = emit.builder.getMultiDimIdentityMap(rows.getRank());
    auto emitBody = [&](OpBuilder &, Location, ValueRange elements) {
      Exprs at;
      for (unsigned axis : llvm::seq(rows.getRank()))
        at.push_back(emit(emit.create<linalg::IndexOp>(axis)));
      Value term = descendWithin(emit, rows.root(), at, rows.sizes).element;
      term = isLong ? emit.create<arith::ExtFOp>(sums.getType(), term) : term;
      emit.create<linalg::YieldOp>(
          (isLong ? sums : numbers).combine(reduction.kind, elements.back(), term));
    };
    // A loop of linalg takes its size from an operand, which here is never read.
    Value totals = emit.create<linalg::GenericOp>(
                           start.getType(), emit.empty(length, emit.builder.getI8Type()), start,
                           ArrayRef{all.getSubMap(1), all.dropResult(1)}, iterators, emitBody)
                       .getResult(0);
    if (reduction.kind == Reduction::Sum && sums.getType() == reducer.type)
      return totals;
    return emit.generate(reducer.shape, reducer.type, [&](ArrayRef<Expr> at) {
      Value total = emit.create<tensor::ExtractOp>(totals, toValues(at));
      return reducer.finish(isLong ? emit.create<arith::TruncFOp>(type, total) : total, length);
    });
  }

  void finish(ModuleOp module, RewritePatternSet patterns) const override {
    expandLoops(module);
    patterns.add(readInKernel).add(foldBoundsCheck);
    Target::finish(module, std::move(patterns));
    mergeEqualOps(module);
    module.walk([](linalg::GenericOp op) {
      promoteReads(op);
      removeBranches(op);
    });
    RewritePatternSet cleanUp(module.getContext());
    linalg::populateEraseUnusedOperandsAndResultsPatterns(cleanUp);
    Target::finish(module, std::move(cleanUp));
    mergeEqualOps(module);
  }
};

} // namespace

const Target &getLinalgTarget() {
  static const LinalgTarget kTarget;
  return kTarget;
}

} // namespace mlir::jagged
