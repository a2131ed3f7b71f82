// The rules of `scatter`, and the optimizers that are made of it.

#include "Rules.h"

#include "jagged/Support/Real.h"

namespace mlir::jagged {

template <typename Op>
static LogicalResult checkScatter(Constraints<Op> constraints, Value upstream, Value ids,
                                  ValueRange tables) {
  if (failed(checkIds<Op>(constraints.loc, getElementType(ids))))
    return failure();
  if (tables.empty() || rankOf(tables.front()) == 0)
    return constraints.violated(4, "expected a first table of at least 1 axis");
  ArrayRef<int64_t> shape = denseType(tables.front()).getShape();
  auto agree = [](int64_t size, int64_t other) { return !differ(size, other); };
  for (Value table : tables)
    if (!llvm::equal(denseType(table).getShape(), rankOf(table) == 1 ? shape.take_front() : shape,
                     agree))
      return constraints.violated(4, "expected a table with the shape or the rows of ",
                                  tables.front().getType(), ", but it is ", table.getType());
  Axes items = axesOf(upstream);
  if (items.size() + 1 != rankOf(ids) + shape.size() || items.getDepth() != depthOf(ids) ||
      !llvm::equal(
          ArrayRef<Axis>(items).drop_front(rankOf(ids)), shape.drop_front(),
          [](const Axis &own, int64_t size) { return !differ(own.getStaticSize(), size); }))
    return constraints.violated(3, "expected an upstream with a row of ", tables.front().getType(),
                                " for each of ", ids.getType(), ", but it is ", upstream.getType());
  return success();
}

DenseSet<Value> ScatterOp::findVarying(ValueRange tables, Block &body) {
  DenseSet<Value> varying;
  if (rankOf(tables.front()) > 1)
    varying.insert(body.getArgument(0));
  for (auto [table, element] : llvm::zip(tables, body.getArguments().drop_front()))
    if (rankOf(table) > 1)
      varying.insert(element);
  return AcrossOp::findVarying(std::move(varying), body);
}

LogicalResult ScatterOp::inferReturnTypes(MLIRContext *, OptionalLoc loc, Adaptor op,
                                          Types &types) {
  Constraints<ScatterOp> constraints{loc};
  ValueRange tables = op.getTables();
  if (failed(checkScatter(constraints, op.getUpstream(), op.getIds(), tables)))
    return failure();
  SmallVector<Type> elements;
  for (Value tensor : llvm::concat<Value>(Values{op.getUpstream()}, tables)) {
    if (Type element = getElementType(tensor); !isWord(element) || element.isInteger(1))
      return constraints.violated(4, "expected integers or floats of 8 to 64 bits, but got ",
                                  element);
    elements.push_back(dropSign(getElementType(tensor)));
  }
  for (Type scalar : op.getScalars().getTypes())
    elements.push_back(dropSign(scalar));
  if (failed(checkScalarRegion(constraints, op.getBody(), elements)))
    return failure();
  Block &body = op.getBody().front();
  ValueRange yielded = body.back().getOperands();
  if (TypeRange wanted = TypeRange(elements).slice(1, tables.size()); yielded.getTypes() != wanted)
    return constraints.violated(2, "expected a region that yields ", wanted);
  DenseSet<Value> varying = findVarying(tables, body);
  for (auto [table, element] : llvm::zip_equal(tables, yielded))
    if (rankOf(table) == 1 && varying.contains(element))
      return constraints.violated(2, "expected one element for the whole row of ", table.getType());
  llvm::append_range(types, tables.getTypes());
  return success();
}

Size ScatterOp::describeSize(OpResult result, unsigned axis) {
  return Size::of(getTables()[result.getResultNumber()], axis);
}

bool ScatterOp::takesView(OpOperand &use) { return takesUpstreamAsView(use, getIds()); }

LogicalResult SparseStepOp::check(OptionalLoc loc, Adaptor op) {
  Constraints<SparseStepOp> constraints{loc};
  ValueRange tables = op.getTables();
  if (failed(checkScatter(constraints, op.getUpstream(), op.getIds(), tables)))
    return failure();
  for (Value tensor : llvm::concat<Value>(Values{op.getUpstream()}, tables))
    if (!isWordFloat(getElementType(tensor)))
      return constraints.violated(4, "expected floats of 16 to 64 bits, but got ",
                                  getElementType(tensor));
  Optimizer kind = op.getKind();
  size_t states = kind == Optimizer::Sgd ? 0 : kind == Optimizer::Adam ? 2 : 1;
  size_t settings = kind == Optimizer::Adam ? 6 : 2 + states;
  unsigned rank = kind == Optimizer::RowwiseAdagrad ? 1 : rankOf(tables.front());
  if (tables.size() != 1 + states || op.getSettings().size() != settings ||
      llvm::any_of(tables.drop_front(), [&](Value state) { return rankOf(state) != rank; }))
    return constraints.violated(2, "expected ", states, " tables of state, of rank ", rank,
                                ", and ", settings, " settings");
  return success();
}

namespace {

enum Factor : uint8_t { Rate, Decay, Shrinking, Epsilon, MeanShare, SquareShare };

/// What the region needs of the settings. `1 - beta` would lose most of its digits in `f32`.
SmallVector<Real> deriveFactors(Emitter &emit, SparseStepOp::Adaptor op) {
  auto given = llvm::map_to_vector(op.getSettings(), [&](Value own) { return Real(emit, own); });
  Real one = given[0].lift(1.0);
  SmallVector<Real> factors = {given[0], given[1], one - given[0] * given[1]};
  llvm::append_range(factors, ArrayRef(given).drop_front(2).take_front());
  if (op.getKind() != Optimizer::Adam)
    return factors;
  auto correction = [&](Real beta) { return one - beta.apply<math::PowFOp>(given[5]); };
  factors[Rate] = given[0] * correction(given[4]).sqrt() / correction(given[3]);
  factors.append({one - given[3], one - given[4]});
  return factors;
}

/// The new elements of the tables.
SmallVector<Real> takeStep(SparseStepOp::Adaptor op, Real gradient, SmallVector<Real> tables,
                           ArrayRef<Real> factors) {
  if (op.getDecoupled())
    tables[0] = tables[0] * factors[Shrinking];
  else if (!matchPattern(op.getSettings()[1], m_AnyZeroFloat()))
    gradient = gradient.when(factors[Decay].equals(0.0), gradient + factors[Decay] * tables[0]);
  Real step = factors[Rate] * gradient, square = gradient * gradient;
  if (op.getKind() == Optimizer::Adam) {
    tables[1] = tables[1] + (gradient - tables[1]) * factors[MeanShare];
    tables[2] = tables[2] + (square - tables[2]) * factors[SquareShare];
    step = factors[Rate] * (tables[1] / (tables[2].sqrt() + factors[Epsilon]));
  } else if (op.getKind() == Optimizer::Adagrad) {
    tables[1] = tables[1] + square;
    step = step / (tables[1].sqrt() + factors[Epsilon]);
  } else if (op.getKind() == Optimizer::RowwiseAdagrad) {
    tables[1] = tables[1] + square.emit->create<AcrossOp>(Reduction::Mean, square).getResult();
    step = factors[Rate] / (tables[1].sqrt() + factors[Epsilon]) * gradient;
  }
  tables[0] = tables[0] - step;
  return tables;
}

} // namespace

Values SparseStepOp::emitParts(Emitter &emit, Adaptor op) {
  ValueRange tables = op.getTables();
  Type wide = widen(getElementType(tables.front()));
  Value upstream = convertFloats(emit, op.getUpstream(), wide);
  Values factors =
      llvm::map_to_vector(deriveFactors(emit, op), [&](Real own) -> Value { return own.to(wide); });
  auto scatter = emit.create<ScatterOp>(tables.getTypes(), upstream, op.getIds(), tables, factors);
  SmallVector<Type> types(1 + tables.size() + factors.size(), wide);
  llvm::copy(llvm::map_range(tables, getElementType), types.begin() + 1);
  emitScalarRegion(emit, scatter.getBody(), types, [&](ValueRange elements) {
    auto all = llvm::map_to_vector(elements, [&](Value own) { return Real(emit, own).to(wide); });
    SmallVector<Real> changed =
        takeStep(op, all[0], SmallVector<Real>(ArrayRef(all).slice(1, tables.size())),
                 ArrayRef(all).take_back(factors.size()));
    return llvm::map_to_vector(llvm::seq(tables.size()), [&](size_t number) -> Value {
      return changed[number].to(types[1 + number]);
    });
  });
  return scatter.getResults();
}

} // namespace mlir::jagged
