#include "LookupQueue.h"

#include "Lowering/Tables/Lookup.h"
#include "jagged/Support/Bits.h"

namespace mlir::jagged {

/// About as many misses as a core can have under way.
static constexpr int64_t kEntries = 32;

static Buffer reserve(LinalgEmitter &emit, int64_t size) {
  return {emit, allocateOnStack(emit, size, emit.builder.getI64Type())};
}

static std::shared_ptr<const Tables> findOnlyTables(LinalgEmitter &emit,
                                                    function_ref<Node()> line) {
  LinalgEmitter::Scratch scratch(emit);
  std::shared_ptr<const Tables> only;
  for (const Part &part : line().parts) {
    if (part.fill)
      continue;
    std::optional<Node::Lookup> own = part.at(emit.index(0), emit.boolean(true)).lookup;
    if (!own || (only && only != own->tables))
      return nullptr;
    only = own->tables;
  }
  return only;
}

std::optional<LookupQueue> LookupQueue::create(LinalgEmitter &emit, const NestOutput &output,
                                               function_ref<Node()> line) {
  std::shared_ptr<const Tables> tables = findOnlyTables(emit, line);
  return tables ? std::optional(LookupQueue(emit, output, tables)) : std::nullopt;
}

LookupQueue::LookupQueue(LinalgEmitter &emit, const NestOutput &output,
                         std::shared_ptr<const Tables> tables)
    : emit(emit), output(output), tables(std::move(tables)), pushed(reserve(emit, 1)),
      ids(reserve(emit, kEntries)), places(reserve(emit, kEntries)),
      cells(reserve(emit, kEntries)) {
  pushed.store(emit.index(0), emit.index(0));
}

void LookupQueue::push(Expr id, Expr cell) const {
  Expr place = tables->withTableOf({}, [&](const Table &table) {
    Expr own = table.locate(id);
    table.prefetch(own);
    return Values{own};
  })[0];
  Expr count = pushed[0], entry = count & (kEntries - 1);
  emit.ifThen(count >= kEntries, [&] { finish(entry); });
  ids.store(entry, id);
  places.store(entry, place);
  cells.store(entry, cell);
  pushed.store(emit.index(0), count + 1);
}

void LookupQueue::drain() const {
  emit.loop(emit.index(0), pushed[0].min(kEntries), emit.index(1),
            [&](Expr entry) { finish(entry); });
}

void LookupQueue::finish(Expr entry) const {
  Expr slot = tables->withTableOf(
      {}, [&](const Table &table) { return Values{table.find(ids[entry], places[entry])}; })[0];
  output.store(cells[entry], slot.to(emit.builder.getI64Type()));
}

} // namespace mlir::jagged
