// The passes on jagged ops, in the order in which the pipelines run them.

#ifndef JAGGED_TRANSFORMS_PASSES
#define JAGGED_TRANSFORMS_PASSES

include "mlir/Pass/PassBase.td"

def JaggedInlinePass : Pass<"jagged-inline", "ModuleOp"> {
  let summary = "Runs `inline` and `symbol-dce`, where upstream can find every use of a symbol";
  let description = [{
    It does nothing if an unregistered op has one region, and so may be a symbol table.
  }];
}

def JaggedRaisePass : Pass<"jagged-raise", "ModuleOp"> {
  let summary = "Turns the idioms of upstream's dialects into jagged ops";
  let description = [{
    | Upstream | Becomes |
    | --- | --- |
    | `tensor.pad` by one value | `pad` |
    | `tensor.gather` on axis 0, and a `linalg` op that only reads rows by an array of ids | `embed` |
    | A matrix of `position < length`, with a length for each row | `mask` |
    | `linalg.softmax`, and `exp(x - max(x)) / sum(exp(x - max(x)))` in any ops | `softmax` |

    An id out of range, which upstream leaves undefined, becomes a fault.
  }];
  let dependentDialects = ["JaggedDialect"];
}

def JaggedUnpadPass : Pass<"jagged-unpad", "ModuleOp"> {
  let summary = "Moves the work on padded tensors to the cells that are used";
  let description = [{
    It starts where cells are dropped: at `from_dense`, `unpad`, a product with a mask, and a masked
    sum or maximum. From there it packs the ops before them, as long as each keeps the cells apart
    or is attention with masked keys. The remarks of the category `jagged` say where it stopped, and
    why. A function in which nothing gains is left as it is.
  }];
  let options = [
    ListOption<"floatMasks", "float-masks", "int64_t",
               "The arguments of floats that may be masks, whose zeros then get no gradient">,
    Option<"countCells", "count-cells", "bool", "false",
           "Give a changed function two more results: the cells that are kept, and all cells">
  ];
  let dependentDialects = ["JaggedDialect"];
}

def JaggedDecomposePass : Pass<"jagged-decompose", "ModuleOp"> {
  let summary = "Replaces each composite op by its parts";
  let description = [{
    A composite is an op of any dialect that implements `DecomposableOpInterface`.
  }];
  let dependentDialects = ["JaggedDialect"];
}

def JaggedDecomposeKeyedPass : Pass<"jagged-decompose-keyed", "ModuleOp"> {
  let summary = "Replaces only the ops on keyed tensors, by plain ops on their parts";
  let dependentDialects = ["JaggedDialect"];
}

def JaggedVjpPass : Pass<"jagged-vjp", "ModuleOp"> {
  let summary = "Adds the gradient of a function, as `@NAME_vjp`";
  let description = [{
    The new function takes an upstream gradient for each result of floats, and then the arguments of
    `@NAME`. It gives the gradient of each chosen argument, in that argument's type and on its
    offsets. It computes again what it needs of `@NAME`, and can itself be differentiated.

    Calls are inlined and composites decomposed. Any other op between an argument and a result must
    implement `VjpOpInterface`, or else the pass fails and names it. Those that do are the ops of
    this dialect, those of `arith` and `math` on floats, structured `linalg` ops that are elementwise
    or sums, `scf.if`, and the casts, reshapes, slices, `extract` and `from_elements` of `tensor`.
    Integers have no gradient, so a path through a conversion or a bitcast to them gives zero.
  }];
  let options = [
    Option<"function", "function", "std::string", "",
           "The function; by default `main`, or else the only public one">,
    ListOption<"arguments", "arguments", "int64_t",
               "The numbers of the arguments; by default all that hold floats">,
    Option<"checkUpstreams", "check-upstreams", "bool", "true",
           "Fault if an upstream differs from its result in shape or in row lengths">
  ];
  let dependentDialects = ["JaggedDialect"];
}

def JaggedRefineFactsPass : Pass<"jagged-refine-facts", "ModuleOp"> {
  let summary = "Puts what a dataflow analysis knows of the rows into the types";
  let description = [{
    Facts flow from types, `assume` and constant offsets through every op, through control flow and
    into and out of private functions. A `cast` keeps each declared type where upstream's ops need
    it. An `assume` that the facts prove goes.
  }];
  let dependentDialects = ["JaggedDialect"];
}

def JaggedPrintFactsPass : Pass<"jagged-print-facts", "ModuleOp"> {
  let summary = "Prints the facts of each jagged value as a remark, for tests of the analysis";
}

def JaggedDispatchPass : Pass<"jagged-dispatch", "ModuleOp"> {
  let summary = "Tests at run time whether a `to_dense` can be a reshape";
  let description = [{
    A `to_dense` of stored rows with no width has to wait for its longest row. The same wait tells
    whether all rows are that long, and then the result is a view of the values. Since the data then
    decides whether memory is shared, only ops with the attribute `jagged.may_share` are changed.
  }];
  let options = [Option<"everywhere", "everywhere", "bool", "false", "Change the others too">];
  let dependentDialects = ["JaggedDialect"];
}

#endif // JAGGED_TRANSFORMS_PASSES
