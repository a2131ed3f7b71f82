#include "Nests.h"

#include "LookupQueue.h"
#include "Lowering/Loops/Parallel.h"

#include "jagged/Dialect/Loop/LoopOps.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"

namespace mlir::jagged {

static void loopOverRow(LinalgEmitter &emit, Expr begin, Expr end, function_ref<void(Expr)> body) {
  emitRegion(emit, emit.create<CellsOp>(begin, end).getBody(), begin.getType(),
             [&](ArrayRef<Expr> cell) {
               body(cell[0]);
               return Values();
             });
}

void NestOutput::fill(Span cells, Value element) const {
  loopOverRow(*emit, emit->index(0), cells.length,
              [&](Expr cell) { store(cells.start + cell, element); });
}

void NestOutput::copy(const Stored &source, Span items, Expr cell) const {
  Expr first = source.start.back() + items.start * source.itemCells;
  loopOverRow(*emit, emit->index(0), items.length * source.itemCells, [&](Expr step) {
    Values position = toValues(source.start);
    position.back() = first + step;
    store(cell + step, emit->create<tensor::ExtractOp>(source.tensor, position));
  });
}

void NestOutput::writeItem(const Part &part, size_t axis, Expr position, Expr cell) const {
  if (part.stored)
    return copy(*part.stored, {position, emit->index(1)}, cell);
  Node item = part.at(position, emit->boolean(true));
  if (item.rank == 0)
    return store(cell, item.element);
  write(item, axis + 1, cell, emit->index(0), shape[axis + 1], /*fillsRest=*/true);
}

void NestOutput::write(const Node &node, size_t axis, Expr cell, Expr begin, Expr end,
                       bool fillsRest, const Lookahead *ahead) const {
  bool isExact = Value(node.length) == Value(shape[axis]);
  bool isWhole = isExact && begin.getConstant() == 0 && Value(end) == Value(shape[axis]);
  Expr cells = itemCells[axis];
  SmallVector<std::pair<Expr, Span>> places;
  Expr first = emit->index(0);
  for (const Part &part : node.parts) {
    Expr from = isWhole ? first : first.max(begin), next = first + part.length;
    places.emplace_back(std::exchange(first, next),
                        Span{from, (isWhole ? next : next.min(end)) - from});
  }

  // Filling all of a short line costs less than mispredicting where its fill starts.
  constexpr int64_t kShortCells = 64;
  Expr isShort = isExact ? (end - begin) * cells <= kShortCells : emit->boolean(false);
  for (auto [part, place] : llvm::zip_equal(node.parts, places)) {
    if (!part.fill)
      continue;
    fill({cell + begin.when(isShort, place.second.start) * cells,
          (end - begin).when(isShort, place.second.length) * cells},
         part.fill);
    isShort = emit->boolean(false);
  }
  for (size_t number : llvm::seq(places.size())) {
    const Part &part = node.parts[number];
    Expr offset = places[number].first;
    Span items = places[number].second;
    if (part.stored)
      copy(*part.stored, {items.start - offset, items.length}, cell + items.start * cells);
    else if (part.hasCells())
      loopOverRow(*emit, (items.start - offset) * cells, (items.end() - offset) * cells,
                  [&](Expr step) { store(cell + offset * cells + step, part.cells->at(step)); });
    else if (!part.fill) {
      const LookupQueue *queue = ahead != nullptr ? ahead->queue : nullptr;
      auto visit = [&](Expr position) {
        if (ahead != nullptr)
          ahead->step(number, position);
        Expr own = cell + (offset + position) * cells;
        if (queue != nullptr)
          queue->push(part.at(position, emit->boolean(true)).lookup->id, own);
        else
          writeItem(part, axis, position, own);
      };
      // Each push depends on the last, which the cells of a row must not.
      if (queue != nullptr)
        emit->loop(items.start - offset, items.end() - offset, emit->index(1), visit);
      else
        loopOverRow(*emit, items.start - offset, items.end() - offset, visit);
    }
  }
  if (fillsRest && !isExact) {
    Expr from = node.length.max(begin);
    emit->ifThen(from < end, [&] {
      fill({cell + from * cells, (end - from) * cells}, emit->zero(elementType));
    });
  }
}

void forEachElement(LinalgEmitter &emit, const Node &node, ArrayRef<Expr> shape, Expr first,
                    function_ref<void(Expr, Value)> visit) {
  if (node.rank == 0)
    return visit(first, node.element);
  Expr cells = emit.product(shape.drop_front()), room = shape.front();
  for (const Part &part : node.parts) {
    Expr count = part.length.min(room);
    if (part.hasCells())
      emit.loop(emit.index(0), count * cells, emit.index(1),
                [&](Expr cell) { visit(first + cell, part.cells->at(cell)); });
    else
      emit.loop(emit.index(0), count, emit.index(1), [&](Expr position) {
        forEachElement(emit, part.at(position, emit.boolean(true)), shape.drop_front(),
                       first + position * cells, visit);
      });
    first = first + count * cells;
    room = room - count;
  }
}

Values writeLines(LinalgEmitter &emit, ArrayRef<Lines> results) {
  Expr tasks = emit.index(0);
  for (const Lines &result : results) {
    Expr cells = result.items.length * result.output.getItemCells(result.axis);
    tasks = tasks.max(cells.ceilDiv(getChunkSize(emit)).min(result.items.length));
  }
  Exprs grains = llvm::map_to_vector(
      results, [&](const Lines &result) { return result.items.length.ceilDiv(tasks.max(1)); });

  forEachChunk(emit, tasks, emit.index(1), [&](Expr task, Span) {
    for (auto [lines, grain] : llvm::zip_equal(results, grains)) {
      const Lines &result = lines;
      auto queue =
          LookupQueue::create(emit, result.output, [&] { return result.place(task).first; });
      Expr begin = result.items.start + task * grain, end = (begin + grain).min(result.items.end());
      Expr last = (result.findLine(end.max(1) - 1) + 1).min(result.lines.end());
      emit.loop(result.findLine(begin), last, emit.index(1), [&](Expr line) {
        auto [node, items] = result.place(line);
        Lookahead ahead(
            emit, node, result.isScattered,
            [&](int64_t steps) {
              return result.place((line + steps).min(result.lines.end() - 1)).first;
            },
            queue ? &*queue : nullptr);
        result.output.write(node, result.axis,
                            items.start * result.output.getItemCells(result.axis),
                            (begin - items.start).max(0), (end - items.start).min(items.length),
                            result.fillsRest, &ahead);
      });
      if (queue)
        queue->drain();
    }
  });
  return llvm::map_to_vector(results, [](const Lines &result) { return result.output.toTensor(); });
}

} // namespace mlir::jagged
