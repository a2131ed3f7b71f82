// After the conversion, only upstream's tools touch this program.

// RUN: jagged-opt %s --canonicalize --convert-jagged-to-linalg \
// RUN:   | mlir-opt --one-shot-bufferize=bufferize-function-boundaries --convert-linalg-to-loops \
// RUN:       --memref-expand --expand-strided-metadata --lower-affine --convert-scf-to-cf \
// RUN:       --convert-to-llvm --reconcile-unrealized-casts \
// RUN:   | mlir-runner --entry-point-result=void --shared-libs=%{runner-utils} \
// RUN:   | FileCheck %s --match-full-lines

!list = tensor<?xi64>
!grid = tensor<?x?xi64>
!layout = !jagged.layout<?x[?]>
!rows = !jagged.tensor<?x[?]xi64>
!uniform = !jagged.tensor<?x[uniform]xi64>

func.func private @printI64(i64)
func.func private @printComma()
func.func private @printNewline()

func.func private @print(%dense: !grid) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %rows = tensor.dim %dense, %c0 : !grid
  %width = tensor.dim %dense, %c1 : !grid
  scf.for %i = %c0 to %rows step %c1 {
    scf.for %j = %c0 to %width step %c1 {
      %cell = tensor.extract %dense[%i, %j] : !grid
      func.call @printI64(%cell) : (i64) -> ()
      func.call @printComma() : () -> ()
    }
    func.call @printNewline() : () -> ()
  }
  return
}

func.func @main() {
  %values = arith.constant dense<[15, 16, -8, 15]> : tensor<4xi64>
  %lengths = arith.constant dense<[2, 0, 2]> : tensor<3xi64>
  %index = arith.constant dense<[-1, 0]> : tensor<2xi64>
  %sorted = arith.constant dense<[-8, 15]> : tensor<2xi64>
  %slots = arith.constant dense<[2, 1]> : tensor<2xi64>
  %miss = arith.constant 4 : i64
  %layout = jagged.from_lengths %lengths : (tensor<3xi64>) -> !layout
  %x = jagged.pack %values by %layout : (tensor<4xi64>, !layout) -> !rows

  // CHECK:      0, 1, 4,
  // CHECK-NEXT: 0, 0, 0,
  // CHECK-NEXT: 0, 2, 1,
  %mapped = jagged.remap %x sorted(%sorted, %slots) miss %miss
      : (!rows, tensor<2xi64>, tensor<2xi64>, i64) -> !rows
  %dense = jagged.to_dense %mapped : (!rows) -> !grid
  %padded = jagged.pad %dense low [0, 1] high [0, 0] : (!grid) -> !grid
  call @print(%padded) : (!grid) -> ()

  // CHECK-NEXT: -8, 15,
  // CHECK-NEXT: 15, 16,
  %picked = jagged.getitem %x[%index] : (!rows, tensor<2xi64>) -> !rows
  %uniform = jagged.assume %picked : !rows to !uniform
  %reshaped = jagged.to_dense %uniform : (!uniform) -> !grid
  call @print(%reshaped) : (!grid) -> ()
  return
}
