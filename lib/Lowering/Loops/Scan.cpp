#include "Scan.h"

#include "jagged/Dialect/Loop/LoopOps.h"
#include "jagged/Lowering/Target.h"

namespace mlir::jagged {

static int64_t getLargestOffset(IntegerType type) {
  return std::min(llvm::maxIntN(type.getWidth()), kLargestSum - 1);
}

Expr Scan::lengthAt(Expr row) const {
  return emit.ifElse(
      row < count, [&] { return Values{lengthOf(row)}; }, [&] { return Values{emit.index(0)}; })[0];
}

Expr Scan::toOffset(Expr sum) const {
  int64_t largest = getLargestOffset(type);
  return (limit ? sum.min(limit.min(largest)) : sum.min(largest)).to(type);
}

void Scan::check(Expr sum, Expr isTotal) const {
  Expr zero = emit.index(0);
  emit.checkData(sum <= getLargestOffset(type), Fault::OffsetOverflow, axis, zero,
                 emit.index(type.getWidth()));
  if (limit)
    emit.checkData((isExact ? sum.equals(limit) : sum <= limit) | ~isTotal,
                   isExact ? Fault::GroupedRows : Fault::OverCapacity, axis, zero,
                   {itemRoom ? sum * itemRoom : sum, itemRoom ? capacity : limit});
}

Value Target::scan(const Scan &scan) const {
  LinalgEmitter &emit = scan.emit;
  Value offsets = emit.empty(scan.count + 1, scan.type);
  auto sums = emit.create<PrefixSumOp>(offsets.getType(), offsets);
  Type index = scan.count.getType();
  emitRegion(emit, sums.getTerm(), index,
             [&](ArrayRef<Expr> row) { return Values{scan.lengthAt(row[0])}; });
  emitRegion(emit, sums.getFinish(), {index, index}, [&](ArrayRef<Expr> given) {
    scan.check(given[1], given[0].equals(scan.count));
    return Values{scan.toOffset(given[1])};
  });
  return sums.getResult();
}

Value Target::countEarlierIds(LinalgEmitter &emit, Expr ids, function_ref<Expr(Expr)> idAt,
                              Expr count, IntegerType type) const {
  return emit.generate(count, type, [&](ArrayRef<Expr> at) {
    auto isEarlier = [&](Expr item) { return idAt(item) < at[0]; };
    return emit.partitionPoint(emit.index(0), ids, isEarlier).to(type);
  });
}

Value emitOffsets(LinalgEmitter &emit, Expr count, IntegerType type, int64_t axis,
                  function_ref<Expr(Expr)> lengthOf, Expr limit, bool isExact) {
  return emit.target.scan({emit, count, type, axis, lengthOf, limit, isExact});
}

Value emitShortScan(LinalgEmitter &emit, Expr count, function_ref<Expr(Expr)> termOf) {
  LinalgEmitter unchecked(emit.builder, emit.loc, emit.target, FaultReports::None);
  Scan scan = {unchecked, count, emit.builder.getI64Type(), 0, termOf};
  scan.isShort = true;
  return emit.target.scan(scan);
}

} // namespace mlir::jagged
