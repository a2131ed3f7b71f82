// RUN: jagged-opt %s --jagged-to-nvvm=format=isa | %{python} %S/Inputs/extract_ptx.py > %t
// RUN: FileCheck %s < %t
// RUN: not grep -E '(div|rem)\.[us]' %t
// RUN: not grep -E '(ld|st)\.global(\.nc)?\.b32' %t

// All data here has 64 bits, and none of it moves in halves. The host divides, and kernels multiply.
// CHECK-DAG: mul.hi.u64
// CHECK-DAG: ld.global{{(\.nc)?}}.{{v4.b32|v2.b64}}

!ids = !jagged.tensor<?x[?]xi64>

func.func @to_dense(%x: !ids, %width: index) -> tensor<?x?xi64> {
  %d = jagged.to_dense %x sizes [1 = %width] : (!ids, index) -> tensor<?x?xi64>
  return %d : tensor<?x?xi64>
}

func.func @pad(%a: tensor<?x?x?xi64>, %n: index) -> tensor<?x?x?xi64> {
  %p = jagged.pad %a low [0, %n, %n] high [0, %n, %n]
      : (tensor<?x?x?xi64>, index, index, index, index) -> tensor<?x?x?xi64>
  return %p : tensor<?x?x?xi64>
}

func.func @grid(%a: tensor<?x?xi64>, %i: tensor<?x1xi64>, %j: tensor<?xi64>) -> tensor<?x?xi64> {
  %g = jagged.getitem %a[%i, %j]
      : (tensor<?x?xi64>, tensor<?x1xi64>, tensor<?xi64>) -> tensor<?x?xi64>
  return %g : tensor<?x?xi64>
}

func.func @hashed(%ids: tensor<?x?xi64>, %table: tensor<?xi64>) -> tensor<?x?xi64> {
  %slots = jagged.remap %ids hashed<buckets = 3, reserved = 5>(%table)
      : (tensor<?x?xi64>, tensor<?xi64>) -> tensor<?x?xi64>
  return %slots : tensor<?x?xi64>
}

// A quotient by 19 is divided again, by the number of pieces of a row.
func.func @sums(%x: !jagged.tensor<?x[?]x19xi64>) -> tensor<?x19xi64> {
  %sums = jagged.reduce sum %x : (!jagged.tensor<?x[?]x19xi64>) -> tensor<?x19xi64>
  return %sums : tensor<?x19xi64>
}
