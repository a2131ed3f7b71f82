// RUN: jagged-opt %s --jagged-optimize=form=rows | FileCheck %s
// RUN: jagged-opt %s --jagged-to-llvm=cpu=x86-64-v3 | FileCheck %s --check-prefix=CPU
// RUN: jagged-opt %s --jagged-to-nvvm="chip=sm_80 format=isa" | FileCheck %s --check-prefix=GPU

!rows = !jagged.tensor<?x[?]xf32>
!vectors = !jagged.tensor<?x[?]x64xf32>
!single = !jagged.tensor<?x[1]xf32>

// The exponential is in `f32`, in the lanes of vectors or of a warp.
// CPU-DAG: llvm.intr.fma({{.+}}) : (vector<16xf32>,
// CPU-DAG: llvm.intr.masked.load {{.+}} -> vector<16xf32>
// GPU-DAG: shfl.sync.bfly
// GPU-DAG: fma.rn.f32
// CHECK-LABEL: @softmax
// CHECK-NEXT: jagged.row_map %{{.+}} axis 1
// CHECK: jagged.across max
// CHECK: math.exp
// CHECK: jagged.across sum
// CHECK-NOT: jagged.{{map|reduce}}
func.func @softmax(%x: !rows) -> !rows {
  %y = jagged.softmax %x : (!rows) -> !rows
  return %y : !rows
}

// CHECK-LABEL: @layer_norm
// CHECK-NOT: jagged.reduce
// CHECK: jagged.row_map %{{.+}} axis 2
// CHECK-COUNT-2: jagged.across mean
// CHECK-NOT: jagged.{{map|reduce}}
func.func @layer_norm(%x: !vectors, %epsilon: f32) -> !vectors {
  %y = jagged.normalize centered %x epsilon %epsilon : (!vectors, f32) -> !vectors
  return %y : !vectors
}

// The rows of the two may differ, so their reduction cannot join.
// CHECK-LABEL: @other_rows
// CHECK: jagged.reduce mean
// CHECK: jagged.map
func.func @other_rows(%x: !rows, %other: !rows) -> !rows {
  %means = jagged.reduce mean %other : (!rows) -> tensor<?xf32>
  %y = jagged.map %x, %means : (!rows, tensor<?xf32>) -> !rows {
  ^bb0(%item: f32, %mean: f32):
    %distance = arith.subf %item, %mean : f32
    jagged.yield %distance : f32
  }
  return %y : !rows
}

// CHECK-LABEL: @single_items
// CHECK-NEXT: return %arg0
func.func @single_items(%x: !single) -> !single {
  %sorted = jagged.sort %x : (!single) -> !single
  %sums = jagged.cumsum %sorted : (!single) -> !single
  return %sums : !single
}

// A CPU sorts by a network of minima and maxima.
// CPU-DAG: llvm.shufflevector {{.+}} : vector<32xi32>
// CHECK-LABEL: @sort
func.func @sort(%x: !rows) -> !rows {
  %y = jagged.sort %x : (!rows) -> !rows
  return %y : !rows
}

// CHECK-LABEL: @axis_of_one
// CHECK-NOT: jagged.row_map
// CHECK: return
func.func @axis_of_one(%x: tensor<f32>) -> tensor<1xf32> {
  %list = jagged.getitem %x[new] : (tensor<f32>) -> tensor<1xf32>
  %y = jagged.softmax %list axis 0 : (tensor<1xf32>) -> tensor<1xf32>
  return %y : tensor<1xf32>
}
