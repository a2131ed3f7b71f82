// A window of no rows fits any length, but the rows outside it have their own.

!uniform = !jagged.tensor<?x[?]x[uniform]xi32>
!three = !jagged.tensor<?x[?]x[3]xi32>

// RUN: %{run-everywhere} 'values=[7,8]' '[1,1]' '[0,1,2]' | %{expect} CHECK
// CHECK{LITERAL}: tensor<1x1x3xi32> = [[[0, 0, 0]]]
func.func @main(%x: !uniform) -> tensor<?x1x3xi32> {
  %y = jagged.assume %x : !uniform to !three
  %d = jagged.to_dense %y : (!three) -> tensor<?x1x3xi32>
  return %d : tensor<?x1x3xi32>
}
