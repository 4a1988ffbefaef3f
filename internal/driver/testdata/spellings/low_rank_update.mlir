func.func @main(%arg0: tensor<4x192xf32>, %arg1: tensor<192x192xf32>, %arg2: tensor<192x16xf32>, %arg3: tensor<16x192xf32>) -> (tensor<4x192xf32>) {
  %0 = arith.constant 0.000000000e+00 : f32
  %1 = tensor.empty() : tensor<192x192xf32>
  %2 = linalg.fill ins(%0 : f32) outs(%1 : tensor<192x192xf32>) -> tensor<192x192xf32>
  %3 = linalg.matmul ins(%arg2, %arg3 : tensor<192x16xf32>, tensor<16x192xf32>) outs(%2 : tensor<192x192xf32>) -> tensor<192x192xf32>
  %4 = tensor.empty() : tensor<192x192xf32>
  %5 = linalg.generic {indexing_maps = [affine_map<(d0, d1) -> (d0, d1)>, affine_map<(d0, d1) -> (d0, d1)>, affine_map<(d0, d1) -> (d0, d1)>], iterator_types = ["parallel", "parallel"]} ins(%arg1, %3 : tensor<192x192xf32>, tensor<192x192xf32>) outs(%4 : tensor<192x192xf32>) {
  ^bb0(%in0: f32, %in1: f32, %out0: f32):
    %t0 = arith.addf %in0, %in1 : f32
    linalg.yield %t0 : f32
  } -> tensor<192x192xf32>
  %6 = arith.constant 0.000000000e+00 : f32
  %7 = tensor.empty() : tensor<4x192xf32>
  %8 = linalg.fill ins(%6 : f32) outs(%7 : tensor<4x192xf32>) -> tensor<4x192xf32>
  %9 = linalg.matmul ins(%arg0, %5 : tensor<4x192xf32>, tensor<192x192xf32>) outs(%8 : tensor<4x192xf32>) -> tensor<4x192xf32>
  return %9 : tensor<4x192xf32>
}
