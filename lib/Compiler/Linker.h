// Loads machine code into this process, and connects it to the runtime.

#ifndef JAGGED_COMPILER_LINKER_H
#define JAGGED_COMPILER_LINKER_H

#include "MachineCode.h"

namespace llvm::orc {
class JITDylib;
} // namespace llvm::orc

namespace mlir::jagged {

/// A library of its own for `object`, and the address of `symbol` in that.
llvm::Expected<std::pair<llvm::orc::JITDylib *, const void *>> loadObject(Object object,
                                                                          StringRef symbol);
void unloadLibrary(llvm::orc::JITDylib &library);

} // namespace mlir::jagged

#endif // JAGGED_COMPILER_LINKER_H
