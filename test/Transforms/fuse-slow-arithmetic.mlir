// RUN: jagged-opt %s --jagged-fuse=form=rows --remarks-filter=jagged --verify-diagnostics -o /dev/null
// RUN: jagged-run %s --function narrow '[[5,0,0],[],[0]]' | FileCheck %s

!rows = !jagged.tensor<?x[?]xf32>
!wide = !jagged.tensor<?x[?]x32xf32>

// CHECK: [2.0, 0.0, 1.0]
func.func @narrow(%x: !rows) -> tensor<?xf32> {
  // expected-remark @below {{getitem is stored: a CPU is faster to copy short rows first}}
  %last = jagged.getitem %x[:, -2:] : (!rows) -> !rows
  // expected-remark @below {{map is stored: a CPU is faster to compute all items in one loop}}
  %powers = jagged.map %last : (!rows) -> !rows {
  ^bb0(%item: f32):
    %power = math.exp %item : f32
    jagged.yield %power : f32
  }
  %sums = jagged.reduce sum %powers : (!rows) -> tensor<?xf32>
  return %sums : tensor<?xf32>
}

func.func @wide(%x: !wide) -> tensor<?x32xf32> {
  // expected-remark @below {{map is fused into reduce}}
  %powers = jagged.map %x : (!wide) -> !wide {
  ^bb0(%item: f32):
    %power = math.exp %item : f32
    jagged.yield %power : f32
  }
  %sums = jagged.reduce sum %powers : (!wide) -> tensor<?x32xf32>
  return %sums : tensor<?x32xf32>
}
