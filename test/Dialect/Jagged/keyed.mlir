// RUN: jagged-opt %s --jagged-decompose | FileCheck %s
// RUN: jagged-opt %s --emit-bytecode | jagged-opt --jagged-decompose-keyed | FileCheck %s

// RUN: jagged-opt %s --canonicalize | FileCheck %s --check-prefix=KEPT
// KEPT: jagged.keyed_remap
// KEPT: jagged.keyed_select

!ids = !jagged.tensor<?x[?]xi64>
!weights = !jagged.tensor<?x[?]xf32>
!matrix = tensor<?x?xi64>
!keyed = !jagged.keyed<["a", "b"], !ids, weights = f32, variable = true, inverse = i64>

// CHECK-LABEL: func @remap_changes_only_the_values(
//  CHECK-SAME:     %[[X:[^:]+]]: !jagged.tensor<?x[?]xi64>, %[[N:[^:]+]]: index, %[[M:[^:]+]]: index,
//  CHECK-SAME:     %[[W:[^:]+]]: !jagged.tensor<?x[?]xf32>, %[[INVERSE:[^:]+]]: tensor<?x?xi64>
//  CHECK-NEXT:   %[[Y:.+]] = jagged.remap %[[X]] hashed<buckets = 4>(%{{.+}}) keys [-1, 0] rows [%[[N]], %[[M]]]
//  CHECK-NEXT:   return %[[Y]], %[[N]], %[[M]], %[[W]], %[[INVERSE]] :
func.func @remap_changes_only_the_values(%x: !ids, %n: index, %m: index, %w: !weights,
                                         %inverse: !matrix, %table: tensor<?xi64>)
    -> (!ids, index, index, !weights, !matrix) {
  %k = jagged.keyed_pack ["a", "b"] %x variable strides [%n, %m] weights %w inverse %inverse
      : (!ids, index, index, !weights, !matrix) -> !keyed
  %r = jagged.keyed_remap %k hashed<buckets = 4>(%table) keys [-1, 0]
      : (!keyed, tensor<?xi64>) -> !keyed
  %p:5 = jagged.keyed_unpack %r : (!keyed) -> (!ids, index, index, !weights, !matrix)
  return %p#0, %p#1, %p#2, %p#3, %p#4 : !ids, index, index, !weights, !matrix
}

// CHECK-LABEL: func @samples_are_selected_from_the_inverse_indices(
//  CHECK-NEXT:   %[[P:.+]]:5 = jagged.keyed_unpack
//  CHECK-NEXT:   %[[SOME:.+]] = jagged.getitem %[[P]]#4[:, %{{.+}}]
//  CHECK-NEXT:   jagged.keyed_pack ["a", "b"] %[[P]]#0 variable strides{{.*}} weights %[[P]]#3 inverse %[[SOME]]
func.func @samples_are_selected_from_the_inverse_indices(%k: !keyed, %samples: tensor<?xi32>)
    -> !keyed {
  %some = jagged.keyed_select %k[%samples] : (!keyed, tensor<?xi32>) -> !keyed
  return %some : !keyed
}
