func.func @main(%arg0: tensor<96x96xf32>, %arg1: tensor<96x96xf32>, %arg2: tensor<96x4xf32>) -> (tensor<96x4xf32>) {
  %0 = arith.constant 0.000000000e+00 : f32
  %1 = tensor.empty() : tensor<96x96xf32>
  %2 = linalg.fill ins(%0 : f32) outs(%1 : tensor<96x96xf32>) -> tensor<96x96xf32>
  %3 = linalg.matmul ins(%arg0, %arg1 : tensor<96x96xf32>, tensor<96x96xf32>) outs(%2 : tensor<96x96xf32>) -> tensor<96x96xf32>
  %4 = arith.constant 0.000000000e+00 : f32
  %5 = tensor.empty() : tensor<96x4xf32>
  %6 = linalg.fill ins(%4 : f32) outs(%5 : tensor<96x4xf32>) -> tensor<96x4xf32>
  %7 = linalg.matmul ins(%3, %arg2 : tensor<96x96xf32>, tensor<96x4xf32>) outs(%6 : tensor<96x4xf32>) -> tensor<96x4xf32>
  return %7 : tensor<96x4xf32>
}
