// The dialect, its types and its enums.

#ifndef JAGGED_BASE
#define JAGGED_BASE

include "mlir/IR/AttrTypeBase.td"
include "mlir/IR/EnumAttr.td"
include "mlir/IR/OpBase.td"

def Jagged_Dialect : Dialect {
  let name = "jagged";
  let cppNamespace = "::mlir::jagged";
  let summary = "Tensors whose rows differ in length";
  let description = [{
    A jagged tensor is a dense tensor of values and a layout, which holds the offsets of each
    jagged axis. Facts about the row lengths are part of the type, and the layout is an SSA value.

    Axis 0 counts the rows, the jagged axes are numbered from 1, and the dense inner axes follow.
    A constraint that static types decide fails verification. Otherwise it is a fault at run time.
    A declared result type may say less than the inferred one, but never more.
  }];
  let dependentDialects = [
    "::mlir::arith::ArithDialect", "::mlir::cf::ControlFlowDialect", "::mlir::math::MathDialect",
    "::mlir::scf::SCFDialect", "::mlir::tensor::TensorDialect"
  ];
  let useDefaultAttributePrinterParser = 1;
  let useDefaultTypePrinterParser = 1;
  let hasCanonicalizer = 1;
  let hasConstantMaterializer = 1;
  let extraClassDeclaration = [{
    /// The unit attribute that lets a function argument have any strides.
    static constexpr ::llvm::StringLiteral kStridedAttrName = "jagged.strided";
    /// The unit attribute that lets a function overwrite an argument.
    static constexpr ::llvm::StringLiteral kDonatedAttrName = "jagged.donated";

  private:
    void registerAttributes();
    void registerTypes();
    void registerBytecode();
  }];
}

class Jagged_Type<string name, string typeMnemonic> : TypeDef<Jagged_Dialect, name> {
  let mnemonic = typeMnemonic;
  let hasCustomAssemblyFormat = 1;
  let genVerifyDecl = 1;
}

def Jagged_LayoutType : Jagged_Type<"Layout", "layout"> {
  let summary = "jagged layout";
  let description = [{
    The row structure of a jagged tensor: `!jagged.layout<?x[0 to 200], i32>` is the row count,
    a bracket for each jagged axis, and the offset type if that is not `i64`.

    | Bracket | Lengths |
    | --- | --- |
    | `[?]` | any |
    | `[2 to 9]`, `[1 to ?]` | within bounds |
    | `[20]` | all 20 |
    | `[uniform]`, `[uniform 1 to 9]` | all equal, and known only at run time |

    Offsets may be a window: `0 <= offsets[0] <= ... <= offsets[n] <=` the size of the next level.
    Only what the window reaches counts. A fixed or uniform axis promises more: `offsets[i]` is
    `i * length` and covers the next level exactly, so those offsets are not read.
  }];
  let parameters = (ins "int64_t":$rows, ArrayRefParameter<"RowLengths">:$levels,
                        "IntegerType":$offsetType);
  let builders = [
    TypeBuilderWithInferredContext<(ins "int64_t":$rows, "ArrayRef<RowLengths>":$levels,
                                        "IntegerType":$offsetType), [{
      return $_get(offsetType.getContext(), rows, levels, offsetType);
    }]>
  ];
  let extraClassDeclaration = [{
    /// The number of jagged axes. Level `k` describes axis `k + 1`.
    unsigned getDepth() const { return getLevels().size(); }
    /// Whether every jagged axis is fixed or uniform.
    bool isUniform() const;
    /// The rows of `level`, or the items if it is the depth. It may be dynamic.
    int64_t getStaticCount(unsigned level) const;
    /// The length of the longest row of `level`. It may be dynamic.
    int64_t getStaticMaxLength(unsigned level) const;
    RankedTensorType getOffsetsType(unsigned level) const;
  }];
}

def Jagged_TensorType : Jagged_Type<"JaggedTensor", "tensor"> {
  let summary = "jagged tensor";
  let description = [{
    A layout, then dense inner axes and an element type: `!jagged.tensor<?x[0 to 200]x64xf32, i32>`.
    At a function boundary it lowers to its values, then its offsets, outermost first.
  }];
  let parameters = (ins "LayoutType":$layout, ArrayRefParameter<"int64_t">:$innerShape,
                        "Type":$elementType);
  let builders = [
    TypeBuilderWithInferredContext<(ins "LayoutType":$layout, "ArrayRef<int64_t>":$innerShape,
                                        "Type":$elementType), [{
      return $_get(layout.getContext(), layout, innerShape, elementType);
    }]>
  ];
  let extraClassDeclaration = [{
    unsigned getDepth() const { return getLayout().getDepth(); }
    unsigned getRank() const { return 1 + getDepth() + getInnerShape().size(); }
    RankedTensorType getValuesType() const;
    /// The smallest dense shape that holds every item.
    SmallVector<int64_t> getNaturalShape() const;
    JaggedTensorType withLayout(LayoutType layout) const;
  }];
}

def Jagged_KeyedType : TypeDef<Jagged_Dialect, "Keyed"> {
  let mnemonic = "keyed";
  let summary = "keyed tensor";
  let description = [{
    The rows of several named features, all those of one key before those of the next, as in
    TorchRec's `KeyedJaggedTensor`. Its parts, which it lowers to at a function boundary, are:

    | Part | Present |
    | --- | --- |
    | the rows | always |
    | the rows of each key, an `index` | once, or with `variable = true` for each key |
    | a jagged tensor with a weight for each item | with `weights = f32` |
    | the rows that each key has from each rank, a matrix | with `rank_strides = i64` |
    | the row that each key has for each sample, a matrix | with `inverse = i64` |
  }];
  let parameters = (ins "ArrayAttr":$keys, "JaggedTensorType":$rows,
                        OptionalParameter<"Type">:$weights,
                        DefaultValuedParameter<"bool", "false">:$variable,
                        OptionalParameter<"Type">:$rank_strides, OptionalParameter<"Type">:$inverse);
  let assemblyFormat = [{
    `<` $keys `,` qualified($rows) (`,` struct($weights, $variable, $rank_strides, $inverse)^)? `>`
  }];
  let genVerifyDecl = 1;
  let extraClassDeclaration = "SmallVector<Type> getPartTypes() const;";
}

def Jagged_Element : Type<CPred<"::mlir::jagged::isElementType($_self)">,
    "integer, index, float, complex or per-tensor quantized type of at most 16 bytes">;
def Jagged_Dense : RankedTensorOf<[Jagged_Element]>;
def Jagged_Integer : Type<
    CPred<"$_self.isIndex() || ($_self.isInteger() && $_self.getIntOrFloatBitWidth() > 1 && "
          "$_self.getIntOrFloatBitWidth() <= 64)">, "index or integer of 2 to 64 bits">;
def Jagged_Integers : RankedTensorOf<[Jagged_Integer]>;
def Jagged_IntegerList : 1DTensorOf<[Jagged_Integer]>;
def Jagged_Rows : AnyTypeOf<[Jagged_TensorType, Jagged_LayoutType]>;
def Jagged_DenseOrJagged : AnyTypeOf<[Jagged_Dense, Jagged_TensorType]>;
def Jagged_IndexOperand : AnyTypeOf<[Index, Jagged_DenseOrJagged]>;
def Jagged_AttentionMask : 2DTensorOf<[I1, Jagged_Integer]>;
def Jagged_Paddable : AnyTypeOf<[Jagged_DenseOrJagged, RankedTensorOf<[
    Type<CPred<"::mlir::jagged::isQuantizedPerAxis($_self)">, "per-axis quantized">]>]>;

let cppNamespace = "::mlir::jagged" in {
def Jagged_Ranking : I32EnumAttr<"Ranking", "which ids stay in a sorted table", [
  I32EnumAttrCase<"Lfu", 0, "lfu">, I32EnumAttrCase<"Lru", 1, "lru">,
  I32EnumAttrCase<"DistanceLfu", 2, "distance_lfu">]>;
def Jagged_Filter : I32EnumAttr<"Filter", "which ids a sorted table considers", [
  I32EnumAttrCase<"None", 0, "none">, I32EnumAttrCase<"AboveMean", 1, "above_mean">,
  I32EnumAttrCase<"AboveShare", 2, "above_share">, I32EnumAttrCase<"Chance", 3, "chance">]>;
def Jagged_Eviction : I32EnumAttr<"Eviction", "which stale id leaves a hashed table", [
  I32EnumAttrCase<"None", 0, "none">, I32EnumAttrCase<"Ttl", 1, "ttl">,
  I32EnumAttrCase<"Lru", 2, "lru">]>;
def Jagged_PadSide : I32EnumAttr<"PadSide", "where a short row is filled", [
  I32EnumAttrCase<"Right", 0, "right">, I32EnumAttrCase<"Left", 1, "left">]>;
def Jagged_Keep : I32EnumAttr<"Keep", "which items of a long row stay", [
  I32EnumAttrCase<"First", 0, "first">, I32EnumAttrCase<"Last", 1, "last">]>;
def Jagged_PadMode : I32EnumAttr<"PadMode", "what lies outside the input", [
  I32EnumAttrCase<"Constant", 0, "constant">, I32EnumAttrCase<"Edge", 1, "edge">,
  I32EnumAttrCase<"Reflect", 2, "reflect">, I32EnumAttrCase<"Wrap", 3, "wrap">,
  I32EnumAttrCase<"Symmetric", 4, "symmetric">]>;
def Jagged_Reduction : I32EnumAttr<"Reduction", "how the items of a row combine", [
  I32EnumAttrCase<"Sum", 0, "sum">, I32EnumAttrCase<"Mean", 1, "mean">,
  I32EnumAttrCase<"Max", 2, "max">, I32EnumAttrCase<"Min", 3, "min">]>;
// It begins with the reductions, under their numbers.
def Jagged_Statistic : I32EnumAttr<"Statistic", "what is made of the items of a row", [
  I32EnumAttrCase<"Sum", 0, "sum">, I32EnumAttrCase<"Mean", 1, "mean">,
  I32EnumAttrCase<"Max", 2, "max">, I32EnumAttrCase<"Min", 3, "min">,
  I32EnumAttrCase<"Prod", 4, "prod">, I32EnumAttrCase<"Any", 5, "any">,
  I32EnumAttrCase<"All", 6, "all">, I32EnumAttrCase<"Argmax", 7, "argmax">,
  I32EnumAttrCase<"Argmin", 8, "argmin">, I32EnumAttrCase<"Logsumexp", 9, "logsumexp">,
  I32EnumAttrCase<"Var", 10, "var">, I32EnumAttrCase<"Average", 11, "average">]>;
def Jagged_Activation : I32EnumAttr<"Activation", "an activation function", [
  I32EnumAttrCase<"Relu", 0, "relu">, I32EnumAttrCase<"Sigmoid", 1, "sigmoid">,
  I32EnumAttrCase<"Silu", 2, "silu">, I32EnumAttrCase<"Gelu", 3, "gelu">]>;
def Jagged_Optimizer : I32EnumAttr<"Optimizer", "how a gradient changes weights", [
  I32EnumAttrCase<"Sgd", 0, "sgd">, I32EnumAttrCase<"Adagrad", 1, "adagrad">,
  I32EnumAttrCase<"RowwiseAdagrad", 2, "rowwise_adagrad">, I32EnumAttrCase<"Adam", 3, "adam">]>;
}

#endif // JAGGED_BASE
