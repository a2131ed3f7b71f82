// RUN: jagged-opt %s --canonicalize --convert-jagged-to-linalg --remarks-filter=jagged \
// RUN:   --verify-diagnostics -o %t

!dense = tensor<?x2xf32>
func.func @forms(%a: !jagged.tensor<?x[1]xf32>, %b: !jagged.tensor<?x[2]xf32>,
                 %c: !jagged.tensor<?x[1 to 2]xf32>) -> (!dense, !dense, !dense) {
  // expected-remark @below {{to_dense takes the length-1 form: every row has one item}}
  %x = jagged.to_dense %a : (!jagged.tensor<?x[1]xf32>) -> !dense
  // expected-remark @below {{to_dense takes the uniform form: all rows have one length}}
  %y = jagged.to_dense %b : (!jagged.tensor<?x[2]xf32>) -> !dense
  // expected-remark @below {{to_dense takes the padded form}}
  %z = jagged.to_dense %c : (!jagged.tensor<?x[1 to 2]xf32>) -> !dense
  return %x, %y, %z : !dense, !dense, !dense
}
