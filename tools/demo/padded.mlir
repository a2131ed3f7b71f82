// Two layers on each word of a padded batch, and a sum over the words that the mask keeps. It has
// only upstream's ops, as a front end would write it.

!words = tensor<?x?x64xf32>
!matrix = tensor<64x64xf32>
!lines = tensor<?x64xf32>

#each = affine_map<(line, word, to) -> (line, word, to)>
#layer = [affine_map<(line, word, to, from) -> (line, word, from)>,
          affine_map<(line, word, to, from) -> (from, to)>,
          affine_map<(line, word, to, from) -> (line, word, to)>]

func.func @main(%words: !words, %mask: tensor<?x?xi1>, %first: !matrix, %second: !matrix) -> !lines {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : f32
  %count = tensor.dim %words, %c0 : !words
  %width = tensor.dim %words, %c1 : !words
  %zeros = tensor.splat %zero[%count, %width] : !words
  %hidden = linalg.contract indexing_maps = #layer
      ins(%words, %first : !words, !matrix) outs(%zeros : !words) -> !words
  %active = linalg.max ins(%hidden, %zeros : !words, !words) outs(%zeros : !words) -> !words
  %output = linalg.contract indexing_maps = #layer
      ins(%active, %second : !words, !matrix) outs(%zeros : !words) -> !words
  %start = tensor.splat %zero[%count] : !lines
  %sums = linalg.generic {
      indexing_maps = [#each, affine_map<(line, word, to) -> (line, word)>,
                       affine_map<(line, word, to) -> (line, to)>],
      iterator_types = ["parallel", "reduction", "parallel"]}
      ins(%output, %mask : !words, tensor<?x?xi1>) outs(%start : !lines) {
  ^bb0(%cell: f32, %is_word: i1, %sum: f32):
    %kept = arith.select %is_word, %cell, %zero : f32
    %more = arith.addf %sum, %kept : f32
    linalg.yield %more : f32
  } -> !lines
  return %sums : !lines
}
