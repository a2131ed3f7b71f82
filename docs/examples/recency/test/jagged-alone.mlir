// What IR lowers to, what it computes, and that bad input is refused.

// RUN: jagged-opt %s --jagged-optimize | FileCheck %s --check-prefix=IR
// IR: jagged.getitem {{.*}} {jagged.fused}

// RUN: jagged-run %s '[[1,2,3],[],[4]]' | FileCheck %s
// RUN: jagged-run %s '[[1,2,3],[],[4]]' --target=cuda-sim | FileCheck %s
// CHECK: tensor<3xi32> = [5, 0, 4]

// RUN: not jagged-run %s 'values=[1,2]' '[0,1,9]' 2>&1 | FileCheck %s --check-prefix=FAULT
// FAULT: ends at offset 9
!rows = !jagged.tensor<?x[?]xi32>
func.func @main(%x: !rows) -> tensor<?xi32> {
  %last = jagged.getitem %x[:, -2:] : (!rows) -> !rows
  %sums = jagged.reduce sum %last : (!rows) -> tensor<?xi32>
  return %sums : tensor<?xi32>
}
