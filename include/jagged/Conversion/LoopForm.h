#ifndef JAGGED_CONVERSION_LOOPFORM_H
#define JAGGED_CONVERSION_LOOPFORM_H

#include <cstdint>

namespace mlir::jagged {

/// The loops of the lowering: for other compilers, for a CPU, or for a GPU.
enum class LoopForm : uint8_t { Gather, Rows, GpuRows };

} // namespace mlir::jagged

#endif // JAGGED_CONVERSION_LOOPFORM_H
