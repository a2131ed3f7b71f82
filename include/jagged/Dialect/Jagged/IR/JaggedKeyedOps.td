// Keyed tensors. JaggedOps.td includes this file.

def Jagged_KeyedPackOp : Jagged_InferredOp<"keyed_pack", [AttrSizedOperandSegments]> {
  let summary = "Makes a keyed tensor of its parts";
  let description = [{
    - (C1) `rows` has one jagged axis, and `weights` has the same with no inner axes.
    - (C2) There is one stride, or with `variable` one for each key, and the keys have all rows.
    - (C3) `rank_strides` and `inverse` have a row for each key. The first needs `variable`.

    ```mlir
    %k = jagged.keyed_pack ["a", "b"] %x strides [%n]
        : (!jagged.tensor<?x[?]xi64>, index) -> !jagged.keyed<["a", "b"], !jagged.tensor<?x[?]xi64>>
    ```
  }];
  let arguments = (ins Jagged_TensorType:$rows, Variadic<Index>:$strides,
                       Optional<Jagged_TensorType>:$weights,
                       Optional<2DTensorOf<[Jagged_Integer]>>:$rank_strides,
                       Optional<2DTensorOf<[Jagged_Integer]>>:$inverse, StrArrayAttr:$keys,
                       UnitAttr:$variable);
  let results = (outs Jagged_KeyedType:$result);
  let assemblyFormat = [{
    $keys $rows (`variable` $variable^)? `strides` `[` $strides `]` (`weights` $weights^)?
    (`rank_strides` $rank_strides^)? (`inverse` $inverse^)? attr-dict
    `:` functional-type(operands, results)
  }];
}

def Jagged_KeyedUnpackOp : Jagged_Op<"keyed_unpack", [AlwaysSpeculatable, InferTypeOpAdaptor]> {
  let summary = "The parts of a keyed tensor, in the order in which `keyed_pack` takes them";
  let description = [{
    ```mlir
    %x, %n = jagged.keyed_unpack %k : (!jagged.keyed<["a", "b"], !jagged.tensor<?x[?]xi64>>)
        -> (!jagged.tensor<?x[?]xi64>, index)
    ```
  }];
  let arguments = (ins Jagged_KeyedType:$input);
  let results = (outs Variadic<AnyType>:$parts);
  let hasCanonicalizeMethod = 1;
}

// The other ops are composites: plain ops on the parts, and a new pack. Parts that an op does not
// change are the very same values.
class Jagged_KeyedOp<string mnemonic, string syntax, string text>
    : Jagged_CompositeOp<"keyed_" # mnemonic> {
  let summary = text;
  let results = (outs Jagged_KeyedType:$result);
  let assemblyFormat = syntax # " attr-dict `:` functional-type(operands, results)";
}

def Jagged_KeyedLookupOp : Jagged_KeyedOp<"lookup", "$input `[` $key `]`",
    "The stored rows of the last key of that name, as a view"> {
  let arguments = (ins Jagged_KeyedType:$input, StrAttr:$key);
  let results = (outs Jagged_TensorType:$result);
}

def Jagged_KeyedPermuteOp : Jagged_KeyedOp<"permute", "$input $order",
    "Key `i` of the result is key `order[i]`, so keys may repeat or be left out"> {
  let arguments = (ins Jagged_KeyedType:$input, DenseI64ArrayAttr:$order);
}

def Jagged_KeyedSliceOp : Jagged_KeyedOp<"slice", "$input `[` $begin `to` $end `]`",
    "Consecutive keys, whose values are a view"> {
  let arguments = (ins Jagged_KeyedType:$input, I64Attr:$begin, I64Attr:$end);
}

def Jagged_KeyedConcatOp : Jagged_KeyedOp<"concat", "$inputs",
    "The keys of all operands, which differ in nothing else but their variable strides"> {
  let arguments = (ins Variadic<Jagged_KeyedType>:$inputs);
}

def Jagged_KeyedSelectOp : Jagged_KeyedOp<"select", "$input `[` $samples `]`",
    "The same samples of every key. With inverse indices, only those change"> {
  let arguments = (ins Jagged_KeyedType:$input, Jagged_IntegerList:$samples);
}

def Jagged_KeyedExpandOp : Jagged_KeyedOp<"expand", "$input",
    "A fixed batch with a row for each sample, by the inverse indices"> {
  let arguments = (ins Jagged_KeyedType:$input);
}

def Jagged_KeyedRemapOp : Jagged_KeyedOp<"remap",
    "$input `` custom<Tables>($tables, $table_operands) `keys` $keys",
    "A `remap` in which key `k` uses the table `keys[k]`, or none if that is -1"> {
  let arguments = (ins Jagged_KeyedType:$input,
                       Variadic<AnyTypeOf<[Jagged_Words, I64]>>:$table_operands,
                       Jagged_Tables:$tables, DenseI64ArrayAttr:$keys);
}

def Jagged_KeyedEmbedOp : Jagged_KeyedOp<"embed", "$input `in` $weights `keys` $keys",
    "An `embed` in which key `k` uses `weights[keys[k]]`"> {
  let arguments = (ins Jagged_KeyedType:$input, Variadic<Jagged_Dense>:$weights,
                       DenseI64ArrayAttr:$keys);
}

def Jagged_KeyedReduceOp : Jagged_KeyedOp<"reduce", "$kind $input",
    "Pools each row with its weights. Axis 0 of the result counts samples, and axis 1 keys"> {
  let arguments = (ins Jagged_Statistic:$kind, Jagged_KeyedType:$input);
  let results = (outs Jagged_Dense:$result);
}
