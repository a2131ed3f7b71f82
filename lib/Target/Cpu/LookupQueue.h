// Lookups whose slots go straight to the result. Each waits in a ring until its memory has come, so
// that misses overlap however short the rows are.

#ifndef JAGGED_TARGET_CPU_LOOKUPQUEUE_H
#define JAGGED_TARGET_CPU_LOOKUPQUEUE_H

#include "Lowering/Loops/Buffer.h"
#include "Nests.h"

namespace mlir::jagged {

class LookupQueue {
public:
  /// A queue for one task, if every item of `line` is a fill or a lookup in the same table.
  static std::optional<LookupQueue> create(LinalgEmitter &emit, const NestOutput &output,
                                           function_ref<Node()> line);

  void push(Expr id, Expr cell) const;
  /// Finishes the lookups that still wait.
  void drain() const;

private:
  LookupQueue(LinalgEmitter &emit, const NestOutput &output, std::shared_ptr<const Tables> tables);
  void finish(Expr entry) const;

  LinalgEmitter &emit;
  const NestOutput &output;
  std::shared_ptr<const Tables> tables;
  Buffer pushed, ids, places, cells;
};

} // namespace mlir::jagged

#endif // JAGGED_TARGET_CPU_LOOKUPQUEUE_H
