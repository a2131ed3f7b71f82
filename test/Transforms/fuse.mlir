// The remarks give each decision, and no op has a mark that is not checked.

// RUN: jagged-opt %s --jagged-fuse --remarks-filter=jagged --verify-diagnostics \
// RUN:   | FileCheck %s --implicit-check-not='jagged.{{fused|siblings}}'

!list = tensor<?xi64>
!grid = tensor<?x?xi64>
!rows = !jagged.tensor<?x[?]xi64>

//   CHECK-LABEL: func @chain(
// CHECK-COUNT-4:   jagged.fused
func.func @chain(%x: !rows, %a: !list) -> !list {
  // expected-remark @below {{getitem is fused into pad, so it need not be stored}}
  %recent = jagged.getitem %x[%a, -50:] : (!rows, !list) -> !rows
  // expected-remark @below {{pad is fused into concat}}
  %marked = jagged.pad %recent low [0, 1] high [0, 0] : (!rows) -> !rows
  // expected-remark @below {{concat is fused into embed}}
  %joined = jagged.concat %marked, %x axis 1 : (!rows, !rows) -> !rows
  // expected-remark @below {{embed is fused into reduce}}
  %items = jagged.embed %joined in %a : (!rows, !list) -> !rows
  %sums = jagged.reduce sum %items : (!rows) -> !list
  return %sums : !list
}

// CHECK-LABEL: func @needed_in_memory(
func.func @needed_in_memory(%x: !rows, %a: !list, %n: index, %which: i1) -> (!rows, !list, !list) {
  // expected-remark @below {{pad is stored: embed needs all of it in memory}}
  %weights = jagged.pad %a low [1] high [0] : (!list) -> !list
  // expected-remark @below {{embed is stored: it is a result}}
  %y = jagged.embed %x in %weights : (!rows, !list) -> !rows
  %capped = jagged.getitem %y[%a] capacity %n : (!rows, !list, index) -> !rows
  %sums = jagged.reduce sum %capped : (!rows) -> !list
  // expected-remark @below {{getitem is stored}}
  %outside = jagged.getitem %x[%a] : (!rows, !list) -> !rows
  %maybe = scf.if %which -> !list {
    %inside = jagged.reduce sum %outside : (!rows) -> !list
    scf.yield %inside : !list
  } else {
    scf.yield %a : !list
  }
  return %y, %sums, %maybe : !rows, !list, !list
}

// CHECK-LABEL: func @measured(
//  CHECK-SAME:     %[[A:.+]]: tensor
//       CHECK:   %[[SIZE:.+]] = tensor.dim %[[A]]
//       CHECK:   jagged.fused
//       CHECK:   return %{{.+}}, %[[SIZE]]
func.func @measured(%a: !list) -> (!list, index) {
  %zero = arith.constant 0 : index
  // expected-remark @below {{map is fused into pad}}
  %squares = jagged.map %a : (!list) -> !list {
  ^bb0(%cell: i64):
    %square = arith.muli %cell, %cell : i64
    jagged.yield %square : i64
  }
  %size = tensor.dim %squares, %zero : !list
  // expected-remark @below {{pad is stored: it is a result}}
  %padded = jagged.pad %squares low [1] high [0] : (!list) -> !list
  return %padded, %size : !list, index
}

// CHECK-LABEL: func @several_users(
//  CHECK-NEXT:   jagged.getitem {{.+}} {jagged.fused}
//       CHECK:   jagged.row_count
//  CHECK-NEXT:   jagged.reduce
func.func @several_users(%x: !rows, %a: !list) -> (!list, !list, index, !list) {
  // expected-remark @below {{getitem is fused into}}
  %cheap = jagged.getitem %x[%a] : (!rows, !list) -> !rows
  // expected-remark @below {{embed is stored: it is too expensive to be computed more than once}}
  %costly = jagged.embed %cheap in %a : (!rows, !list) -> !rows
  %max = jagged.reduce max %costly : (!rows) -> !list
  %min = jagged.reduce min %costly : (!rows) -> !list
  %count = jagged.row_count %cheap : (!rows) -> index
  %sums = jagged.reduce sum %cheap : (!rows) -> !list
  return %max, %min, %count, %sums : !list, !list, index, !list
}

// A user of the lengths computes no value.
// CHECK-LABEL: func @one_reader(
//       CHECK:   jagged.embed {{.+}} {jagged.fused}
func.func @one_reader(%x: !rows, %a: !list) -> (!list, !list) {
  // expected-remark @below {{embed is fused into}}
  %costly = jagged.embed %x in %a : (!rows, !list) -> !rows
  %lengths = jagged.lengths %costly : (!rows) -> !list
  %sums = jagged.reduce sum %costly : (!rows) -> !list
  return %lengths, %sums : !list, !list
}

// An entry for each row is read once for each item.
// CHECK-LABEL: func @broadcast(
//  CHECK-NEXT:   jagged.getitem {{.+}} {jagged.fused}
func.func @broadcast(%x: !rows, %a: !list) -> !rows {
  // expected-remark @below {{getitem is fused into map}}
  %cheap = jagged.getitem %a[%a] : (!list, !list) -> !list
  // expected-remark @below {{map is stored: it is too expensive to be computed more than once}}
  %costly = jagged.map %a : (!list) -> !list {
  ^bb0(%p: i64):
    %q = math.ctpop %p : i64
    jagged.yield %q : i64
  }
  // expected-remark @below {{map is stored: it is a result}}
  %y = jagged.map %x, %cheap, %costly : (!rows, !list, !list) -> !rows {
  ^bb0(%item: i64, %p: i64, %q: i64):
    %r = arith.addi %p, %q : i64
    jagged.yield %r : i64
  }
  return %y : !rows
}

// CHECK-LABEL: func @selections(
//       CHECK:   jagged.getitem {{.+}}[2:] {jagged.fused}
//       CHECK:   jagged.getitem {{.+}}[::2] {jagged.fused}
//       CHECK:   jagged.getitem {{.+}} {jagged.fused} : ({{.+}}, tensor<?xi1>)
!flags = !jagged.tensor<?x[?]xi1>
func.func @selections(%x: !rows, %marks: tensor<?xi1>, %flags: !flags)
    -> (!list, !list, !list, !list) {
  // expected-remark @below {{getitem is fused into reduce}}
  %view = jagged.getitem %x[2:] : (!rows) -> !rows
  %a = jagged.reduce sum %view : (!rows) -> !list
  // expected-remark @below {{getitem is fused into reduce}}
  %stepped = jagged.getitem %x[::2] : (!rows) -> !rows
  %b = jagged.reduce sum %stepped : (!rows) -> !list
  // expected-remark @below {{getitem is fused into reduce}}
  %some_rows = jagged.getitem %x[%marks] : (!rows, tensor<?xi1>) -> !rows
  %c = jagged.reduce sum %some_rows : (!rows) -> !list
  // expected-remark @below {{getitem is stored: one compaction is faster}}
  %some_items = jagged.getitem %x[%flags] : (!rows, !flags) -> !rows
  %d = jagged.reduce sum %some_items : (!rows) -> !list
  return %a, %b, %c, %d : !list, !list, !list, !list
}

//   CHECK-LABEL: func @too_large(
// CHECK-COUNT-2:   jagged.fused
func.func @too_large(%x: !rows) -> !list {
  // expected-remark @below {{concat is fused into concat}}
  %a = jagged.concat %x, %x, %x, %x, %x, %x axis 1
      : (!rows, !rows, !rows, !rows, !rows, !rows) -> !rows
  // expected-remark @below {{concat is fused into pad}}
  %b = jagged.concat %a, %x, %x, %x, %x, %x axis 1
      : (!rows, !rows, !rows, !rows, !rows, !rows) -> !rows
  // expected-remark @below {{pad is stored: the kernel would grow too large}}
  %c = jagged.pad %b low [0, 1] high [0, 0] : (!rows) -> !rows
  %sums = jagged.reduce sum %c : (!rows) -> !list
  return %sums : !list
}

// CHECK-LABEL: func @siblings(
//  CHECK-NEXT:   jagged.to_dense {{.+}} {jagged.siblings = [[GROUP:[0-9]+]] : i64}
//       CHECK:   jagged.mask {{.+}} {jagged.siblings = [[GROUP]] : i64}
func.func @siblings(%x: !rows, %n: index, %m: index)
    -> (!grid, tensor<?x?xi1>, i64, !grid) {
  // expected-remark @below {{to_dense is stored}}
  %ids = jagged.to_dense %x sizes [1 = %n] : (!rows, index) -> !grid
  // expected-remark @below {{to_dense is stored}}
  %other_width = jagged.to_dense %x sizes [1 = %m] : (!rows, index) -> !grid
  // expected-remark @below {{mask is stored}}
  %mask = jagged.mask %x width %n : (!rows, index) -> tensor<?x?xi1>
  %used = tensor.extract %ids[%m, %m] : !grid
  // expected-remark @below {{to_dense is stored}}
  %too_late = jagged.to_dense %x fill %used sizes [1 = %n] : (!rows, i64, index) -> !grid
  return %other_width, %mask, %used, %too_late : !grid, tensor<?x?xi1>, i64, !grid
}
