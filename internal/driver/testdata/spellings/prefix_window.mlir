func.func @main(%arg0: tensor<4x512xf32>) -> (tensor<4x512xf32>) {
  %0 = arith.constant 0.000000000e+00 : f32
  %1 = tensor.pad %arg0 low[0, 511] high[0, 0] {
  ^bb0(%i0: index, %i1: index):
    tensor.yield %0 : f32
  } : tensor<4x512xf32> to tensor<4x1023xf32>
  %2 = tensor.empty() : tensor<512xf32>
  %3 = arith.constant 0.000000000e+00 : f32
  %4 = tensor.empty() : tensor<4x512xf32>
  %5 = linalg.fill ins(%3 : f32) outs(%4 : tensor<4x512xf32>) -> tensor<4x512xf32>
  %6 = linalg.generic {indexing_maps = [affine_map<(d0, d1, d2) -> (d0, d1 + d2)>, affine_map<(d0, d1, d2) -> (d2)>, affine_map<(d0, d1, d2) -> (d0, d1)>], iterator_types = ["parallel", "parallel", "reduction"]} ins(%1, %2 : tensor<4x1023xf32>, tensor<512xf32>) outs(%5 : tensor<4x512xf32>) {
  ^bb0(%in0: f32, %in1: f32, %out0: f32):
    %v = arith.addf %out0, %in0 : f32
    linalg.yield %v : f32
  } -> tensor<4x512xf32>
  return %6 : tensor<4x512xf32>
}
