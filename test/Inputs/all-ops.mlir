// Every op, with results that keep it alive.

!list = tensor<?xi64>
!grid = tensor<?x?xi64>
!layout = !jagged.layout<?x[?]>
!rows = !jagged.tensor<?x[?]xi64>
!short = !jagged.tensor<?x[0 to 200]xi64>

func.func @layouts(%a: tensor<?xi16>, %n: index, %x: !rows)
    -> (!list, !list, !layout, index, !rows) {
  %p = jagged.from_offsets %a : (tensor<?xi16>) -> !layout
  %lengths = jagged.lengths %p : (!layout) -> !list
  %q = jagged.from_lengths %a : (tensor<?xi16>) -> !layout
  %offsets = jagged.offsets %q : (!layout) -> !list
  %r = jagged.from_row_ids %a rows %n : (tensor<?xi16>, index) -> !layout
  %rows = jagged.row_count %x : (!rows) -> index
  %short = jagged.assume %x : !rows to !short
  %any = jagged.cast %short : !short to !rows
  %compact = jagged.compact %any : (!rows) -> !rows
  return %lengths, %offsets, %r, %rows, %compact : !list, !list, !layout, index, !rows
}

func.func @features(%values: !list, %layout: !layout, %index: !list, %sorted: !list,
                    %slots: !list, %miss: i64) -> (!grid, !list) {
  %x = jagged.pack %values by %layout : (!list, !layout) -> !rows
  %picked = jagged.getitem %x[%index] : (!rows, !list) -> !rows
  %mapped = jagged.remap %picked sorted(%sorted, %slots) miss %miss
      : (!rows, !list, !list, i64) -> !rows
  %width = jagged.max_length %mapped : (!rows) -> index
  %dense = jagged.to_dense %mapped sizes [1 = %width] : (!rows, index) -> !grid
  %padded = jagged.pad %dense low [0, 1] high [0, -1] : (!grid) -> !grid
  %some = jagged.getitem %padded[%index] : (!grid, !list) -> !grid
  %own = jagged.layout %mapped : (!rows) -> !layout
  %packed = jagged.from_dense %padded by %own : (!grid, !layout) -> !rows
  %items = jagged.values %packed : (!rows) -> !list
  return %some, %items : !grid, !list
}

!quantized = !quant.uniform<u8:f32, 0.5:128>
func.func @element_types(%a: !jagged.tensor<?x[?]x[?]x?xbf16, i32>, %fill: tensor<?xbf16>,
                         %b: !jagged.tensor<?x[uniform]xi1>, %c: tensor<?xcomplex<f64>>,
                         %d: !jagged.tensor<?x[?]x!quantized>)
    -> (tensor<?x4x5x?xbf16>, tensor<?x3xi1>, tensor<?xcomplex<f64>>, tensor<?x7x!quantized>) {
  %w = jagged.to_dense %a fill %fill pad_side left keep last
      : (!jagged.tensor<?x[?]x[?]x?xbf16, i32>, tensor<?xbf16>) -> tensor<?x4x5x?xbf16>
  %x = jagged.to_dense %b : (!jagged.tensor<?x[uniform]xi1>) -> tensor<?x3xi1>
  %y = jagged.pad %c low [1] high [2] : (tensor<?xcomplex<f64>>) -> tensor<?xcomplex<f64>>
  %z = jagged.to_dense %d : (!jagged.tensor<?x[?]x!quantized>) -> tensor<?x7x!quantized>
  return %w, %x, %y, %z
      : tensor<?x4x5x?xbf16>, tensor<?x3xi1>, tensor<?xcomplex<f64>>, tensor<?x7x!quantized>
}

!marks = tensor<?x?xi1>
func.func @indexing(%x: !rows, %a: !grid, %index: !list, %marks: !marks, %n: index)
    -> (!list, !grid, !list) {
  %marked = jagged.getitem %a[%marks] : (!grid, !marks) -> !list
  %packed = jagged.unpad %a by %marks capacity %n : (!grid, !marks, index) -> !rows
  %dense = jagged.repad %packed by %marks : (!rows, !marks) -> !grid
  %groups = jagged.regroup %marked by %index : (!list, !list) -> !rows
  %joined = jagged.concat %x, %groups axis 1 : (!rows, !rows) -> !rows
  %items = jagged.flatten %joined : (!rows) -> !list
  return %marked, %dense, %items : !list, !grid, !list
}

func.func @pooling(%x: !rows, %weights: !list, %n: index) -> (!list, !marks) {
  %recent = jagged.getitem %x[:, -50:] : (!rows) -> !rows
  %items = jagged.embed %recent in %weights : (!rows, !list) -> !rows
  %places = jagged.positions %items : (!rows) -> !rows
  %scaled = jagged.map %items, %places : (!rows, !rows) -> !rows {
  ^bb0(%item: i64, %place: i64):
    %product = arith.muli %item, %place : i64
    jagged.yield %product : i64
  }
  %sums = jagged.reduce sum %scaled : (!rows) -> !list
  %mask = jagged.mask %x width %n : (!rows, index) -> !marks
  return %sums, %mask : !list, !marks
}

func.func @gradients(%upstream: !list, %index: !list, %n: index) -> (!list, !list, !list, !list) {
  %a = jagged.getitem_grad %upstream[::2] shape [%n] : (!list, index) -> !list
  %b = jagged.pad_grad %a low [1] high [0] : (!list) -> !list
  %c = jagged.embed_grad %upstream at %index rows %n : (!list, !list, index) -> !list
  %used, %d = jagged.sparse_embed_grad %upstream at %index rows %n
      : (!list, !list, index) -> (!list, !list)
  return %b, %c, %used, %d : !list, !list, !list, !list
}

func.func @ordering(%x: !rows, %ids: !list, %n: index) -> (!rows, !rows, !rows, !list, !rows) {
  %sorted = jagged.sort descending %x : (!rows) -> !rows
  %best, %places = jagged.top_k %x, %n : (!rows, index) -> (!rows, !rows)
  %firsts = jagged.mark_firsts %best : (!rows) -> !jagged.tensor<?x[?]xi1>
  %kept = jagged.getitem %places[%firsts] : (!rows, !jagged.tensor<?x[?]xi1>) -> !rows
  %numbers = jagged.iota %n : (index) -> !list
  %buckets = jagged.bucketize %kept by %numbers : (!rows, !list) -> !rows
  %distinct, %inverse = jagged.unique_ids %x : (!rows) -> (!list, !rows)
  %groups = jagged.group_by %ids by %ids rows %n : (!list, !list, index) -> !rows
  %unique = jagged.unique %groups : (!rows) -> !rows
  return %sorted, %buckets, %inverse, %distinct, %unique : !rows, !rows, !rows, !list, !rows
}

func.func @regions(%x: !rows, %zero: i64) -> (!list, !rows) {
  %twice, %square = jagged.multi_map %x : (!rows) -> (!rows, !rows) {
  ^bb0(%item: i64):
    %sum = arith.addi %item, %item : i64
    %product = arith.muli %item, %item : i64
    jagged.yield %sum, %product : i64, i64
  }
  %parities = jagged.combine %twice from %zero : (!rows, i64) -> !list {
  ^bb0(%left: i64, %right: i64):
    %both = arith.xori %left, %right : i64
    jagged.yield %both : i64
  }
  %highs = jagged.scan %square from %zero : (!rows, i64) -> !rows {
  ^bb0(%earlier: i64, %later: i64):
    %high = arith.maxui %earlier, %later : i64
    jagged.yield %high : i64
  }
  %excess = jagged.row_map %highs axis 1 : (!rows) -> !rows {
  ^bb0(%item: i64, %length: index):
    %least = jagged.across min %item : i64
    %over = arith.subi %item, %least : i64
    jagged.yield %over : i64
  }
  return %parities, %excess : !list, !rows
}

!vectors = !jagged.tensor<?x[?]x8xf32>
!heads = !jagged.tensor<?x[?]x2x4xf32>
func.func @row_math(%words: !jagged.tensor<?x[?]x[?]xui8>, %users: tensor<?x8xf32>, %epsilon: f32)
    -> (!heads, tensor<?x8xf32>) {
  %ids = jagged.hash_bytes %words : (!jagged.tensor<?x[?]x[?]xui8>) -> !rows
  %x = jagged.repeat %users like %ids : (tensor<?x8xf32>, !rows) -> !vectors
  %sums = jagged.cumsum %x : (!vectors) -> !vectors
  %normal = jagged.normalize centered %sums epsilon %epsilon : (!vectors, f32) -> !vectors
  %active = jagged.activate gelu %normal : (!vectors) -> !vectors
  %shares = jagged.softmax %active : (!vectors) -> !vectors
  %heads = jagged.reshape %shares [2, -1] : (!vectors) -> !heads
  %spread = jagged.aggregate var %sums : (!vectors) -> tensor<?x8xf32>
  return %heads, %spread : !heads, tensor<?x8xf32>
}

!halves = !jagged.tensor<?x[?]x2x64xbf16>
func.func @products(%x: !vectors, %w: tensor<8x8xf32>, %bias: tensor<8xf32>, %q: !halves, %n: index)
    -> (tensor<?x8x8xf32>, !halves) {
  %y = jagged.linear %x, %w bias %bias : (!vectors, tensor<8x8xf32>, tensor<8xf32>) -> !vectors
  %outer = jagged.contract by_row %x transposed, %y : (!vectors, !vectors) -> tensor<?x8x8xf32>
  %mixed = jagged.attention causal %q, %q, %q : (!halves, !halves, !halves) -> !halves
  %gated = jagged.hstu_attention %q, %q, %mixed max_length %n contextual %n
      : (!halves, !halves, !halves, index, index) -> !halves
  return %outer, %gated : tensor<?x8x8xf32>, !halves
}

!table = tensor<?x8xf32>
func.func @training(%upstream: !vectors, %ids: !rows, %table: !table, %sums: tensor<?xf32>, %n: f64)
    -> (tensor<?xf32>, !table) {
  %new:2 = jagged.sparse_step rowwise_adagrad %upstream at %ids into %table, %sums with %n, %n, %n
      : (!vectors, !rows, !table, tensor<?xf32>, f64, f64, f64) -> (!table, tensor<?xf32>)
  %bytes = jagged.quantize_rows %new#0 bits 4 : (!table) -> tensor<?x8xui8>
  %rounded = jagged.dequantize_rows %bytes bits 4 : (tensor<?x8xui8>) -> !table
  return %new#1, %rounded : tensor<?xf32>, !table
}
