// What every kind of table offers to a lookup. Ids and slots are indices.

#ifndef JAGGED_LOWERING_TABLES_TABLE_H
#define JAGGED_LOWERING_TABLES_TABLE_H

#include "Lowering/Loops/Buffer.h"

namespace mlir::jagged {

/// The mark of an unused entry in a sorted table.
inline constexpr int64_t kUnusedId = std::numeric_limits<int64_t>::max();

/// A lookup has two halves, so that memory can be fetched between them.
class Table {
public:
  virtual ~Table() = default;

  /// What can be computed of an id's place without a cache miss.
  virtual Expr locate(Expr id) const { return id; }
  virtual void prefetch(Expr /*place*/) const {}
  virtual Expr find(Expr id, Expr place) const = 0;
};

/// The result of `index_table`: a header, and cache lines of four ids and their slots. An id lies
/// in the line that its hash picks, or in the next that had room.
class TableIndex : public Table {
public:
  /// Checks the size of `index`, and gives what the constructor takes.
  static Values getFields(LinalgEmitter &emit, Value index);
  TableIndex(LinalgEmitter &emit, ArrayRef<Expr> fields);

  Expr locate(Expr id) const override;
  void prefetch(Expr place) const override { words.prefetch(place); }
  Expr find(Expr id, Expr place) const override;

private:
  LinalgEmitter &emit;
  Buffer words;
  Expr lines, isWhole, seed;
};

} // namespace mlir::jagged

#endif // JAGGED_LOWERING_TABLES_TABLE_H
