func.func @main(%arg0: tensor<128x16xf32>, %arg1: tensor<128x16xf32>) -> (tensor<128x16xf32>) {
  %0 = tensor.expand_shape %arg0 [[0], [1, 2]] output_shape [128, 1, 16] : tensor<128x16xf32> into tensor<128x1x16xf32>
  %1 = tensor.empty() : tensor<128x128x16xf32>
  %2 = linalg.generic {indexing_maps = [affine_map<(d0, d1, d2) -> (d0, 0, d2)>, affine_map<(d0, d1, d2) -> (d1, d2)>, affine_map<(d0, d1, d2) -> (d0, d1, d2)>], iterator_types = ["parallel", "parallel", "parallel"]} ins(%0, %arg1 : tensor<128x1x16xf32>, tensor<128x16xf32>) outs(%1 : tensor<128x128x16xf32>) {
  ^bb0(%in0: f32, %in1: f32, %out0: f32):
    %t0 = arith.subf %in0, %in1 : f32
    linalg.yield %t0 : f32
  } -> tensor<128x128x16xf32>
  %3 = tensor.empty() : tensor<128x128x16xf32>
  %4 = linalg.generic {indexing_maps = [affine_map<(d0, d1, d2) -> (d0, d1, d2)>, affine_map<(d0, d1, d2) -> (d0, d1, d2)>], iterator_types = ["parallel", "parallel", "parallel"]} ins(%2 : tensor<128x128x16xf32>) outs(%3 : tensor<128x128x16xf32>) {
  ^bb0(%in0: f32, %out0: f32):
    %t0 = math.cos %in0 : f32
    linalg.yield %t0 : f32
  } -> tensor<128x128x16xf32>
  %5 = arith.constant 0.000000000e+00 : f32
  %6 = tensor.empty() : tensor<128x16xf32>
  %7 = linalg.fill ins(%5 : f32) outs(%6 : tensor<128x16xf32>) -> tensor<128x16xf32>
  %8 = linalg.generic {indexing_maps = [affine_map<(d0, d1, d2) -> (d0, d1, d2)>, affine_map<(d0, d1, d2) -> (d0, d2)>], iterator_types = ["parallel", "reduction", "parallel"]} ins(%4 : tensor<128x128x16xf32>) outs(%7 : tensor<128x16xf32>) {
  ^bb0(%in0: f32, %out0: f32):
    %t0 = arith.addf %in0, %out0 : f32
    linalg.yield %t0 : f32
  } -> tensor<128x16xf32>
  return %8 : tensor<128x16xf32>
}
