#include "Lookup.h"

#include "HashedTable.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"

namespace mlir::jagged {
namespace {

/// A bisection without branches, whose steps are the same for every id.
class SortedTable : public Table {
public:
  static Values getFields(LinalgEmitter &emit, ValueRange operands) {
    Expr ids = emit.dim(operands[0], 0), slots = emit.dim(operands[1], 0);
    emit.checkSizes(slots.equals(ids), Fault::SlotCount, 0, {slots, ids});
    return {Buffer::view(emit, operands[0]).get(), Buffer::view(emit, operands[1]).get(),
            emit.toIndex(operands[2])};
  }

  SortedTable(LinalgEmitter &emit, ArrayRef<Expr> fields)
      : emit(emit), ids(emit, Value(fields[0])), slots(emit, Value(fields[1])), missSlot(fields[2]),
        size(ids.size().min(slots.size())) {}

  Expr find(Expr id, Expr) const override {
    auto halve = [&](ArrayRef<Expr> range) {
      Expr half = range[1] / 2;
      return Values{range[0] + half.when(ids[range[0] + half - 1] < id, 0), range[1] - half};
    };
    auto search = [&] {
      // With no loop in its body, another compiler can search for a vector of ids at once.
      Exprs known = {emit.index(0), size};
      while (known[1].getConstant() > 1)
        known = emit.wrap(halve(known));
      auto goesOn = [](ArrayRef<Expr> range) { return range[1] > 1; };
      Expr entry = size.getConstant() ? known[0] : emit.loopWhile(known, goesOn, halve)[0];
      return Values{slots[entry].when(ids[entry].equals(id) & id.differs(kUnusedId), missSlot)};
    };
    return emit.ifElse(size > 0, search, [&] { return Values{missSlot}; })[0];
  }

private:
  LinalgEmitter &emit;
  Buffer ids, slots;
  Expr missSlot, size;
};

class StatelessTable : public Table {
public:
  explicit StatelessTable(ArrayRef<Expr> fields) : size(fields[0]), firstSlot(fields[1]) {}
  Expr find(Expr id, Expr) const override { return firstSlot + hashId(id) % size; }

private:
  Expr size, firstSlot;
};

struct NoTable : Table {
  Expr find(Expr id, Expr) const override { return id; }
};

/// The operands of a table, and then the numbers in its attribute.
Values listGiven(LinalgEmitter &emit, Attribute table, Values operands) {
  for (Value &operand : operands)
    if (auto type = dyn_cast<RankedTensorType>(operand.getType()))
      operand = emit.fold<tensor::CastOp>(type.clone({ShapedType::kDynamic}), operand);
  if (auto hashed = dyn_cast<HashedTableAttr>(table))
    operands.append(HashedTable::getSettings(emit, hashed));
  if (auto stateless = dyn_cast<StatelessTableAttr>(table))
    operands.append({emit.index(stateless.getSize()), emit.index(stateless.getFirstSlot())});
  return operands;
}

/// Checks what is `given`, and derives what a lookup needs.
Values getFields(LinalgEmitter &emit, Attribute table, ValueRange given) {
  if (!table || isa<StatelessTableAttr>(table))
    return given;
  if (isa<HashedTableAttr>(table))
    return HashedTable::getFields(emit, given.drop_front(), Buffer::view(emit, given[0]),
                                  emit.dim(given[0], 0));
  return isa<IndexedTableAttr>(table) ? TableIndex::getFields(emit, given[0])
                                      : SortedTable::getFields(emit, given);
}

Values withTable(LinalgEmitter &emit, Attribute table, ArrayRef<Expr> fields,
                 function_ref<Values(const Table &)> body) {
  if (!table)
    return body(NoTable());
  if (isa<HashedTableAttr>(table))
    return body(HashedTable(emit, fields));
  if (isa<StatelessTableAttr>(table))
    return body(StatelessTable(fields));
  return isa<IndexedTableAttr>(table) ? body(TableIndex(emit, fields))
                                      : body(SortedTable(emit, fields));
}

} // namespace

Tables::Tables(LinalgEmitter &emit, RemapOp op, Storage<RemapOp> operands)
    : emit(&emit),
      areDerivedLate(areMany(emit, op.getKeys().size()) && !llvm::all_equal(op.getKeys())) {
  SmallVector<Values> fields;
  DenseMap<Attribute, Value> constants;
  Values all = getPlain(operands.getTableOperands());
  ArrayRef<Value> left = all;
  for (Attribute table : op.getTables()) {
    fields.push_back(
        listGiven(emit, table, Values(left.take_front(RemapOp::countOperands(table)))));
    if (!areDerivedLate)
      fields.back() = getFields(emit, table, fields.back());
    left = left.drop_front(RemapOp::countOperands(table));
    // Equal settings must be one value to be seen as shared.
    for (Value &field : fields.back())
      if (auto constant = field.getDefiningOp<arith::ConstantOp>())
        field = constants.try_emplace(constant.getValue(), field).first->second;
  }

  SmallVector<int64_t> choices(op.getKeys());
  if (llvm::all_equal(choices))
    choices.resize(1);
  else
    keys.emplace(emit, getPlain(operands.getKeyRows()));
  Values none = {emit.index(0)};
  for (auto [key, choice] : llvm::enumerate(choices)) {
    Attribute table = choice < 0 ? nullptr : op.getTables()[choice];
    auto *kind = llvm::find_if(kinds, [&](const Kind &other) {
      Attribute known = other.table;
      return table && known ? table.getTypeID() == known.getTypeID() : table == known;
    });
    if (kind == kinds.end())
      kind = &kinds.emplace_back(Kind{table, SmallVector<Values>(choices.size())});
    kind->fields[key] = table ? fields[choice] : none;
  }
}

Exprs Tables::withTableAmong(ArrayRef<Kind> among, Expr key,
                             function_ref<Values(const Table &)> body) const {
  const Kind &kind = among.front();
  auto useKind = [&] {
    llvm::SaveAndRestore goesOn(emit->sizesAreData, areDerivedLate);
    Exprs fields = pick(*emit, key, kind.fields);
    if (areDerivedLate)
      fields = emit->wrap(getFields(*emit, kind.table, toValues(fields)));
    return withTable(*emit, kind.table, fields, body);
  };
  if (among.size() == 1)
    return emit->wrap(useKind());
  Values yes = {emit->boolean(true)}, no = {emit->boolean(false)};
  auto isOfKind =
      llvm::map_to_vector(kind.fields, [&](const Values &own) { return own.empty() ? no : yes; });
  return emit->ifElse(pick(*emit, key, isOfKind)[0], useKind,
                      [&] { return toValues(withTableAmong(among.drop_front(), key, body)); });
}

Exprs Tables::withTableOf(Expr key, function_ref<Values(const Table &)> body) const {
  return withTableAmong(kinds, key, body);
}

Expr Tables::lookUp(Expr id, Expr key) const {
  return withTableOf(
      key, [&](const Table &table) { return Values{table.find(id, table.locate(id))}; })[0];
}

} // namespace mlir::jagged
