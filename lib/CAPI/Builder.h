// The state behind the C API's `JaggedBuilder`.

#ifndef JAGGED_CAPI_BUILDER_H
#define JAGGED_CAPI_BUILDER_H

#include "Frontend.h"

struct JaggedBuilder : mlir::jagged::Frontend {
  JaggedBuilder();

  /// Appends the values with these numbers to `found`. An unknown number is an error.
  mlir::LogicalResult find(llvm::ArrayRef<JaggedValue> numbers,
                           llvm::SmallVectorImpl<mlir::Value> &found);
  /// Gives `value` the next number.
  JaggedStatus give(mlir::Value value, JaggedValue *result);
  /// As `jaggedBuilderInsertOp`.
  JaggedStatus insert(mlir::OwningOpRef<mlir::Operation *> op, mlir::Type elementType,
                      JaggedValue *first);

  mlir::OpBuilder builder;
  mlir::Location loc;
  mlir::OwningOpRef<mlir::ModuleOp> module;
  /// It has no terminator until it is printed.
  mlir::func::FuncOp function;
  llvm::SmallVector<mlir::DictionaryAttr> argumentAttributes;
  llvm::SmallVector<mlir::Value> values;
};

#endif // JAGGED_CAPI_BUILDER_H
