// RUN: jagged-opt %s --convert-jagged-to-linalg | mlir-opt | FileCheck %s

// CHECK-LABEL: func private @values_then_offsets(
//  CHECK-SAME:   tensor<?x8xf16>, tensor<4xi32>, tensor<?xi32>, tensor<6xi8>, tensor<4xi64>)
//  CHECK-SAME:   -> tensor<?xi64>
func.func private @values_then_offsets(!jagged.tensor<3x[?]x[?]x8xf16, i32>,
                                       !jagged.tensor<3x[2]xi8>) -> !jagged.layout<?x[?]>

!rows = !jagged.tensor<?x[?]xf32>

// CHECK-LABEL: func @attributes_follow_their_values(
//  CHECK-SAME:   tensor<?xf32> {user.a}, %{{.+}}: tensor<?xi64> {user.a}, %{{.+}}: i8 {user.b})
//  CHECK-SAME:   -> (tensor<?xf32>, tensor<?xi64>, i8 {user.c}) attributes {user.d}
func.func @attributes_follow_their_values(%x: !rows {user.a}, %n: i8 {user.b})
    -> (!rows, i8 {user.c}) attributes {user.d} {
  return %x, %n : !rows, i8
}

// CHECK-LABEL: func @loop_and_call(
//  CHECK-SAME:     %[[VALUES:[^:]+]]: tensor<?xf32>, %[[OFFSETS:[^:]+]]: tensor<?xi64>
//       CHECK:   %[[LAST:.+]]:2 = scf.for {{.+}} iter_args(%[[V:.+]] = %[[VALUES]], %[[O:.+]] = %[[OFFSETS]])
//  CHECK-NEXT:     %[[NEXT:.+]]:2 = func.call @step(%[[V]], %[[O]])
//  CHECK-NEXT:     scf.yield %[[NEXT]]#0, %[[NEXT]]#1
//       CHECK:   return %[[LAST]]#0, %[[LAST]]#1
func.func @loop_and_call(%x: !rows, %start: index, %end: index, %step: index) -> !rows {
  %last = scf.for %i = %start to %end step %step iter_args(%y = %x) -> !rows {
    %next = func.call @step(%y) : (!rows) -> !rows
    scf.yield %next : !rows
  }
  return %last : !rows
}
func.func private @step(!rows) -> !rows

// A select of tensors would need both sides to have one shape.
// CHECK-LABEL: func @select(
//  CHECK-SAME:     %[[C:[^:]+]]: i1, %[[V0:[^:]+]]: tensor<?xf32>, %[[O0:[^:]+]]: tensor<?xi64>,
//  CHECK-SAME:     %[[V1:[^:]+]]: tensor<?xf32>, %[[O1:[^:]+]]: tensor<?xi64>
//  CHECK-NEXT:   %[[Z:.+]]:2 = scf.if %[[C]]
//  CHECK-NEXT:     scf.yield %[[V0]], %[[O0]]
//  CHECK-NEXT:   else
//  CHECK-NEXT:     scf.yield %[[V1]], %[[O1]]
//       CHECK:   return %[[Z]]#0, %[[Z]]#1
func.func @select(%condition: i1, %x: !rows, %y: !rows) -> !rows {
  %z = arith.select %condition, %x, %y : !rows
  return %z : !rows
}

// CHECK-LABEL: func @branches(
//       CHECK:   cf.cond_br %{{.+}}, ^[[END:.+]](%{{.+}}, %{{.+}} : tensor<?xf32>, tensor<?xi64>), ^
//       CHECK: ^[[END]](%[[V:[^:]+]]: tensor<?xf32>, %[[O:[^:]+]]: tensor<?xi64>):
//  CHECK-NEXT:   return %[[V]], %[[O]]
func.func @branches(%condition: i1, %x: !rows) -> !rows {
  cf.cond_br %condition, ^end(%x : !rows), ^step
^step:
  %next = func.call @step(%x) : (!rows) -> !rows
  cf.br ^end(%next : !rows)
^end(%y: !rows):
  return %y : !rows
}
