// An op does not take more facts than its inferred types can bear.

!long = !jagged.tensor<?x[2 to ?]xi64>
!rows = !jagged.tensor<?x[?]xi64>

// RUN: %{run-everywhere} --function update '[[7,7]]' '[-1]' '[0]' 0 | %{expect} UPDATE
// UPDATE{LITERAL}: !jagged.tensor<1x[?]xi64> = [[0, 0]]
func.func @update(%x: !long, %ids: tensor<?xi64>, %expiry: tensor<?xi32>, %now: index) -> !rows {
  %y = jagged.getitem %x[::-1] : (!long) -> !rows
  %r:7 = jagged.update_hashed %y in #jagged.hashed<max_probe = 2>(%ids, %expiry) now %now ttl %now
      : (!rows, tensor<?xi64>, tensor<?xi32>, index, index)
  return %r#0 : !rows
}

// RUN: %{fault-everywhere} --function mismatch '[[1],[2]]' '[0,1,2,3]' | FileCheck %s
// CHECK: the dense tensor has 2 rows, but the layout has 3
func.func @mismatch(%d: tensor<2x1xi64>, %known: !jagged.layout<3x[?]>) -> !rows {
  %layout = jagged.cast %known : !jagged.layout<3x[?]> to !jagged.layout<?x[?]>
  %x = jagged.from_dense %d by %layout : (tensor<2x1xi64>, !jagged.layout<?x[?]>) -> !rows
  return %x : !rows
}
