// The ids of a dense or a jagged tensor, as one list.

#ifndef JAGGED_LOWERING_TABLES_IDS_H
#define JAGGED_LOWERING_TABLES_IDS_H

#include "jagged/Lowering/Layout.h"

namespace mlir::jagged {

struct Ids {
  /// Reads the window of a jagged tensor on the host.
  Ids(LinalgEmitter &emit, Type type, ValueRange storage);

  Exprs shape;
  Value flat;
  /// The part of `flat` that is reachable.
  Span window;
};

} // namespace mlir::jagged

#endif // JAGGED_LOWERING_TABLES_IDS_H
