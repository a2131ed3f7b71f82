// What a front end needs beside Compiler.h: ops from MLIR's C API, calls, gradients and sizes.

#ifndef JAGGED_C_OPS_H
#define JAGGED_C_OPS_H

#include "jagged-c/Compiler.h"

#include <mlir-c/IR.h>

#ifdef __cplusplus
extern "C" {
#endif

/// That of the next op. All that the builder is given must belong to its context.
JAGGED_EXPORT MlirLocation jaggedBuilderGetLocation(JaggedBuilder *builder);

JAGGED_EXPORT JaggedStatus jaggedBuilderGetValue(JaggedBuilder *builder, JaggedValue value,
                                                 MlirValue *result);

/// `attributes` is a dictionary. A null `type` fails with the diagnostic that came with it.
JAGGED_EXPORT JaggedStatus jaggedBuilderInsertArgument(JaggedBuilder *builder, MlirType type,
                                                       MlirAttribute attributes,
                                                       JaggedValue *result);

/// Takes an op that is in no block, and verifies and adds it. If it has no results, they are
/// inferred, and the first gets `elementType` unless that is null. Their numbers are those from
/// `first` up to `end`.
JAGGED_EXPORT JaggedStatus jaggedBuilderInsertOp(JaggedBuilder *builder, MlirOperation op,
                                                 MlirType elementType, JaggedValue *first,
                                                 JaggedValue *end);

/// Runs `--jagged-unpad` with those options. Prints, as JSON, the new `source` and the `remarks`,
/// each with its `line`, its `text`, and whether it says what `is_done`.
JAGGED_EXPORT JaggedStatus jaggedUnpad(const char *source, const int64_t *floatMasks,
                                       size_t maskCount, bool countCells, JaggedTextCallback print,
                                       void *self);

/// Reads `size` bytes of IR text or bytecode, which a zero follows. Prints, as JSON, the `source`
/// of one of its functions for `jaggedBuilderAddCall`, and what its `arguments` and `results` are.
JAGGED_EXPORT JaggedStatus jaggedImportFunction(const char *content, size_t size, const char *file,
                                                const char *function, JaggedTextCallback print,
                                                void *self);

/// Adds the ops of the one public function of the module `source`. Where the types of `operands`
/// say more than those of its arguments, the ops get the types that follow. Where they say less,
/// the rest is checked when it runs. Signless integers stand for signed ones and, in tensors, for
/// `index`.
JAGGED_EXPORT JaggedStatus jaggedBuilderAddCall(JaggedBuilder *builder, const char *source,
                                                const JaggedValue *operands, size_t operandCount,
                                                JaggedValue *first, JaggedValue *end);

/// A value that `jaggedBuilderAddVjp` finds the gradient of.
typedef struct JaggedVjpInput {
  JaggedValue value;
  /// Whether the caller knows which axes have size 1. That saves kernels where one might broadcast.
  bool hasUnitAxes;
  /// Bit `n` is set just if axis `n` has size 1.
  uint64_t unitAxes;
  /// These are set: the gradient, and whether it is right only for those `unitAxes`.
  JaggedValue gradient;
  bool usedUnitAxes;
} JaggedVjpInput;

/// Adds the gradient of each input, given an upstream gradient for each output, as `--jagged-vjp`
/// does. A jagged gradient has the row lengths of its input, on any offsets.
JAGGED_EXPORT JaggedStatus jaggedBuilderAddVjp(JaggedBuilder *builder, JaggedVjpInput *inputs,
                                               size_t inputCount, const JaggedValue *outputs,
                                               const JaggedValue *upstreams, size_t outputCount,
                                               bool checksUpstreams);

/// Prints, as JSON, the `source` of a function that also returns what its gradient would otherwise
/// compute again at length, and the `count` of these residuals, which are its last results.
JAGGED_EXPORT JaggedStatus jaggedReturnResiduals(const char *source, JaggedTextCallback print,
                                                 void *self);

/// After one call of such a function and `jaggedBuilderAddVjp`, lets the gradients read all its
/// `residuals`, which are older than that call.
JAGGED_EXPORT JaggedStatus jaggedBuilderUseResiduals(JaggedBuilder *builder,
                                                     const JaggedValue *residuals, size_t count);

/// As `jaggedBuilderPrint`, without the locations.
JAGGED_EXPORT JaggedStatus jaggedBuilderPrintBare(JaggedBuilder *builder,
                                                  const JaggedValue *results, size_t resultCount,
                                                  JaggedTextCallback print, void *self);

/// Prints, as JSON, the ops of the one function of `source`, with its composites decomposed.
JAGGED_EXPORT JaggedStatus jaggedListOps(const char *source, JaggedTextCallback print, void *self);

/// Prints, as JSON, what is known of the dense and `index` results of the one function of `source`
/// before it runs: their sizes in terms of its arguments, and which are parts of an argument.
JAGGED_EXPORT JaggedStatus jaggedDescribeResults(const char *source, JaggedTextCallback print,
                                                 void *self);

/// Whether a call on a GPU would wait for the device, and so could not be part of a CUDA graph.
JAGGED_EXPORT JaggedStatus jaggedWaitsForDevice(const char *source, bool *waits);

#ifdef __cplusplus
}
#endif

#endif // JAGGED_C_OPS_H
