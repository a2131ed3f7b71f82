// RUN: jagged-opt %s --jagged-refine-facts --canonicalize | FileCheck %s

!grid = tensor<?x?xi8>
!rows = !jagged.tensor<?x[?]xi8>
!ones = !jagged.tensor<?x[1]xi8>
!filled = !jagged.tensor<?x[1 to ?]xi8>

// CHECK-LABEL: func @through_a_cast(
//  CHECK-SAME:     %[[A:[^:]+]]:
//  CHECK-NEXT:   %[[FIRST:.+]] = jagged.getitem %[[A]][:, :1] : {{.+}} -> !jagged.tensor<?x[1]xi8>
//  CHECK-NEXT:   %[[DECLARED:.+]] = jagged.cast %[[FIRST]]
//  CHECK-NEXT:   return %[[DECLARED]]
func.func @through_a_cast(%a: !filled) -> !rows {
  %x = jagged.cast %a : !filled to !rows
  %first = jagged.getitem %x[:, :1] : (!rows) -> !rows
  return %first : !rows
}

// CHECK-LABEL: func @through_a_branch(
//       CHECK:   tensor.expand_shape
//       CHECK:   jagged.to_dense
//   CHECK-NOT:   jagged.to_dense
func.func @through_a_branch(%a: !ones, %b: !ones, %any: !rows, %which: i1) -> (!grid, !grid) {
  %x = jagged.cast %a : !ones to !rows
  %y = jagged.cast %b : !ones to !rows
  %known, %unknown = scf.if %which -> (!rows, !rows) {
    scf.yield %x, %x : !rows, !rows
  } else {
    scf.yield %y, %any : !rows, !rows
  }
  %view = jagged.to_dense %known : (!rows) -> !grid
  %copy = jagged.to_dense %unknown : (!rows) -> !grid
  return %view, %copy : !grid, !grid
}

// CHECK-LABEL: func @through_a_loop_and_a_call(
//       CHECK:   tensor.expand_shape
//   CHECK-NOT:   jagged.to_dense
func.func @through_a_loop_and_a_call(%a: !ones, %start: index, %n: index) -> !grid {
  %x = jagged.cast %a : !ones to !rows
  %last = scf.for %i = %start to %n step %n iter_args(%y = %x) -> !rows {
    %z = func.call @reverse(%y) : (!rows) -> !rows
    scf.yield %z : !rows
  }
  %dense = jagged.to_dense %last : (!rows) -> !grid
  return %dense : !grid
}

// CHECK-LABEL: func private @reverse(
//       CHECK:   jagged.getitem {{.+}} -> tensor<?x1xi8>
func.func private @reverse(%x: !rows) -> !rows {
  %y = jagged.getitem %x[::-1] : (!rows) -> !rows
  return %y : !rows
}

// The same rows are a reshape of only the values that they cover.
// CHECK-LABEL: func @constant_layout(
//  CHECK-SAME:     %[[SPARE:[^:]+]]: tensor<5xi8>
//       CHECK:   tensor.expand_shape
//       CHECK:   jagged.pack %[[SPARE]]
//       CHECK:   jagged.assume %{{.+}} lengths
//       CHECK:   tensor.expand_shape
func.func @constant_layout(%spare: tensor<5xi8>, %exact: tensor<4xi8>) -> (!grid, !grid) {
  %offsets = arith.constant dense<[0, 2, 4]> : tensor<3xi64>
  %layout = jagged.from_offsets %offsets : (tensor<3xi64>) -> !jagged.layout<?x[?]>
  %x = jagged.pack %exact by %layout : (tensor<4xi8>, !jagged.layout<?x[?]>) -> !rows
  %view = jagged.to_dense %x : (!rows) -> !grid
  %y = jagged.pack %spare by %layout : (tensor<5xi8>, !jagged.layout<?x[?]>) -> !rows
  %copy = jagged.to_dense %y : (!rows) -> !grid
  return %view, %copy : !grid, !grid
}

// CHECK-LABEL: func @proved(
//   CHECK-NOT:   jagged.{{assume|compact}}
//       CHECK:   return
!short = !jagged.tensor<?x[0 to 3]xi8>
func.func @proved(%x: !rows) -> !short {
  %y = jagged.getitem %x[:, :3] : (!rows) -> !rows
  %z = jagged.compact %y : (!rows) -> !rows
  %short = jagged.assume %z : !rows to !short
  return %short : !short
}

// An argument's type is a claim that nothing has checked, and a view may leave values out.
//   CHECK-LABEL: func @not_proved(
// CHECK-COUNT-2:   jagged.assume
//         CHECK:   jagged.compact
func.func @not_proved(%x: !rows, %claimed: !short) -> (!short, !short, !rows) {
  %y = jagged.getitem %x[:, :4] : (!rows) -> !rows
  %one_too_long = jagged.assume %y : !rows to !short
  %checked = jagged.assume %claimed : !short to !short
  %view = jagged.getitem %y[1:] : (!rows) -> !rows
  %compact = jagged.compact %view : (!rows) -> !rows
  return %one_too_long, %checked, %compact : !short, !short, !rows
}

// The pass states such proofs itself, and may run again on its own output.
// CHECK-LABEL: func @proof_checks_nothing(
//       CHECK:   jagged.assume %
func.func @proof_checks_nothing(%x: !rows) -> !short {
  %stated = jagged.assume proved %x : !rows to !short
  %checked = jagged.assume %stated : !short to !short
  return %checked : !short
}
