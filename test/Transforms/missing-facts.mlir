// RUN: jagged-opt %s --jagged-refine-facts --remarks-filter-missed=jagged --verify-diagnostics -o %t

!deep = !jagged.tensor<?x[2]x[0 to 9]xf32>
func.func @main(%x: !deep, %y: !jagged.tensor<?x[2]xf32>) -> (tensor<?x?x?xf32>, tensor<?xf32>) {
  // expected-remark @below {{to_dense has no uniform form: nothing says that the rows of axis 2 have one length}}
  %dense = jagged.to_dense %x : (!deep) -> tensor<?x?x?xf32>
  %sums = jagged.reduce sum %y : (!jagged.tensor<?x[2]xf32>) -> tensor<?xf32>
  return %dense, %sums : tensor<?x?x?xf32>, tensor<?xf32>
}
