func.func @main(%arg0: tensor<48x64x1xf32>, %arg1: tensor<64x64xf32>) -> (tensor<48x1x64xf32>) {
  %0 = tensor.empty() : tensor<48x64x64xf32>
  %1 = linalg.generic {indexing_maps = [affine_map<(d0, d1, d2) -> (d0, d1, 0)>, affine_map<(d0, d1, d2) -> (d1, d2)>, affine_map<(d0, d1, d2) -> (d0, d1, d2)>], iterator_types = ["parallel", "parallel", "parallel"]} ins(%arg0, %arg1 : tensor<48x64x1xf32>, tensor<64x64xf32>) outs(%0 : tensor<48x64x64xf32>) {
  ^bb0(%in0: f32, %in1: f32, %out0: f32):
    %t0 = arith.addf %in0, %in1 : f32
    linalg.yield %t0 : f32
  } -> tensor<48x64x64xf32>
  %2 = arith.constant 0xFF800000 : f32
  %3 = tensor.empty() : tensor<48x1x64xf32>
  %4 = linalg.fill ins(%2 : f32) outs(%3 : tensor<48x1x64xf32>) -> tensor<48x1x64xf32>
  %5 = linalg.generic {indexing_maps = [affine_map<(d0, d1, d2) -> (d0, d1, d2)>, affine_map<(d0, d1, d2) -> (d0, 0, d2)>], iterator_types = ["parallel", "reduction", "parallel"]} ins(%1 : tensor<48x64x64xf32>) outs(%4 : tensor<48x1x64xf32>) {
  ^bb0(%in0: f32, %out0: f32):
    %t0 = arith.maximumf %in0, %out0 : f32
    linalg.yield %t0 : f32
  } -> tensor<48x1x64xf32>
  %6 = tensor.empty() : tensor<48x64x64xf32>
  %7 = linalg.generic {indexing_maps = [affine_map<(d0, d1, d2) -> (d0, d1, d2)>, affine_map<(d0, d1, d2) -> (d0, 0, d2)>, affine_map<(d0, d1, d2) -> (d0, d1, d2)>], iterator_types = ["parallel", "parallel", "parallel"]} ins(%1, %5 : tensor<48x64x64xf32>, tensor<48x1x64xf32>) outs(%6 : tensor<48x64x64xf32>) {
  ^bb0(%in0: f32, %in1: f32, %out0: f32):
    %t0 = arith.subf %in0, %in1 : f32
    linalg.yield %t0 : f32
  } -> tensor<48x64x64xf32>
  %8 = tensor.empty() : tensor<48x64x64xf32>
  %9 = linalg.generic {indexing_maps = [affine_map<(d0, d1, d2) -> (d0, d1, d2)>, affine_map<(d0, d1, d2) -> (d0, d1, d2)>], iterator_types = ["parallel", "parallel", "parallel"]} ins(%7 : tensor<48x64x64xf32>) outs(%8 : tensor<48x64x64xf32>) {
  ^bb0(%in0: f32, %out0: f32):
    %t0 = math.exp %in0 : f32
    linalg.yield %t0 : f32
  } -> tensor<48x64x64xf32>
  %10 = arith.constant 0.000000000e+00 : f32
  %11 = tensor.empty() : tensor<48x1x64xf32>
  %12 = linalg.fill ins(%10 : f32) outs(%11 : tensor<48x1x64xf32>) -> tensor<48x1x64xf32>
  %13 = linalg.generic {indexing_maps = [affine_map<(d0, d1, d2) -> (d0, d1, d2)>, affine_map<(d0, d1, d2) -> (d0, 0, d2)>], iterator_types = ["parallel", "reduction", "parallel"]} ins(%9 : tensor<48x64x64xf32>) outs(%12 : tensor<48x1x64xf32>) {
  ^bb0(%in0: f32, %out0: f32):
    %t0 = arith.addf %in0, %out0 : f32
    linalg.yield %t0 : f32
  } -> tensor<48x1x64xf32>
  %14 = tensor.empty() : tensor<48x1x64xf32>
  %15 = linalg.generic {indexing_maps = [affine_map<(d0, d1, d2) -> (d0, d1, d2)>, affine_map<(d0, d1, d2) -> (d0, d1, d2)>], iterator_types = ["parallel", "parallel", "parallel"]} ins(%13 : tensor<48x1x64xf32>) outs(%14 : tensor<48x1x64xf32>) {
  ^bb0(%in0: f32, %out0: f32):
    %t0 = math.log %in0 : f32
    linalg.yield %t0 : f32
  } -> tensor<48x1x64xf32>
  %16 = tensor.empty() : tensor<48x1x64xf32>
  %17 = linalg.generic {indexing_maps = [affine_map<(d0, d1, d2) -> (d0, d1, d2)>, affine_map<(d0, d1, d2) -> (d0, d1, d2)>, affine_map<(d0, d1, d2) -> (d0, d1, d2)>], iterator_types = ["parallel", "parallel", "parallel"]} ins(%15, %5 : tensor<48x1x64xf32>, tensor<48x1x64xf32>) outs(%16 : tensor<48x1x64xf32>) {
  ^bb0(%in0: f32, %in1: f32, %out0: f32):
    %t0 = arith.addf %in0, %in1 : f32
    linalg.yield %t0 : f32
  } -> tensor<48x1x64xf32>
  return %17 : tensor<48x1x64xf32>
}
