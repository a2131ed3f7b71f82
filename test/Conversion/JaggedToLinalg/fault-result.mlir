// The checks get a loop of their own, and the first fault comes back through calls and loops.

// RUN: jagged-opt %s --convert-jagged-to-linalg=faults=result -o %t
// RUN: FileCheck %s --implicit-check-not=jagged < %t
// DEFINE: %{run} = jagged-run %t --pipeline=portable '[1,2,3]'

!rows = !jagged.tensor<?x[?]xi32>

// CHECK-LABEL: func @pad(
//  CHECK-SAME:     -> (tensor<?x2xi32>, tensor<3xi64>)
//       CHECK:   linalg.generic {{.+}} ["reduction", "reduction"]
//       CHECK:   linalg.generic {{.+}} ["parallel", "parallel"]
// RUN: %{run} --function=pad '[0,1,3]' | %{expect} GOOD
// GOOD{LITERAL}: tensor<2x2xi32> = [[1, 0], [2, 3]]
// GOOD-NEXT: tensor<3xi64> = [0, 0, 0]
// Rows 1 and 2 are bad.
// RUN: %{run} --function=pad '[0,1,9,3]' | %{expect} BAD
// BAD: tensor<3xi64> = [1, 1, 1]
func.func @pad(%x: !rows) -> tensor<?x2xi32> {
  %d = jagged.to_dense %x : (!rows) -> tensor<?x2xi32>
  return %d : tensor<?x2xi32>
}

// CHECK-LABEL: func @repeat(
//  CHECK-SAME:     -> tensor<3xi64>
// RUN: %{run} --function=repeat '[0,1,9,3]' 2 | %{expect} BAD
// RUN: %{run} --function=repeat '[0,1,9,3]' 0 | %{expect} NEVER
// NEVER: tensor<3xi64> = [0, 0, 0]
func.func @repeat(%x: !rows, %times: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.for %i = %c0 to %times step %c1 {
    %d = func.call @pad(%x) : (!rows) -> tensor<?x2xi32>
  }
  return
}
