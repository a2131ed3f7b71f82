// Products of matrices, and attention. JaggedOps.td includes this file.

class Jagged_ContractionOp<string mnemonic, list<Trait> traits = []>
    : Jagged_PrimitiveOp<mnemonic, traits # [Jagged_RowRules<["getLayoutOperand"]>]> {
  dag factors = (ins Jagged_DenseOrJagged:$lhs, Jagged_DenseOrJagged:$rhs, UnitAttr:$transpose_lhs,
                     UnitAttr:$transpose_rhs, UnitAttr:$by_row, UnitAttr:$widens);
  string syntax = [{
    (`by_row` $by_row^)? (`widens` $widens^)? $lhs (`transposed` $transpose_lhs^)? `,`
    $rhs (`transposed` $transpose_rhs^)?
  }];
  let results = (outs Jagged_DenseOrJagged:$result);
}

def Jagged_ContractOp : Jagged_ContractionOp<"contract"> {
  let summary = "A product of matrices, for all items or row by row";
  let description = [{
    With `n` for a jagged or a dense axis, it has these forms. Narrow floats are summed in `f32`,
    which with `widens` is the type of the result.

    | Form | `lhs` | `rhs` | Result |
    | --- | --- | --- | --- |
    | One matrix | `...xK` | `KxN`, or `NxK` if transposed | `...xN` |
    | `by_row` | `BxnxK` | `BxKxN`, or `BxNxK` if transposed | `BxnxN` |
    | `lhs` transposed | `...xK` | `...xN` | `KxN`, summed over all items |
    | Both | `BxnxK` | `BxnxN` | `BxKxN`, with zeros for an empty row |

    - (C1) The elements are floats of one type, of 16 to 64 bits.
    - (C2) The axes are those of a form, and at most one operand is transposed.
    - (C3) The sizes that have one name are equal. A transposed `lhs` has as many items as `rhs`.

    ```mlir
    %y = jagged.contract by_row %tokens, %experts
        : (!jagged.tensor<?x[?]x64xf32>, tensor<?x64x256xf32>) -> !jagged.tensor<?x[?]x256xf32>
    ```
  }];
  let arguments = factors;
  let assemblyFormat = syntax # "attr-dict `:` functional-type(operands, results)";
}

def Jagged_ContractMapOp : Jagged_ContractionOp<"contract_map", [IsolatedFromAbove, SingleBlock]> {
  let summary = "A `map` of a `contract`, which is computed while each tile is in a cache";
  let description = [{
    Fusion makes it. It has no gradient, so differentiate first. The region takes an element of the
    product and one of each of `extras`, which are aligned as for a `map`.

    - (C1) to (C3) are those of `contract`.
    - (C4) The region yields a float, and `extras` broadcast to the product. They do not differ
      between the rows or the items of a jagged one.

    ```mlir
    %y = jagged.contract_map %x, %w with %bias
        : (tensor<?x8xf32>, tensor<8x4xf32>, tensor<1x4xf32>) -> tensor<?x4xf32> {
    ^bb0(%sum: f32, %shift: f32):
      %shifted = arith.addf %sum, %shift : f32
      jagged.yield %shifted : f32
    }
    ```
  }];
  let arguments = !con(factors, (ins Variadic<AnyTypeOf<[Jagged_Dense, Jagged_Element]>>:$extras));
  let regions = (region SizedRegion<1>:$body);
  let assemblyFormat =
      syntax # "(`with` $extras^)? attr-dict `:` functional-type(operands, results) $body";
  let extraClassDeclaration = [{
    /// Whether `extra` can be read beside a product that has these `axes`, and stretches none.
    static bool suitsProduct(Value extra, const Axes &axes);
  }];
}

def Jagged_LinearOp : Jagged_PartsOp<"linear"> {
  let summary = "`input` times the transposed `weight`, plus `bias`, rounded once";
  let description = [{
    - (C1) All elements are floats of one type, of 16 to 64 bits.
    - (C2) The last axis of the input is dense.
    - (C3) The weight is `NxK` for a last axis of `K`, and the bias broadcasts to `N`.

    ```mlir
    %y = jagged.linear %x, %weight bias %bias
        : (!jagged.tensor<?x[?]x8xf32>, tensor<4x8xf32>, tensor<4xf32>) -> !jagged.tensor<?x[?]x4xf32>
    ```
  }];
  let arguments = (ins Jagged_DenseOrJagged:$input, 2DTensorOf<[AnyFloat]>:$weight,
                       Optional<1DTensorOf<[AnyFloat]>>:$bias);
  let results = (outs Jagged_DenseOrJagged:$result);
  let assemblyFormat =
      "$input `,` $weight (`bias` $bias^)? attr-dict `:` functional-type(operands, results)";
}

def Jagged_AttendOp : Jagged_PrimitiveOp<"attend", [
    AttrSizedOperandSegments, SingleBlock, Jagged_KeepsLayout]> {
  let summary = "For each query, weighted sums of the values of the keys that it sees in its row";
  let description = [{
    Queries, keys and values have items of `heads x channels`. A term has a number for each item,
    or for each of its heads. For each pair of a query and a key, `score` takes the dot product of
    each of `queries` with that of `keys`, then the query's terms, and then the key's. It yields a
    weight for each of `values`. `mask` takes only the terms. Both may read values from outside, such
    as a table of biases. Dot products and weights are in `f32` if the floats are narrower.

    Query `i` of `q` lines up with key `i + k - q` of `k`. It sees the keys from `before` that one to
    `after` it, if `mask` yields true. Tiles of pairs that are not seen are skipped, and no scores
    are stored. If one side has fewer heads, each serves several adjacent ones of the other.

    With `softmax`, the weight is the softmax of what `score` yields over the keys that are seen. A
    second result is then the logarithm of its divisor. A query that sees nothing gives zeros, and
    +inf for that. All floats have gradients, but a tensor that a region reads from outside.

    - (C1) There are as many `queries` as `keys`, and at least one of those and of `values`, or
      with `softmax` just one of `values`. They are `Bx[?]xHxD`, of one type of float.
    - (C2) The terms are `Bx[?]` or `Bx[?]xH`, of integers or floats of 8 to 64 bits.
    - (C3) The regions take and yield what is said above, and have no memory effect.
    - (C4) The operands of one side have equal lengths and heads, and the heads of one side divide
      those of the other. A query has the channels of its key. No row has more keys than `longest`.

    ```mlir
    %y, %logs = jagged.attend softmax queries(%q) keys(%k) values(%v) query_terms(%now) key_terms(%then)
        : (!jagged.tensor<?x[?]x4x64xf32>, !jagged.tensor<?x[?]x4x64xf32>,
           !jagged.tensor<?x[?]x4x64xf32>, !jagged.tensor<?x[?]xf32>, !jagged.tensor<?x[?]xf32>)
        -> (!jagged.tensor<?x[?]x4x64xf32>, !jagged.tensor<?x[?]x4xf32>) score {
    ^bb0(%dot: f32, %late: f32, %early: f32):
      %age = arith.subf %late, %early : f32
      %faded = arith.subf %dot, %age : f32
      jagged.yield %faded : f32
    } mask {
    ^bb0(%late: f32, %early: f32):
      %is_past = arith.cmpf ole, %early, %late : f32
      jagged.yield %is_past : i1
    }
    ```
  }];
  let arguments = (ins Variadic<Jagged_TensorType>:$queries, Variadic<Jagged_TensorType>:$keys,
                       Variadic<Jagged_TensorType>:$values, Variadic<Jagged_TensorType>:$query_terms,
                       Variadic<Jagged_TensorType>:$key_terms, Optional<Index>:$before,
                       Optional<Index>:$after, Optional<Index>:$longest, UnitAttr:$softmax);
  let results = (outs Variadic<Jagged_TensorType>:$results);
  let regions = (region SizedRegion<1>:$score, MaxSizedRegion<1>:$mask);
  let assemblyFormat = [{
    (`softmax` $softmax^)? `queries` `(` $queries `)` `keys` `(` $keys `)` `values` `(` $values `)`
    (`query_terms` `(` $query_terms^ `)`)? (`key_terms` `(` $key_terms^ `)`)? (`before` $before^)?
    (`after` $after^)? (`longest` $longest^)? attr-dict `:` functional-type(operands, results)
    `score` $score (`mask` $mask^)?
  }];
  let hasRegionVerifier = 1;
}

def Jagged_AttentionOp : Jagged_PartsOp<"attention", [AttrSizedOperandSegments, Jagged_KeepsLayout]> {
  let summary = "`softmax(scale q k) v` within each row";
  let description = [{
    The scale is by default 1 over the root of the channels. As for `attend`, the last query lines up
    with the last key. A query sees `left` keys before that one and `right` after it, or all if that
    is missing or negative, and with `causal` none after it.

    - (C1) The operands are `Bx[?]xHxD`, of one type of float of 16 to 64 bits.
    - (C4) Keys and values have equal lengths and heads, which divide those of the queries. Queries
      and keys have equal channels.

    ```mlir
    %y = jagged.attention causal %q, %k, %v left %window
        : (!jagged.tensor<?x[?]x8x64xbf16>, !jagged.tensor<?x[?]x2x64xbf16>,
           !jagged.tensor<?x[?]x2x64xbf16>, index) -> !jagged.tensor<?x[?]x8x64xbf16>
    ```
  }];
  let arguments = (ins Jagged_TensorType:$query, Jagged_TensorType:$key, Jagged_TensorType:$value,
                       Optional<AnyFloat>:$scale, Optional<Index>:$left, Optional<Index>:$right,
                       UnitAttr:$causal);
  let results = (outs Jagged_TensorType:$result);
  let assemblyFormat = [{
    (`causal` $causal^)? $query `,` $key `,` $value (`scale` $scale^)? (`left` $left^)?
    (`right` $right^)? attr-dict `:` functional-type(operands, results)
  }];
}

def Jagged_HstuAttentionOp : Jagged_PartsOp<"hstu_attention", [
    AttrSizedOperandSegments, Jagged_KeepsLayout]> {
  let summary = "`silu(alpha q k) v / max_length` within each row, as in HSTU";
  let description = [{
    A row of `n` keys starts with `contextual` items, which share the rank 0, and ends with its
    number of `targets`, which share the last rank. Each item between has the next rank. A query sees
    its own key, and those of a lower rank, or unless it is `causal` of any other rank. A `window`
    above 0 bounds the difference. A contextual query sees all but the targets. `alpha` is by default
    1 over the root of the channels. If there are fewer queries than keys, they are the last.

    - (C1) and (C4) are those of `attention`, and no row is longer than `max_length`.

    ```mlir
    %y = jagged.hstu_attention causal %q, %k, %v max_length %n targets %targets
        : (!jagged.tensor<?x[?]x4x64xf32>, !jagged.tensor<?x[?]x4x64xf32>,
           !jagged.tensor<?x[?]x4x64xf32>, index, tensor<?xi64>) -> !jagged.tensor<?x[?]x4x64xf32>
    ```
  }];
  let arguments = (ins Jagged_TensorType:$query, Jagged_TensorType:$key, Jagged_TensorType:$value,
                       Index:$max_length, Optional<AnyFloat>:$alpha,
                       Optional<1DTensorOf<[AnySignlessInteger]>>:$targets,
                       Optional<Index>:$contextual, Optional<Index>:$window, UnitAttr:$causal);
  let results = (outs Jagged_TensorType:$result);
  let assemblyFormat = [{
    (`causal` $causal^)? $query `,` $key `,` $value `max_length` $max_length (`alpha` $alpha^)?
    (`targets` $targets^)? (`contextual` $contextual^)? (`window` $window^)? attr-dict
    `:` functional-type(operands, results)
  }];
}
