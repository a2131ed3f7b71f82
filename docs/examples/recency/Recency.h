#ifndef RECENCY_H
#define RECENCY_H

#include "jagged/Dialect/Jagged/Transforms/Vjp.h"
#include "jagged/Lowering/Lowering.h"

#include "RecencyDialect.h.inc"

#define GET_OP_CLASSES
#include "RecencyOps.h.inc"

namespace recency {

/// `--recency-lower-log`.
void registerLowerLogPass();

} // namespace recency

#endif // RECENCY_H
