// A bf16 has become an integer by the time that a masked step would repeat it in a vector.

// RUN: jagged-run %s '[[[2.0],[0.5,1.0]],[[4.0]]]' -3.0 --canonicalize=false --vector-bytes=64 \
// RUN:   | %{expect} CHECK
// CHECK{LITERAL}: = [[[-3.0], [0.5, 1.0]], [[-3.0]]]
!x = !jagged.tensor<?x[?]x[?]xbf16>
func.func @main(%x: !x, %fill: bf16) -> !x {
  %rows = jagged.layout %x : (!x) -> !jagged.layout<?x[?]x[?]>
  %dense = jagged.to_dense %x fill %fill pad_side left : (!x, bf16) -> tensor<?x?x?xbf16>
  %packed = jagged.from_dense %dense by %rows : (tensor<?x?x?xbf16>, !jagged.layout<?x[?]x[?]>) -> !x
  return %packed : !x
}
