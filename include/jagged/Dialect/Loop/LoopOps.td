// What the lowering hands to the schedules.

#ifndef JAGGED_LOOP_OPS
#define JAGGED_LOOP_OPS

include "jagged/Dialect/Jagged/IR/JaggedInterfaces.td"
include "mlir/Interfaces/DestinationStyleOpInterface.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

def Loop_Dialect : Dialect {
  let name = "jagged_loop";
  let cppNamespace = "::mlir::jagged";
  let summary = "The loops that a schedule writes in its own way";
  let description = [{
    These ops stand between `--convert-jagged-to-linalg=loop-ops=true` and a schedule, and may change
    in any release. They work on tensors and on buffers. Each is a composite of upstream's ops, so
    `--jagged-decompose` shows what it means, and a schedule that passes over one only runs slowly.
  }];
  let dependentDialects = [
    "arith::ArithDialect", "linalg::LinalgDialect", "math::MathDialect", "memref::MemRefDialect",
    "scf::SCFDialect", "tensor::TensorDialect", "LLVM::LLVMDialect"
  ];
}

def Loop_List : AnyTypeOf<[1DTensorOf<[AnyType]>, MemRefRankOf<[AnyType], [1]>]>;
def Loop_Tile : ConfinedType<MemRefRankOf<[AnyFloat], [2]>, [HasStaticShapePred], "tile",
                             "::mlir::MemRefType">;

// It writes its first `inits` operands, and reads any other tensor or buffer.
class Loop_BaseOp<string mnemonic, int inits, list<Trait> traits>
    : Op<Loop_Dialect, mnemonic, traits # [DestinationStyleOpInterface, RecursiveMemoryEffects,
                                           DeclareOpInterfaceMethods<MemoryEffectsOpInterface>]> {
  let extraClassDeclaration =
      "MutableOperandRange getDpsInitsMutable() { return {*this, 0, " # inits # "}; }";
  let extraClassDefinition = [{
    void $cppClass::getEffects(SmallVectorImpl<MemoryEffects::EffectInstance> &effects) {
      addBufferEffects(*this, effects);
    }
  }];
}

class Loop_Op<string mnemonic, int inits, string syntax = "operands">
    : Loop_BaseOp<mnemonic, inits, [DeclareOpInterfaceMethods<DecomposableOpInterface>]> {
  let assemblyFormat = syntax # " attr-dict `:` functional-type(operands, results)";
}

class Loop_RegionOp<string mnemonic, int inits> : Loop_Op<mnemonic, inits> {
  let assemblyFormat = "operands attr-dict `:` functional-type(operands, results) regions";
  let hasRegionVerifier = 1;
}

def Loop_TasksOp : Loop_RegionOp<"tasks", 0> {
  let summary = "Runs its body for each number below `count`, in any order and on any thread";
  let description = "An iteration is worth a CPU's task, or is one thread of a GPU.";
  let arguments = (ins Index:$count);
  let regions = (region SizedRegion<1>:$body);
}

def Loop_CellsOp : Loop_RegionOp<"cells", 0> {
  let summary = "Visits the cells of a row from `begin` to `end`, which do not depend on each other";
  let arguments = (ins Index:$begin, Index:$end);
  let regions = (region SizedRegion<1>:$body);
}

def Loop_LanesOp : Loop_RegionOp<"lanes", 0> {
  let summary = "Combines the `terms` of the positions below `count`, which do not depend on each other";
  let description = [{
    The `combiner` is associative, and the `identities` change nothing. With a `finish`, the terms
    are combined in order, and that takes each position, what comes before it, and that with its own
    terms. The stores of a position may also be made for those up to `room`, with any values. A
    buffer on the stack must allow a load at any position, up to a multiple of 16.
  }];
  let arguments = (ins Index:$count, Index:$room, Variadic<AnyType>:$identities);
  let results = (outs Variadic<AnyType>:$totals);
  let regions = (region SizedRegion<1>:$terms, SizedRegion<1>:$combiner, MaxSizedRegion<1>:$finish);
}

def Loop_RunsOp : Loop_RegionOp<"runs", 1> {
  let summary = "Writes a flat result as runs, each of which copies or fills adjacent cells";
  let description = [{
    The body is given each position in `counts`, and ends in the `run` for it. In row-major order the
    runs follow each other. Unless they are `packed`, they have one length and cover `dest`. With
    `gaps`, the cells before the first and after the last become zeros. `scattered` says that the
    runs come from all over their sources, in no order that a cache foresees.
  }];
  let arguments = (ins Loop_List:$dest, Variadic<Index>:$counts, UnitAttr:$packed, UnitAttr:$gaps,
                       UnitAttr:$scattered);
  let results = (outs Optional<AnyRankedTensor>:$result);
  let regions = (region SizedRegion<1>:$body);
}

def Loop_RunOp : Loop_BaseOp<"run", 0, [AttrSizedOperandSegments, Terminator, HasParent<"RunsOp">]> {
  let summary = "The `length` cells from `at` on: copies of parts of lines, within a fill";
  let description = [{
    Copy `n` takes `counts[n]` elements along the last axis of `sources[n]`, and puts them `befores[n]`
    cells into the run. `starts` has the position of the first element in each source in turn. With
    a `map` there is one copy, each element of which is computed from one of each source. Only a lone
    copy has a `fill`, and the sources lie outside the loop.
  }];
  let arguments = (ins Index:$at, Index:$length, Optional<AnyType>:$fill,
                       Variadic<AnyTypeOf<[AnyNon0RankedTensor, AnyNon0RankedMemRef]>>:$sources,
                       Variadic<Index>:$starts, Variadic<Index>:$befores, Variadic<Index>:$counts);
  let regions = (region MaxSizedRegion<1>:$map);
  let assemblyFormat = [{
    `[` $at `,` $length `]` (`fill` $fill^ `:` type($fill))? `from` $sources `[` $starts `]`
    `before` `[` $befores `]` `count` `[` $counts `]` attr-dict `:` type($sources) (`map` $map^)?
  }];
  let hasRegionVerifier = 1;
}

def Loop_PrefixSumOp : Loop_RegionOp<"prefix_sum", 1> {
  let summary = "Gives each element of `dest` what `finish` makes of the sum of the terms before it";
  let description = [{
    `term` takes a position and yields an index that is not negative. `finish` takes the position and
    the sum, which stops at 2^63-1. A schedule may ask for a term twice, and then reports its faults
    once.
  }];
  let arguments = (ins Loop_List:$dest);
  let results = (outs Optional<AnyRankedTensor>:$result);
  let regions = (region SizedRegion<1>:$term, SizedRegion<1>:$finish);
}

def Loop_PackBitsOp : Loop_Op<"pack_bits", 0> {
  let summary = "A bit for each of at most 64 integers, which is set unless that is 0";
  let arguments = (ins Loop_List:$entries);
  let results = (outs Index:$result);
}

def Loop_CompressOp : Loop_Op<"compress", 1> {
  let summary = "Copies the elements at the first `count` set `bits` to the start of `dest`";
  let description = "It may overwrite the later cells of `dest` with anything.";
  let arguments = (ins MemRefRankOf<[AnyType], [1]>:$dest, Loop_List:$source, Index:$bits,
                       Index:$count);
}

def Loop_ProductOp : Loop_RegionOp<"product", 1> {
  let summary = "Sets the first `rows` and `columns` of `dest` to a product of matrices, or adds that";
  let description = [{
    It has `depth` terms, and `lhs` may be `transposed`. A schedule takes whole blocks: all three must
    have room for 3 more rows of the result, and for its columns up to a multiple of 16. It may leave
    anything in those cells of `dest`. `meanwhile` only prefetches. A schedule may run it for each
    number below `errands`, spread over the time that the product takes. A `band` is the least and the
    greatest of a column less a row, for the cells of `dest` that matter. If `lhs` is transposed, it is
    instead that for the cells of `rhs` that are not zero.
  }];
  let arguments = (ins Loop_Tile:$dest, Loop_Tile:$lhs, Loop_Tile:$rhs, Index:$rows, Index:$columns,
                       Index:$depth, I1:$adds, Index:$errands, Variadic<Index>:$band,
                       UnitAttr:$transposed);
  let regions = (region SizedRegion<1>:$meanwhile);
  let extraClassDeclaration = [{
    static constexpr int64_t kSpare = 3;
    MutableOperandRange getDpsInitsMutable() { return {*this, 0, 1}; }
  }];
}

def Loop_ClearOp : Loop_Op<"clear", 1> {
  let summary = "Zeroes contiguous cells, which may be many more than were computed";
  let arguments = (ins Loop_List:$dest);
  let results = (outs Optional<AnyRankedTensor>:$result);
}

def Loop_MemoryOp : Op<Loop_Dialect, "memory", [
    Pure, DeclareOpInterfaceMethods<DecomposableOpInterface>]> {
  let summary = "The `size` elements at an address, which nothing writes or frees during the call";
  let arguments = (ins Index:$address, Index:$size);
  let results = (outs MemRefRankOf<[AnyType], [1]>:$result);
  let assemblyFormat = "operands attr-dict `:` type($result)";
}

def Loop_LoopYieldOp : Op<Loop_Dialect, "yield", [Pure, Terminator]> {
  let summary = "Ends a region of one of these ops";
  let arguments = (ins Variadic<AnyType>:$values);
  let assemblyFormat = "attr-dict ($values^ `:` type($values))?";
}

#endif // JAGGED_LOOP_OPS
