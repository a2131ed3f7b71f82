// LLVM's vectorizer would find the row that is wrapped around only for the first lane.
// RUN: jagged-run %s 'values=[23,19,5,6]' '[2,5,5,8]' '[2,2,2,2,2,2,2,2,2]' 12 --fuse=false | %{expect} CHECK
// CHECK{LITERAL}: !jagged.tensor<4x[?]x[?]xi32, i32> = [[[], [], []], [], [[], [], []], [[], [], []]]
func.func @main(%arg0: !jagged.tensor<?x[?]x[?]xi32, i32>, %arg1: index) -> !jagged.tensor<?x[?]x[?]xi32, i32> {
  %0 = jagged.pad %arg0 low [0, 0, 0] high [1, 0, 0] mode wrap capacity %arg1 : (!jagged.tensor<?x[?]x[?]xi32, i32>, index) -> !jagged.tensor<?x[?]x[?]xi32, i32>
  return %0 : !jagged.tensor<?x[?]x[?]xi32, i32>
}
