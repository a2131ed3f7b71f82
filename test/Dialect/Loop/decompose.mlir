// The ops print as they parse, and each means a loop of upstream's ops.

// RUN: jagged-opt %s | jagged-opt --jagged-decompose \
// RUN:   | FileCheck %s --implicit-check-not=jagged_loop

// CHECK-LABEL: func @runs(
//  CHECK-SAME:     %[[DEST:[^:]+]]: tensor<?xf32>, %[[SOURCE:[^:]+]]: tensor<?xf32>, %[[N:[^:]+]]:
//       CHECK:   scf.forall (%[[ROW:.+]]) in (%[[N]]) shared_outs(%{{.+}} = %[[DEST]])
//       CHECK:     %[[PART:.+]] = tensor.extract_slice %[[SOURCE]][%[[ROW]]]
//       CHECK:     linalg.fill
//       CHECK:     linalg.copy ins(%[[PART]]
//       CHECK:     tensor.parallel_insert_slice
func.func @runs(%dest: tensor<?xf32>, %source: tensor<?xf32>, %n: index, %fill: f32) -> tensor<?xf32> {
  %one = arith.constant 1 : index
  %y = jagged_loop.runs %dest, %n : (tensor<?xf32>, index) -> tensor<?xf32> {
  ^bb0(%row: index):
    %at = arith.muli %row, %n : index
    jagged_loop.run[%at, %n] fill %fill : f32 from %source[%row] before[%one] count[%one] : tensor<?xf32>
  }
  return %y : tensor<?xf32>
}

// CHECK-LABEL: func @tasks(
//       CHECK:   scf.forall (%[[TASK:.+]]) in (%[[N:.+]]) {
//       CHECK:     scf.for %[[CELL:.+]] = %[[TASK]] to %[[N]]
//       CHECK:       memref.store %[[TASK]], %{{.+}}[%[[CELL]]]
func.func @tasks(%cells: memref<?xindex>, %n: index) {
  jagged_loop.tasks %n : (index) -> () {
  ^bb0(%task: index):
    jagged_loop.cells %task, %n : (index, index) -> () {
    ^bb0(%cell: index):
      memref.store %task, %cells[%cell] : memref<?xindex>
      jagged_loop.yield
    }
    jagged_loop.yield
  }
  return
}

// CHECK-LABEL: func @prefix_sum(
//       CHECK:   scf.for %[[AT:.+]] = {{.+}} iter_args(%[[SUM:[^ ]+]] = %{{.+}}, %[[LIST:[^ ]+]] =
//       CHECK:     arith.addi %[[SUM]], %[[AT]]
//       CHECK:     tensor.insert %[[SUM]] into %[[LIST]][%[[AT]]]
func.func @prefix_sum(%dest: tensor<?xindex>) -> tensor<?xindex> {
  %y = jagged_loop.prefix_sum %dest : (tensor<?xindex>) -> tensor<?xindex> {
  ^bb0(%at: index):
    jagged_loop.yield %at : index
  }, {
  ^bb0(%at: index, %sum: index):
    jagged_loop.yield %sum : index
  }
  return %y : tensor<?xindex>
}

// CHECK-LABEL: func @masks(
//  CHECK-SAME:     %[[MASK:[^:]+]]: memref<?xi8>, %[[SOURCE:[^:]+]]: memref<?xf32>, %[[DEST:[^:]+]]:
//       CHECK:   %[[BITS:.+]] = scf.for
//       CHECK:     memref.load %[[MASK]]
//       CHECK:   linalg.fill {{.+}} outs(%[[DEST]]
//       CHECK:   scf.for %[[AT:.+]] = {{.+}} = %[[BITS]])
//       CHECK:     %[[ITEM:.+]] = memref.load %[[SOURCE]]
//       CHECK:     memref.store %[[ITEM]], %[[DEST]][%[[AT]]]
func.func @masks(%mask: memref<?xi8>, %source: memref<?xf32>, %dest: memref<?xf32>, %n: index) {
  %bits = jagged_loop.pack_bits %mask : (memref<?xi8>) -> index
  jagged_loop.clear %dest : (memref<?xf32>) -> ()
  jagged_loop.compress %dest, %source, %bits, %n : (memref<?xf32>, memref<?xf32>, index, index) -> ()
  return
}
