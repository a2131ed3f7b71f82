// Parallel loops, whose iterations are CPU tasks or GPU threads.

#ifndef JAGGED_LOWERING_LOOPS_PARALLEL_H
#define JAGGED_LOWERING_LOOPS_PARALLEL_H

#include "jagged/Lowering/LinalgEmitter.h"

namespace mlir::jagged {

class Buffer;

/// Visits the parts of `[0, size)` in parallel, each with its number.
void forEachChunk(LinalgEmitter &emit, Expr size, Expr chunk, function_ref<void(Expr, Span)> body);

/// The work of one CPU task or of one GPU thread, in elements.
Expr getChunkSize(LinalgEmitter &emit, bool isCounted = false);

/// Visits each position in `[0, size)` in parallel.
void forEach(LinalgEmitter &emit, Expr size, function_ref<void(Expr)> body);

/// Visits each position in parallel, and adds what `body` gives to element `total` of `totals`.
void addUp(LinalgEmitter &emit, Expr size, const Buffer &totals, int64_t total,
           function_ref<Expr(Expr)> body);

/// Visits `part` in order, carrying values. `ahead` sees each position `distance` steps before
/// `body` does, so that what it prefetches arrives in time. The default suits one cache line a
/// step.
Exprs visitAhead(LinalgEmitter &emit, Span part, ValueRange initial, function_ref<void(Expr)> ahead,
                 function_ref<Values(Expr, ArrayRef<Expr>)> body, int64_t distance = 32);

/// Runs `check` once, where the data is: on a GPU it is a kernel, and so needs no host read.
void checkOnce(LinalgEmitter &emit, function_ref<void()> check);

/// A number that a parallel loop has stored. The host of a GPU need not wait for it, if it
/// allocates and launches for the `most` that it can be, and lets the kernels `load` it.
struct Count {
  Count() = default;
  Count(LinalgEmitter &emit, const Buffer &list, Expr position, Expr bound);

  Expr most;
  std::function<Expr()> load;
};

/// Visits the positions that `isKept` in parallel, each with the number of kept ones before it.
/// `prepare` is told their count first.
void forEachKept(LinalgEmitter &emit, Expr size, function_ref<Expr(Expr)> isKept,
                 function_ref<void(const Count &)> prepare, function_ref<void(Expr, Expr)> body);

} // namespace mlir::jagged

#endif // JAGGED_LOWERING_LOOPS_PARALLEL_H
