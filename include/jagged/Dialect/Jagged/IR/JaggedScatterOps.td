// The ops that change some rows of a table. JaggedOps.td includes this file.

def Jagged_ScatterOp : Jagged_PrimitiveOp<"scatter", [
    AttrSizedOperandSegments, IsolatedFromAbove, SingleBlock, Jagged_EndsFusion,
    Jagged_Fusable<["takesView"]>]> {
  let summary = "Sums the items of each id, and lets a region change that row of some tables";
  let description = [{
    The sums are those of `sparse_embed_grad`, and are not stored on a CPU. The region takes an element
    of a sum, the same element of each table, and the scalars. It yields the tables' new elements, and
    may combine a value `across` the row. A later table may have only one element for each row.

    Other rows stay as they are, and with a bad id all do. A table is changed in place unless its old
    contents are still needed, as those of an argument are that is not `jagged.donated`. There is no
    gradient.

    - (C1) The ids are integers below the number of rows of the first table.
    - (C2) The region takes those types, integers as signless ones, and has only ops on scalars with no
      memory effect. What it yields for a whole row depends on elements only through `across`.
    - (C3) `upstream` has the shape of the ids, and then the axes of a row of the first table.
    - (C4) There is a table. Each has the shape of the first, or only its first axis. They and
      `upstream` hold integers or floats of 8 to 64 bits.

    ```mlir
    %new = jagged.scatter %upstream at %ids into %table with %rate
        : (tensor<?x64xf32>, tensor<?xi64>, tensor<?x64xf32>, f32) -> tensor<?x64xf32> {
    ^bb0(%sum: f32, %old: f32, %factor: f32):
      %step = arith.mulf %sum, %factor : f32
      %less = arith.subf %old, %step : f32
      jagged.yield %less : f32
    }
    ```
  }];
  let arguments = (ins Jagged_DenseOrJagged:$upstream, Jagged_DenseOrJagged:$ids,
                       Variadic<Jagged_Dense>:$tables, Variadic<Jagged_Element>:$scalars);
  let results = (outs Variadic<Jagged_Dense>:$results);
  let regions = (region SizedRegion<1>:$body);
  let assemblyFormat = [{
    $upstream `at` $ids `into` $tables (`with` $scalars^)? attr-dict
    `:` functional-type(operands, results) $body
  }];
  let extraClassDeclaration = [{
    /// The values of `body` that may differ from one element of a row to the next.
    static DenseSet<Value> findVarying(ValueRange tables, Block &body);
  }];
}

def Jagged_SparseStepOp : Jagged_PartsOp<"sparse_step", [AttrSizedOperandSegments]> {
  let summary = "The `scatter` that takes a step of an optimizer";
  let description = [{
    The tables are the weights `w`, and then the state, which starts as zeros. `g` is a row's summed
    gradient plus `decay * w`. With `decoupled`, `w` is first multiplied by `1 - rate * decay` instead.
    Narrow floats are computed in `f32`.

    | Kind | State | Settings after `rate` and `decay` | Step |
    | --- | --- | --- | --- |
    | `sgd` | | | `w -= rate * g` |
    | `adagrad` | `s` | `eps` | `s += g * g`, `w -= rate * g / (sqrt(s) + eps)` |
    | `rowwise_adagrad` | `s`, one for each row | `eps` | The same with the row's mean of `g * g` |
    | `adam` | `m`, `v` | `eps`, `beta1`, `beta2`, `step` from 1 | That of PyTorch's `SparseAdam` |

    - (C1) The ids are integers below the number of rows of the weights.
    - (C2) The state and the settings are those of the kind.
    - (C3) `upstream` has the shape of the ids, and then the axes of a row of the weights.
    - (C4) The tables and `upstream` hold floats of 16 to 64 bits.

    ```mlir
    %w1, %s1 = jagged.sparse_step rowwise_adagrad %g at %ids into %w, %s with %rate, %decay, %eps
        : (tensor<?x64xf32>, tensor<?xi64>, tensor<?x64xf32>, tensor<?xf32>, f64, f64, f64)
        -> (tensor<?x64xf32>, tensor<?xf32>)
    ```
  }];
  let arguments = (ins Jagged_Optimizer:$kind, Jagged_DenseOrJagged:$upstream,
                       Jagged_DenseOrJagged:$ids, Variadic<Jagged_Dense>:$tables,
                       Variadic<F64>:$settings, UnitAttr:$decoupled);
  let results = (outs Variadic<Jagged_Dense>:$results);
  let assemblyFormat = [{
    $kind (`decoupled` $decoupled^)? $upstream `at` $ids `into` $tables `with` $settings attr-dict
    `:` functional-type(operands, results)
  }];
}
