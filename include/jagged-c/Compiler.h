// Builds, explains and compiles programs, with no MLIR in the interface. The cause of a failure is
// in `jaggedLastError`. Different objects may be used on different threads at once.

#ifndef JAGGED_C_COMPILER_H
#define JAGGED_C_COMPILER_H

#include "jagged-c/Runtime.h"

#include <stdbool.h>

#ifdef __cplusplus
extern "C" {
#endif

/// Receives text, which need not end in a zero.
typedef void (*JaggedTextCallback)(void *self, const char *text, size_t size);

/// Builds the function `@main`, an op at a time. Types and attributes are in MLIR's syntax.
typedef struct JaggedBuilder JaggedBuilder;
/// Values are numbered in the order of their making.
typedef size_t JaggedValue;

JAGGED_EXPORT JaggedBuilder *jaggedBuilderCreate(void);
JAGGED_EXPORT void jaggedBuilderDestroy(JaggedBuilder *builder);

/// Sets where the following ops come from, which `jaggedExplain` shows.
JAGGED_EXPORT void jaggedBuilderSetLocation(JaggedBuilder *builder, const char *file,
                                            unsigned line);

/// A dictionary of attributes may follow the type, as in `tensor<?xi64> {jagged.donated}`.
JAGGED_EXPORT JaggedStatus jaggedBuilderAddArgument(JaggedBuilder *builder, const char *type,
                                                    bool isStrided, JaggedValue *result);

/// Adds an op, infers its types and verifies it. `attributes` is a dictionary. Further results have
/// the numbers after `result`. After a failure the function is as it was.
JAGGED_EXPORT JaggedStatus jaggedBuilderAddOp(JaggedBuilder *builder, const char *name,
                                              const JaggedValue *operands, size_t operandCount,
                                              const char *attributes, JaggedValue *result);

/// Adds a `jagged.assume` that joins these facts about `axis` to those known. A `maxLength` of
/// INT64_MAX is no bound.
JAGGED_EXPORT JaggedStatus jaggedBuilderAddAssume(JaggedBuilder *builder, JaggedValue input,
                                                  int64_t axis, int64_t minLength,
                                                  int64_t maxLength, bool isUniform,
                                                  JaggedValue *result);

/// Gives a tensor other static sizes, an index an integer type, or a scalar the type of a tensor.
JAGGED_EXPORT JaggedStatus jaggedBuilderAddCast(JaggedBuilder *builder, JaggedValue input,
                                                const char *type, JaggedValue *result);

/// Adds a `jagged.map`, whose `region` is text in braces, and whose result has `elementType`.
JAGGED_EXPORT JaggedStatus jaggedBuilderAddMap(JaggedBuilder *builder, const JaggedValue *operands,
                                               size_t operandCount, const char *region,
                                               const char *elementType, JaggedValue *result);

JAGGED_EXPORT JaggedStatus jaggedBuilderPrintType(JaggedBuilder *builder, JaggedValue value,
                                                  JaggedTextCallback print, void *self);

/// Prints a module in which the function returns `results`.
JAGGED_EXPORT JaggedStatus jaggedBuilderPrint(JaggedBuilder *builder, const JaggedValue *results,
                                              size_t resultCount, JaggedTextCallback print,
                                              void *self);

/// The bits of `value`, rounded to a float type of at most 64 bits such as `bf16`.
JAGGED_EXPORT JaggedStatus jaggedEncodeFloat(const char *type, double value, uint64_t *bits);

/// Prints, a line each, which form the ops of the module `source` take on a CPU and why, and
/// where the host of a GPU would wait.
JAGGED_EXPORT JaggedStatus jaggedExplain(const char *source, JaggedTextCallback print, void *self);
/// The same, with the fusion of a GPU if `isForGpu`.
JAGGED_EXPORT JaggedStatus jaggedExplainFor(const char *source, bool isForGpu,
                                            JaggedTextCallback print, void *self);

typedef struct JaggedProgram JaggedProgram;

/// Compiles a function of the module `source` for this machine. `options` are those of
/// `--jagged-to-llvm`, such as `checks=false`, and `target=` cpu, cuda or cuda-sim. Machine code is
/// kept in `cacheDirectory`, unless that is empty.
JAGGED_EXPORT JaggedStatus jaggedCompile(const char *source, const char *function,
                                         const char *options, const char *cacheDirectory,
                                         JaggedProgram **program);
JAGGED_EXPORT void jaggedProgramDestroy(JaggedProgram *program);

/// What to pass to `jaggedInvoke`. It lives as long as the program.
JAGGED_EXPORT const JaggedFunction *jaggedProgramGetFunction(const JaggedProgram *program);
JAGGED_EXPORT bool jaggedProgramIsFromCache(const JaggedProgram *program);

#ifdef __cplusplus
}
#endif

#endif // JAGGED_C_COMPILER_H
