#include "RowUpdate.h"

#include "Buffer.h"

#include "jagged/Dialect/Jagged/IR/Builders.h"
#include "jagged/Lowering/Target.h"
#include "jagged/Support/Bits.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"

namespace mlir::jagged {

RowUpdate::RowUpdate(LinalgEmitter &emit, ScatterOp op, Expr cells)
    : emit(emit), tables(op.getTables()), scalars(op.getScalars()), cells(cells),
      passes(emit, op.getBody().front(), ScatterOp::findVarying(tables, op.getBody().front()),
             /*isLong=*/false) {
  for (Value table : tables) {
    memories.push_back(Buffer::takeOver(emit, emit.flatten(table)).get());
    areRowwise.push_back(rankOf(table) < rankOf(tables.front()));
  }
}

void RowUpdate::prefetch(Expr row) const {
  for (auto [memory, isRowwise] : llvm::zip_equal(memories, areRowwise))
    emit.prefetch(memory, isRowwise ? Span{row, emit.index(1)} : Span{row * cells, cells});
}

Value RowUpdate::load(size_t number, Expr place) const {
  return castSign(emit, emit.create<memref::LoadOp>(memories[number], place),
                  passes.body.getArgument(1 + number).getType());
}

void RowUpdate::store(size_t number, Expr place, const IRMapping &values) const {
  Value element = values.lookup(passes.body.back().getOperand(number));
  emit.create<memref::StoreOp>(castSign(emit, element, getElementType(tables[number])),
                               memories[number], place);
}

Value RowUpdate::share(const Team &team, size_t number, Expr row, Expr exists) const {
  if (!emit.target.tuning.coalesces)
    return emit.choose(exists, [&] { return load(number, row); });
  // Threads need not keep in step, so only the one that will write the element may read it.
  Type type = passes.body.getArgument(1 + number).getType();
  Monoid join = {
      {emit.constant(emit.builder.getIntegerType(type.getIntOrFloatBitWidth()), 0)},
      [&](ValueRange left, ValueRange right) { return Values{emit(left[0]) | right[0]}; }};
  Expr count = emit.index(1).when(exists, 0);
  Values bits = team.combine(count, count, join,
                             [&](Expr) { return Values{toBits(emit, load(number, row))}; });
  return fromBits(emit, emit(bits[0]), type);
}

void RowUpdate::apply(const Team &team, Expr row, Expr exists,
                      function_ref<Value(Expr)> sumAt) const {
  Block::BlockArgListType arguments = passes.body.getArguments();
  IRMapping shared;
  for (auto [scalar, argument] : llvm::zip_equal(scalars, arguments.take_back(scalars.size())))
    shared.map(argument, castSign(emit, scalar, argument.getType()));
  for (size_t number : llvm::seq(tables.size()))
    if (areRowwise[number])
      shared.map(arguments[1 + number], share(team, number, row, exists));
  SmallVector<Values> known;
  auto evaluate = [&](Expr cell) {
    IRMapping values = shared;
    for (size_t number : llvm::seq(cell ? tables.size() : 0))
      if (!areRowwise[number])
        values.map(arguments[1 + number], load(number, row * cells + cell));
    if (cell)
      values.map(arguments[0], castSign(emit, sumAt(cell), arguments[0].getType()));
    passes.evaluate(values, known, cells, static_cast<bool>(cell));
    return values;
  };

  Expr count = cells.when(exists, 0);
  for (size_t pass : llvm::seq(passes.size()))
    known.push_back(team.combine(count, count, passes.getMonoid(pass),
                                 [&](Expr cell) { return passes.getTerms(pass, evaluate(cell)); }));
  team.visit(count, count, [&](Expr cell) {
    IRMapping values = evaluate(cell);
    for (size_t number : llvm::seq(tables.size()))
      if (!areRowwise[number])
        store(number, row * cells + cell, values);
  });
  if (llvm::is_contained(areRowwise, true))
    team.once(exists, [&] {
      IRMapping values = evaluate({});
      for (size_t number : llvm::seq(tables.size()))
        if (areRowwise[number])
          store(number, row, values);
    });
}

Values RowUpdate::toTensors() const {
  return llvm::map_to_vector(llvm::zip_equal(tables, memories), [&](auto both) {
    auto [table, memory] = both;
    return emit.unflatten(Buffer(emit, memory).toTensor(), emit.shapeOf(table));
  });
}

} // namespace mlir::jagged
