// LLVM calls helpers for what a CPU lacks. They must be found in Python's process, too.

// DEFINE: %{run} = %{python-with-jagged} -c \
// DEFINE:   "import jagged._tools; exit(jagged._tools.jagged_run())"
// RUN: %{run} %s '[[1.5,2],[]]' '[0x10000000000000000]' 0x100000000 --cpu=x86-64 | %{expect} CHECK
// CHECK: tensor<2xf16> = [3.5, 0.0]
// CHECK: tensor<1xi128> = [4294967296]
func.func @main(%x: !jagged.tensor<?x[?]xf16>, %wide: tensor<?xi128>, %divisor: i128)
    -> (tensor<?xf16>, tensor<?xi128>) {
  %sums = jagged.reduce sum %x : (!jagged.tensor<?x[?]xf16>) -> tensor<?xf16>
  %parts = jagged.map %wide, %divisor : (tensor<?xi128>, i128) -> tensor<?xi128> {
  ^bb0(%a: i128, %b: i128):
    %part = arith.divsi %a, %b : i128
    jagged.yield %part : i128
  }
  return %sums, %parts : tensor<?xf16>, tensor<?xi128>
}
