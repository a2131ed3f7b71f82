// LLVM's vectorizer would do the division only if the first lane asks for it.

// RUN: %{run-everywhere} '[0,1,2,3,0,1,2,3,0,1,2,3,0,1,2,3,0,1,2,3,0,1,2,3,0,1,2,3,0,1,2,3,0]' 17 5 | %{expect} CHECK
// CHECK: tensor<33xi64> = [0, 2, 2, 2, 0, 2, 2, 2, 0, 2, 2, 2, 0, 2, 2, 2, 0, 2, 2, 2, 0, 2, 2, 2, 0, 2, 2, 2, 0, 2, 2, 2, 0]
func.func @main(%list: tensor<?xi64>, %dividend: i64, %divisor: i64) -> tensor<?xi64> {
  %c0 = arith.constant 0 : index
  %zero = arith.constant 0 : i64
  %size = tensor.dim %list, %c0 : tensor<?xi64>
  %result = tensor.generate %size {
  ^bb0(%place: index):
    %own = tensor.extract %list[%place] : tensor<?xi64>
    %reads = arith.cmpi ne, %own, %zero : i64
    %entry = scf.if %reads -> i64 {
      %rest = arith.remui %dividend, %divisor : i64
      %other = arith.index_cast %rest : i64 to index
      %read = tensor.extract %list[%other] : tensor<?xi64>
      scf.yield %read : i64
    } else {
      scf.yield %zero : i64
    }
    tensor.yield %entry : i64
  } : tensor<?xi64>
  return %result : tensor<?xi64>
}
