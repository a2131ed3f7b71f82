#include "Across.h"

#include "Order.h"

#include "jagged/Support/Real.h"

namespace mlir::jagged {

Accumulator::Accumulator(LinalgEmitter &emit, AcrossOp op, bool isLong)
    : op(op), emit(&emit), kind(op.getKind()),
      hasKeys(isa<FloatType>(op.getType()) && kind >= Reduction::Max),
      numbers(emit, findType(isLong), /*widens=*/true) {}

Type Accumulator::findType(bool isLong) {
  Type type = op.getType();
  if (isa<FloatType>(type) && !hasKeys)
    return isLong ? emit->builder.getF64Type() : type;
  unsigned width = type.getIntOrFloatBitWidth();
  return op.getIsUnsigned() && !hasKeys ? emit->builder.getIntegerType(width, /*isSigned=*/false)
                                        : emit->builder.getIntegerType(width);
}

Value Accumulator::toTerm(Value element) const {
  if (hasKeys)
    return toFloatKey(*emit, element, kind == Reduction::Max);
  return isa<FloatType>(element.getType()) ? Real(*emit, element).to(numbers.getType()) : element;
}

Value Accumulator::finish(Value total, Expr length) const {
  Type type = AcrossOp(op).getType();
  if (hasKeys)
    total = fromFloatKey(*emit, (*emit)(total), type, kind == Reduction::Max);
  if (kind >= Reduction::Max)
    return (*emit)(total).when(length > 0, emit->zero(type));
  if (!isa<FloatType>(type))
    return total;
  return Real(*emit, kind == Reduction::Mean ? numbers.divide(total, length.max(1)) : total)
      .to(type);
}

AcrossPasses::AcrossPasses(LinalgEmitter &emit, Block &body, DenseSet<Value> varying, bool isLong)
    : body(body), varying(std::move(varying)), emit(emit) {
  for (Operation &step : body) {
    size_t pass = 0;
    step.walk([&](Operation *inner) {
      for (Value operand : inner->getOperands())
        pass = std::max(pass, passOf.lookup(operand.getDefiningOp()));
    });
    passOf[&step] = pass;
    if (auto across = dyn_cast<AcrossOp>(step)) {
      totals.resize(std::max(totals.size(), ++passOf[&step]));
      totals[pass].emplace_back(emit, across, isLong);
    }
  }
}

Monoid AcrossPasses::getMonoid(size_t pass) const {
  ArrayRef<Accumulator> own = totals[pass];
  return {llvm::map_to_vector(own, std::mem_fn(&Accumulator::getIdentity)),
          [own](ValueRange earlier, ValueRange later) {
            return llvm::map_to_vector(llvm::seq(own.size()), [&](size_t number) {
              return own[number].combine(earlier[number], later[number]);
            });
          }};
}

Values AcrossPasses::getTerms(size_t pass, const IRMapping &values) const {
  return llvm::map_to_vector(
      totals[pass], [&](Accumulator one) { return one.toTerm(values.lookup(one.op.getTerm())); });
}

void AcrossPasses::evaluate(IRMapping &values, ArrayRef<Values> known, Expr length, bool hasItem,
                            function_ref<void(Operation &)> after) const {
  for (auto [accumulators, found] : llvm::zip(totals, known))
    for (auto [one, total] : llvm::zip_equal(accumulators, found))
      values.map(AcrossOp(one.op).getResult(), one.finish(total, hasItem ? length.max(1) : length));
  auto varies = [&](Value value) { return varying.contains(value); };
  for (Operation &step : body.without_terminator()) {
    if (isa<AcrossOp>(step) || findPass(&step) > known.size() ||
        (!hasItem && llvm::any_of(step.getResults(), varies)))
      continue;
    emit.builder.clone(step, values);
    if (after)
      after(step);
  }
}

} // namespace mlir::jagged
