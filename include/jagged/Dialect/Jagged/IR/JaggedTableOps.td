// Tables from raw ids to slots: their kinds, lookup and updates. JaggedOps.td includes this file.

class Jagged_Table<string name, string kind> : AttrDef<Jagged_Dialect, name # "Table"> {
  let mnemonic = kind;
}

def Jagged_SortedTable : Jagged_Table<"Sorted", "sorted"> {
  let summary = "ids in ascending order and their slots, which are searched by bisection";
}

def Jagged_IndexedTable : Jagged_Table<"Indexed", "indexed"> {
  let summary = "a sorted table, as the result of `jagged.index_table`";
}

def Jagged_HashedTable : Jagged_Table<"Hashed", "hashed"> {
  let summary = "the id of each slot, or -1, placed as by FBGEMM's zero-collision hash";
  let description = [{
    The slots are cut into `buckets` equal parts. An id's bucket is `id mod buckets`, or
    `id div ceil(id_range / buckets)` if that is a bucket and `id_range` is positive. The last
    `reserved` slots of a bucket hold no ids. Among the others, an id lies within `max_probe` slots
    from its hash on, circularly, and before any empty slot. A miss gives a slot that the hash
    picks among the reserved slots, or among all if there are none. Without `fallback` it gives -1.

    A shard of a table of `total_buckets` holds `buckets` of them, from `first_bucket` on. Ids get
    their buckets as in the whole table, and one that is not in the shard is taken modulo `buckets`.
  }];
  let parameters = (ins DefaultValuedParameter<"int64_t", "1">:$buckets,
                        DefaultValuedParameter<"int64_t", "128">:$max_probe,
                        DefaultValuedParameter<"int64_t", "0">:$id_range,
                        DefaultValuedParameter<"int64_t", "0">:$reserved,
                        DefaultValuedParameter<"bool", "true">:$fallback,
                        DefaultValuedParameter<"int64_t", "0">:$first_bucket,
                        DefaultValuedParameter<"int64_t", "0">:$total_buckets);
  let assemblyFormat = "(`<` struct(params)^ `>`)?";
  let genVerifyDecl = 1;
}

def Jagged_StatelessTable : Jagged_Table<"Stateless", "stateless"> {
  let summary = "`first_slot` plus the hash of a hashed table, modulo `size`";
  let parameters = (ins "int64_t":$size, DefaultValuedParameter<"int64_t", "0">:$first_slot);
  let assemblyFormat = "`<` struct(params) `>`";
  let genVerifyDecl = 1;
}

def Jagged_Words : 1DTensorOf<[I64]>;
def Jagged_Tables : TypedArrayAttrBase<
    AnyAttrOf<[Jagged_SortedTable, Jagged_IndexedTable, Jagged_HashedTable, Jagged_StatelessTable]>,
    "kinds of table">;

def Jagged_RemapOp : Jagged_PrimitiveOp<"remap", [
    AttrSizedOperandSegments, Jagged_SometimesSpeculatable, Jagged_KeepsLayout,
    Jagged_RowRules<["mapsItems"]>, Jagged_Fusable<["getFusionCost"]>]> {
  let summary = "Replaces raw ids by their slots in a table";
  let description = [{
    | Table | Slot |
    | --- | --- |
    | `sorted(%ids, %slots) miss %slot` | `slots[i]` if the id is `ids[i]`, or else the miss slot |
    | `indexed(%index)` | the same, in about one cache miss |
    | `hashed<...>(%ids)` | where `ids` holds the id |
    | `stateless<size = n>()` | its hash modulo `n` |

    Sorted ids `[-8, 15]`, slots `[2, 0]` and miss slot 4 turn `[[15, 16], [-8]]` into
    `[[0, 4], [2]]`. The mark of an unused entry always misses: it is 2^63-1 in a sorted table, and
    -1 in a hashed one. A damaged table gives wrong slots, but no access out of bounds.

    With `keys`, the rows form consecutive groups of the sizes `rows`. Group `k` uses the table
    `keys[k]`, or keeps its ids if that is -1.

    A jagged result has the very layout of the input. Its values outside the window are zeros.

    - (C1) The ids are integers of 2 to 64 bits. Unsigned ones are extended with zeros.
    - (C2) A sorted table has as many slots as ids.
    - (C3) Each table has the operands of its kind, and there is one table unless there are keys.
    - (C4) Keys name tables, have a row count each, and need rows of single ids.
    - (C5) A hashed table's buckets are equal, and larger than their reserved part.

    ```mlir
    %y = jagged.remap %x sorted(%ids, %slots) miss %miss
        : (!jagged.tensor<?x[?]xi64>, tensor<?xi64>, tensor<?xi64>, i64)
        -> !jagged.tensor<?x[?]xi64>
    %z = jagged.remap %x indexed(%index), hashed<buckets = 4>(%ids) keys [1, -1, 0] rows [%n, %n, %n]
        : (!jagged.tensor<?x[?]xi64>, tensor<?xi64>, tensor<?xi64>, index, index, index)
        -> !jagged.tensor<?x[?]xi64>
    ```
  }];
  let arguments = (ins Jagged_DenseOrJagged:$input,
                       Variadic<AnyTypeOf<[Jagged_Words, I64]>>:$table_operands,
                       Variadic<Index>:$key_rows, Jagged_Tables:$tables,
                       DefaultValuedAttr<DenseI64ArrayAttr, "{}">:$keys);
  let results = (outs Jagged_DenseOrJagged:$result);
  let assemblyFormat = [{
    $input `` custom<Tables>($tables, $table_operands) (`keys` $keys^)?
    (`rows` ` ` `[` $key_rows^ `]`)? attr-dict `:` functional-type(operands, results)
  }];
  let extraClassDeclaration = [{
    /// How many of `table_operands` belong to a table of this kind.
    static size_t countOperands(Attribute table);
  }];
}

def Jagged_IndexTableOp : Jagged_InferredOp<"index_table"> {
  let summary = "Derives from a sorted table the index that `remap` reads fastest";
  let description = [{
    The index holds the whole table, in 40 bytes an entry. Its format is private. The seed
    changes no lookup's result; a secret one keeps chosen ids from making lookups slow.

    `from` gives the index and the ids of an earlier table with the same miss slot, in which each
    id that is still there had the same slot. If few ids differ, a CPU then patches a copy of that
    index, which keeps its seed.

    - (C1) There are as many slots as ids.
    - (C2) `from` has two operands.

    ```mlir
    %index = jagged.index_table %ids, %slots miss %miss seed %seed
        : (tensor<?xi64>, tensor<?xi64>, i64, i64) -> tensor<?xi64>
    ```
  }];
  let arguments = (ins Jagged_Words:$sorted_ids, Jagged_Words:$slots, I64:$miss_slot, I64:$seed,
                       Variadic<Jagged_Words>:$earlier);
  let results = (outs Jagged_Words:$result);
  let assemblyFormat = [{
    $sorted_ids `,` $slots `miss` $miss_slot `seed` $seed (`from` $earlier^)? attr-dict
    `:` functional-type(operands, results)
  }];
}

def Jagged_AppendIdsOp : Jagged_InferredOp<"append_ids"> {
  let summary = "Lists earlier ids, and then those of a batch in row-major order";
  let description = [{
    `[7]` and `[[1, 2], [], [3]]` with the limit 2 give `[7, 1, 2]`. It collects the history that
    `update_sorted` takes.

    - (C1) The input is as `remap` takes it, and has at least one axis.

    ```mlir
    %all = jagged.append_ids %earlier, %x limit %n
        : (tensor<?xi64>, !jagged.tensor<?x[?]xi32>, index) -> tensor<?xi64>
    ```
  }];
  let arguments = (ins Jagged_Words:$earlier, Jagged_DenseOrJagged:$input, Index:$limit);
  let results = (outs Jagged_Words:$result);
  let assemblyFormat =
      "$earlier `,` $input `limit` $limit attr-dict `:` functional-type(operands, results)";
}

// An update gives the new table, the slots that changed hands, and three counts: the ids that the
// table held before, the other ids, and the empty slots that were filled.
class Jagged_UpdateOp<string mnemonic> : Jagged_Op<mnemonic, [InferTypeOpAdaptor, Jagged_Sizes]> {
  let hasVerifier = 1;
}

def Jagged_UpdateSortedOp : Jagged_UpdateOp<"update_sorted"> {
  let summary = "Admits the best ids of a history to a sorted table, in place of the worst";
  let description = [{
    It is the update of TorchRec's `MCHManagedCollisionModule`. `history` has a row for each step,
    the last being `step`. The table is its ids, slots, counts and steps of last use. Its last entry
    holds no id, and is never replaced. Ids that pass the filter raise their entry's count, or are
    candidates. Entries and candidates are ranked by the policy's score, and as many stay as there
    are entries. `evicted` lists the slots that got a new id, from the best loser to the worst.

    | Policy | Score, where the age is `step - last use + 1` |
    | --- | --- |
    | `lfu` | `count` |
    | `lru` | `-(age ^ decay)`, in f32 |
    | `distance_lfu` | `count / age ^ decay`, in f32 |

    | Filter | Keeps an id that came `c` times if |
    | --- | --- |
    | `above_mean` | `c` is more than the mean count |
    | `above_share` | `c` is more than `filter_parameter` times the mean count |
    | `chance` | `1 - (1 - filter_parameter) ^ c > random[rank of the id]` |

    - (C1) The four lists of the table have one size, which is not 0.
    - (C2) `history` has rows of single `i64` ids.
    - (C3) `decay` lies from 0 to 64.
    - (C4) `random` is given for the filter `chance` alone, with a number for each id.

    ```mlir
    %r:8 = jagged.update_sorted %history step %t table(%ids, %slots, %counts, %last_use) lru
        : (!jagged.tensor<?x[?]xi64>, index, tensor<?xi64>, tensor<?xi64>, tensor<?xi64>,
           tensor<?xi64>)
    ```
  }];
  let arguments = (ins Jagged_TensorType:$history, Index:$step, Jagged_Words:$sorted_ids,
                       Jagged_Words:$slots, Jagged_Words:$counts, Jagged_Words:$last_use,
                       Optional<1DTensorOf<[F32]>>:$random, Jagged_Ranking:$policy,
                       DefaultValuedAttr<F64Attr, "1.0">:$decay,
                       DefaultValuedAttr<Jagged_Filter, "Filter::None">:$filter,
                       DefaultValuedAttr<F64Attr, "0.0">:$filter_parameter);
  let results = (outs Jagged_Words:$new_ids, Jagged_Words:$new_slots, Jagged_Words:$new_counts,
                      Jagged_Words:$new_last_use, Jagged_Words:$evicted, Index:$hits,
                      Index:$misses, Index:$filled);
  let assemblyFormat = [{
    $history `step` $step `table` `(` $sorted_ids `,` $slots `,` $counts `,` $last_use `)` $policy
    (`filter` $filter^)? (`random` $random^)? attr-dict `:` `(` type(operands) `)`
  }];
}

def Jagged_UpdateHashedOp : Jagged_UpdateOp<"update_hashed"> {
  let summary = "Inserts ids into a hashed table as if one after another, and gives their slots";
  let description = [{
    It is the insertion of FBGEMM's `zero_collision_hash`, in input order on every target. A new id
    takes the first empty slot of its window. With an eviction policy, each id that comes raises the
    `expiry` of its slot to `now + ttl`, and a slot is stale once that is less than `now`. Under
    `ttl` a new id takes a stale slot that comes before any empty one. Under `lru` it takes the
    stalest if there is no empty one. `evicted` lists those slots in ascending order.

    With `random`, a new id is inserted only if 100 times its number is less than `opt_in`, and
    otherwise gets a reserved slot.

    Bufferization updates `ids` and `expiry` in place unless their old contents are still needed.

    - (C1) The input is as `remap` takes it, and has at least one axis.
    - (C2) With an eviction policy, `expiry` has the size of `ids`.
    - (C3) `random` has a number for each id, and needs reserved slots.
    - (C4) The buckets are equal, and larger than their reserved part.

    ```mlir
    %r:7 = jagged.update_hashed %x in #jagged.hashed<max_probe = 8>(%ids, %expiry) now %t ttl %d
        evict lru : (tensor<?xi64>, tensor<?xi64>, tensor<?xi32>, index, index)
    ```
  }];
  let arguments = (ins Jagged_DenseOrJagged:$input, Jagged_Words:$ids, 1DTensorOf<[I32]>:$expiry,
                       Index:$now, Index:$ttl, Optional<1DTensorOf<[F32]>>:$random,
                       Jagged_HashedTable:$table,
                       DefaultValuedAttr<Jagged_Eviction, "Eviction::None">:$eviction,
                       DefaultValuedAttr<I64Attr, "100">:$opt_in);
  let results = (outs Jagged_DenseOrJagged:$slots, Jagged_Words:$new_ids,
                      1DTensorOf<[I32]>:$new_expiry, Jagged_Words:$evicted, Index:$hits,
                      Index:$misses, Index:$filled);
  let assemblyFormat = [{
    $input `in` qualified($table) `(` $ids `,` $expiry `)` `now` $now `ttl` $ttl (`evict` $eviction^)?
    (`random` $random^)? attr-dict `:` `(` type(operands) `)`
  }];
}
