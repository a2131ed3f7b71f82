// RUN: jagged-opt %s --convert-jagged-to-linalg="form=rows loop-ops=true" | FileCheck %s

!heads = !jagged.tensor<?x[?]x2x32xf32>
!terms = !jagged.tensor<?x[?]xf32>

// One product for the dots, which passes over what the band hides, and one for each result.
// CHECK-LABEL: @mirrored
// CHECK: jagged_loop.product {{.+}}, i1, index, index, index) -> ()
// CHECK: jagged_loop.product {{.+}} {transposed} : {{.+}}, i1, index, index, index) -> ()
// CHECK: jagged_loop.product {{.+}}, i1, index) -> ()
// CHECK-NOT: jagged_loop.product
func.func @mirrored(%q: !heads, %k: !heads, %s: !terms, %t: !terms, %n: index) -> (!heads, !heads) {
  %a = jagged.attend queries(%q) keys(%k) values(%k) query_terms(%s) key_terms(%t) before %n
      : (!heads, !heads, !heads, !terms, !terms, index) -> !heads score {
  ^bb0(%dot: f32, %own: f32, %other: f32):
    %weight = math.fma %dot, %own, %other : f32
    jagged.yield %weight : f32
  }
  %b = jagged.attend queries(%k) keys(%q) values(%q) query_terms(%t) key_terms(%s) after %n
      : (!heads, !heads, !heads, !terms, !terms, index) -> !heads score {
  ^bb0(%dot: f32, %own: f32, %other: f32):
    %weight = math.fma %dot, %other, %own : f32
    jagged.yield %weight : f32
  }
  return %a, %b : !heads, !heads
}

// CHECK-LABEL: @other_weights
// CHECK-COUNT-4: jagged_loop.product
func.func @other_weights(%q: !heads, %k: !heads, %s: !terms, %t: !terms) -> (!heads, !heads) {
  %a = jagged.attend queries(%q) keys(%k) values(%k) query_terms(%s) key_terms(%t)
      : (!heads, !heads, !heads, !terms, !terms) -> !heads score {
  ^bb0(%dot: f32, %own: f32, %other: f32):
    %weight = math.fma %dot, %own, %other : f32
    jagged.yield %weight : f32
  }
  %b = jagged.attend queries(%k) keys(%q) values(%q) query_terms(%t) key_terms(%s)
      : (!heads, !heads, !heads, !terms, !terms) -> !heads score {
  ^bb0(%dot: f32, %own: f32, %other: f32):
    %weight = math.fma %dot, %own, %other : f32
    jagged.yield %weight : f32
  }
  return %a, %b : !heads, !heads
}

// CHECK-LABEL: @other_band
// CHECK-COUNT-4: jagged_loop.product
func.func @other_band(%q: !heads, %k: !heads, %n: index) -> (!heads, !heads) {
  %a = jagged.attend queries(%q) keys(%k) values(%k) before %n
      : (!heads, !heads, !heads, index) -> !heads score {
  ^bb0(%dot: f32):
    jagged.yield %dot : f32
  }
  %b = jagged.attend queries(%k) keys(%q) values(%q) before %n
      : (!heads, !heads, !heads, index) -> !heads score {
  ^bb0(%dot: f32):
    jagged.yield %dot : f32
  }
  return %a, %b : !heads, !heads
}
