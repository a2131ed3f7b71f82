// The passes that the pipelines are made of.

#ifndef JAGGED_CONVERSION_PASSES_H
#define JAGGED_CONVERSION_PASSES_H

#include "jagged/Conversion/LoopForm.h"
#include "jagged/Lowering/LinalgEmitter.h"
#include "jagged/Target/Passes.h"

namespace mlir::jagged {

const Target &getTarget(LoopForm form);

/// Moves what nested modules hold into `module`. A private symbol gives way to another of its name.
LogicalResult flattenModules(ModuleOp module);

/// Makes plain constants of `all` dense resources, or of those that upstream cannot translate.
LogicalResult embedResources(ModuleOp module, bool all);

/// On a module: the texts that the messages of its faults end in.
inline constexpr StringLiteral kNotesAttrName = "jagged.notes";

#define GEN_PASS_DECL
#include "jagged/Conversion/Passes.h.inc"

#define GEN_PASS_REGISTRATION
#include "jagged/Conversion/Passes.h.inc"

} // namespace mlir::jagged

#endif // JAGGED_CONVERSION_PASSES_H
