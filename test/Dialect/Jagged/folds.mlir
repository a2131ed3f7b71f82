// RUN: jagged-opt %s --canonicalize="test-convergence" | FileCheck %s

!list = tensor<?xi64>
!grid = tensor<?x?xi64>
!layout = !jagged.layout<?x[?]>
!rows = !jagged.tensor<?x[?]xi64>

// CHECK-LABEL: func @parts_of_a_pack(
//  CHECK-SAME:     %[[VALUES:[^:]+]]: tensor<?xi64>, %[[LAYOUT:[^:]+]]:
//  CHECK-NEXT:   return %[[VALUES]], %[[LAYOUT]] :
func.func @parts_of_a_pack(%values: !list, %layout: !layout) -> (!list, !layout) {
  %x = jagged.pack %values by %layout : (!list, !layout) -> !rows
  %v = jagged.values %x : (!rows) -> !list
  %l = jagged.layout %x : (!rows) -> !layout
  return %v, %l : !list, !layout
}

// CHECK-LABEL: func @parts_of_other_types(
//  CHECK-SAME:     %[[STATIC:[^:]+]]: tensor<6xi64>
//   CHECK-DAG:   %[[CAST:.+]] = tensor.cast %[[STATIC]] : tensor<6xi64> to tensor<?xi64>
//   CHECK-DAG:   %[[CHECKED:.+]] = jagged.values {{.+}} -> tensor<6xi64>
//       CHECK:   return %[[CAST]], %[[CHECKED]] :
func.func @parts_of_other_types(%static: tensor<6xi64>, %dynamic: !list, %layout: !layout,
                                %pairs: !jagged.layout<3x[2]>) -> (!list, tensor<6xi64>) {
  %x = jagged.pack %static by %layout : (tensor<6xi64>, !layout) -> !rows
  %a = jagged.values %x : (!rows) -> !list
  // A cast would take on trust that there are 6 values.
  %y = jagged.pack %dynamic by %pairs : (!list, !jagged.layout<3x[2]>) -> !jagged.tensor<3x[2]xi64>
  %b = jagged.values %y : (!jagged.tensor<3x[2]xi64>) -> tensor<6xi64>
  return %a, %b : !list, tensor<6xi64>
}

// CHECK-LABEL: func @pack_of_parts(
//  CHECK-SAME:     %[[X:[^:]+]]: {{[^ ]+}}, %[[OTHER:[^:]+]]:
//       CHECK:   %[[MISS:.+]] = jagged.pack %{{.+}} by %[[OTHER]]
//       CHECK:   return %[[X]], %[[MISS]] :
func.func @pack_of_parts(%x: !rows, %other: !layout) -> (!rows, !rows) {
  %v = jagged.values %x : (!rows) -> !list
  %l = jagged.layout %x : (!rows) -> !layout
  %same = jagged.pack %v by %l : (!list, !layout) -> !rows
  %miss = jagged.pack %v by %other : (!list, !layout) -> !rows
  return %same, %miss : !rows, !rows
}

// CHECK-LABEL: func @layouts_pass_through(
//  CHECK-SAME:     %[[X:[^:]+]]: {{[^ ]+}}, %[[LAYOUT:[^:]+]]:
//   CHECK-NOT:   jagged.remap
//       CHECK:   %[[OWN:.+]] = jagged.layout %[[X]] :
//       CHECK:   %[[PICKED:.+]] = jagged.getitem
//       CHECK:   %[[MISS:.+]] = jagged.layout %[[PICKED]] :
//       CHECK:   return %[[LAYOUT]], %[[OWN]], %[[MISS]] :
func.func @layouts_pass_through(%x: !rows, %layout: !layout, %dense: !grid, %a: !list, %slot: i64)
    -> (!layout, !layout, !layout) {
  %packed = jagged.from_dense %dense by %layout : (!grid, !layout) -> !rows
  %given = jagged.layout %packed : (!rows) -> !layout
  %mapped = jagged.remap %x sorted(%a, %a) miss %slot : (!rows, !list, !list, i64) -> !rows
  %own = jagged.layout %mapped : (!rows) -> !layout
  %picked = jagged.getitem %x[%a] : (!rows, !list) -> !rows
  %miss = jagged.layout %picked : (!rows) -> !layout
  return %given, %own, %miss : !layout, !layout, !layout
}

// Narrow lists are converted, so they are not the answer.
// CHECK-LABEL: func @lists_of_a_built_layout(
//  CHECK-SAME:     %[[A:[^:]+]]: tensor<?xi64>, %[[B:[^:]+]]: tensor<?xi64>
//       CHECK:   %[[OFFSETS:.+]] = jagged.offsets
//       CHECK:   %[[LENGTHS:.+]] = jagged.lengths
//       CHECK:   return %[[B]], %[[A]], %[[OFFSETS]], %[[LENGTHS]] :
!levels = !jagged.layout<?x[?]x[?]>
func.func @lists_of_a_built_layout(%a: !list, %b: !list, %narrow: tensor<?xi16>)
    -> (!list, !list, !list, !list) {
  %p = jagged.from_offsets %a, %b : (!list, !list) -> !levels
  %offsets = jagged.offsets %p axis 2 : (!levels) -> !list
  %q = jagged.from_lengths %a, %b : (!list, !list) -> !levels
  %lengths = jagged.lengths %q : (!levels) -> !list
  %r = jagged.from_offsets %narrow : (tensor<?xi16>) -> !layout
  %wide_offsets = jagged.offsets %r : (!layout) -> !list
  %s = jagged.from_lengths %narrow : (tensor<?xi16>) -> !layout
  %wide_lengths = jagged.lengths %s : (!layout) -> !list
  return %offsets, %lengths, %wide_offsets, %wide_lengths : !list, !list, !list, !list
}

// CHECK-LABEL: func @static_facts(
//   CHECK-DAG:   %[[LENGTHS:.+]] = arith.constant dense<20> : tensor<3xi64>
//   CHECK-DAG:   %[[ROWS:.+]] = arith.constant 3 : index
//   CHECK-DAG:   %[[LONGEST:.+]] = arith.constant 20 : index
//   CHECK-DAG:   %[[ZERO:.+]] = arith.constant 0 : index
//       CHECK:   return %[[LENGTHS]], %[[ROWS]], %[[LONGEST]], %[[ZERO]] :
func.func @static_facts(%l: !jagged.layout<3x[20]>, %none: !jagged.layout<0x[20]>)
    -> (tensor<3xi64>, index, index, index) {
  %lengths = jagged.lengths %l : (!jagged.layout<3x[20]>) -> tensor<3xi64>
  %rows = jagged.row_count %l : (!jagged.layout<3x[20]>) -> index
  %longest = jagged.max_length %l : (!jagged.layout<3x[20]>) -> index
  %zero = jagged.max_length %none : (!jagged.layout<0x[20]>) -> index
  return %lengths, %rows, %longest, %zero : tensor<3xi64>, index, index, index
}

// There may be no rows, and a bound is not a length.
// CHECK-LABEL: func @facts_that_are_not_enough(
//  CHECK-NEXT:   jagged.lengths
//  CHECK-NEXT:   jagged.row_count
//  CHECK-NEXT:   jagged.max_length
//  CHECK-NEXT:   jagged.max_length
func.func @facts_that_are_not_enough(%l: !jagged.layout<?x[20]>, %m: !jagged.layout<3x[1 to 20]>)
    -> (tensor<3xi64>, index, index, index) {
  %lengths = jagged.lengths %m : (!jagged.layout<3x[1 to 20]>) -> tensor<3xi64>
  %rows = jagged.row_count %l : (!jagged.layout<?x[20]>) -> index
  %a = jagged.max_length %l : (!jagged.layout<?x[20]>) -> index
  %b = jagged.max_length %m : (!jagged.layout<3x[1 to 20]>) -> index
  return %lengths, %rows, %a, %b : tensor<3xi64>, index, index, index
}

// The first `assume` checks the offsets, and the third adds a fact.
// CHECK-LABEL: func @repeated_assume(
//  CHECK-NEXT:   %[[FIRST:.+]] = jagged.assume
//  CHECK-NEXT:   %[[THIRD:.+]] = jagged.assume %[[FIRST]] : {{.+}} to !jagged.tensor<?x[1]xi64>
//  CHECK-NEXT:   return %[[THIRD]] :
!ones = !jagged.tensor<?x[1]xi64>
func.func @repeated_assume(%x: !rows) -> !ones {
  %first = jagged.assume %x : !rows to !rows
  %second = jagged.assume %first : !rows to !rows
  %third = jagged.assume %second : !rows to !ones
  return %third : !ones
}

// CHECK-LABEL: func @casts(
//  CHECK-SAME:     %[[X:[^:]+]]:
//  CHECK-NEXT:   %[[CAST:.+]] = jagged.cast %[[X]] : !jagged.tensor<?x[1]xi64> to !jagged.tensor<?x[?]xi64>
//  CHECK-NEXT:   return %[[X]], %[[CAST]] :
func.func @casts(%x: !ones) -> (!ones, !rows) {
  %same = jagged.cast %x : !ones to !ones
  %less = jagged.cast %x : !ones to !jagged.tensor<?x[uniform]xi64>
  %least = jagged.cast %less : !jagged.tensor<?x[uniform]xi64> to !rows
  return %same, %least : !ones, !rows
}

// CHECK-LABEL: func @compact(
//  CHECK-SAME:     %[[ONES:[^:]+]]: {{[^ ]+}}, %[[X:[^:]+]]:
//  CHECK-NEXT:   %[[ONCE:.+]] = jagged.compact %[[X]]
//  CHECK-NEXT:   return %[[ONES]], %[[ONCE]] :
func.func @compact(%ones: !ones, %x: !rows) -> (!ones, !rows) {
  %uniform = jagged.compact %ones : (!ones) -> !ones
  %once = jagged.compact %x : (!rows) -> !rows
  %twice = jagged.compact %once : (!rows) -> !rows
  return %uniform, %twice : !ones, !rows
}

!short = !jagged.tensor<?x[0 to 4]xi64>
!bounds = !jagged.layout<?x[0 to 4]>

// CHECK-LABEL: func @round_trips(
//  CHECK-SAME:     %[[X:[^:]+]]:
//  CHECK-NEXT:   %[[COMPACT:.+]] = jagged.compact %[[X]]
//  CHECK-NEXT:   return %[[COMPACT]], %[[COMPACT]] :
func.func @round_trips(%given: !short) -> (!short, !short) {
  %x = jagged.compact %given : (!short) -> !short
  %l = jagged.layout %x : (!short) -> !bounds
  %natural = jagged.to_dense %x : (!short) -> !grid
  %a = jagged.from_dense %natural by %l : (!grid, !bounds) -> !short
  %wide = jagged.to_dense %x pad_side left : (!short) -> tensor<?x4xi64>
  %b = jagged.from_dense %wide by %l pad_side left : (tensor<?x4xi64>, !bounds) -> !short
  return %a, %b : !short, !short
}

//   CHECK-LABEL: func @round_trips_that_may_lose_items(
// CHECK-COUNT-5:   jagged.from_dense
func.func @round_trips_that_may_lose_items(%x: !short, %other: !bounds, %n: index)
    -> (!short, !short, !short, !short, !short) {
  %l = jagged.layout %x : (!short) -> !bounds
  %narrow = jagged.to_dense %x : (!short) -> tensor<?x3xi64>
  %a = jagged.from_dense %narrow by %l : (tensor<?x3xi64>, !bounds) -> !short
  %any = jagged.to_dense %x sizes [1 = %n] : (!short, index) -> !grid
  %b = jagged.from_dense %any by %l : (!grid, !bounds) -> !short
  %two = jagged.to_dense %x : (!short) -> tensor<2x4xi64>
  %c = jagged.from_dense %two by %l : (tensor<2x4xi64>, !bounds) -> !short
  %wide = jagged.to_dense %x : (!short) -> tensor<?x4xi64>
  %d = jagged.from_dense %wide by %l pad_side left : (tensor<?x4xi64>, !bounds) -> !short
  %e = jagged.from_dense %wide by %other : (tensor<?x4xi64>, !bounds) -> !short
  return %a, %b, %c, %d, %e : !short, !short, !short, !short, !short
}

// The values of %x may go on past its window, and a map has as many as its input.
// CHECK-LABEL: func @round_trip_whose_count_of_values_shows(
//       CHECK:   jagged.from_dense
func.func @round_trip_whose_count_of_values_shows(%x: !short) -> !short {
  %l = jagged.layout %x : (!short) -> !bounds
  %dense = jagged.to_dense %x : (!short) -> !grid
  %back = jagged.from_dense %dense by %l : (!grid, !bounds) -> !short
  %twice = jagged.map %back : (!short) -> !short {
  ^bb0(%item: i64):
    %sum = arith.addi %item, %item : i64
    jagged.yield %sum : i64
  }
  return %twice : !short
}

// Rows of just 2 items would have no window.
// CHECK-LABEL: func @bounds_that_meet_keep_the_window(
//       CHECK:   jagged.assume {{.+}} to !jagged.tensor<?x[0 to 2]xi64>
func.func @bounds_that_meet_keep_the_window(%x: !jagged.tensor<?x[2 to 9]xi64>) -> !list {
  %any = jagged.cast %x : !jagged.tensor<?x[2 to 9]xi64> to !rows
  %few = jagged.assume %any : !rows to !jagged.tensor<?x[0 to 2]xi64>
  %values = jagged.values %few : (!jagged.tensor<?x[0 to 2]xi64>) -> !list
  return %values : !list
}

// Amounts that cancel still shift the items.
// CHECK-LABEL: func @pad_by_nothing(
//  CHECK-SAME:     %[[A:[^:]+]]:
//  CHECK-NEXT:   %[[SHIFTED:.+]] = jagged.pad %[[A]] low [1] high [-1]
//  CHECK-NEXT:   return %[[A]], %[[SHIFTED]] :
func.func @pad_by_nothing(%a: !list) -> (!list, !list) {
  %same = jagged.pad %a low [0] high [0] : (!list) -> !list
  %shifted = jagged.pad %a low [1] high [-1] : (!list) -> !list
  return %same, %shifted : !list, !list
}
