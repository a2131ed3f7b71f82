// Folding finds that a buffer has the static size 0, of which upstream allows no view.

// RUN: %{run-everywhere} '[]' '[-1,-1,-1]' '[0,0,0]' 2 | %{expect} CHECK
// CHECK: tensor<0xi64> = []
func.func @main(%x: !jagged.tensor<0x[?]xi64>, %ids: tensor<?xi64>, %expiry: tensor<?xi32>,
                %now: index) -> tensor<?xi64> {
  %r:7 = jagged.update_hashed %x in #jagged.hashed<max_probe = 3>(%ids, %expiry) now %now ttl %now
      evict ttl : (!jagged.tensor<0x[?]xi64>, tensor<?xi64>, tensor<?xi32>, index, index)
  return %r#3 : tensor<?xi64>
}
