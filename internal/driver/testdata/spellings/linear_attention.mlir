func.func @main(%arg0: tensor<2x192x16xf32>, %arg1: tensor<2x192x16xf32>, %arg2: tensor<2x192x16xf32>) -> (tensor<2x192x16xf32>) {
  %0 = tensor.empty() : tensor<2x16x192xf32>
  %1 = linalg.transpose ins(%arg1 : tensor<2x192x16xf32>) outs(%0 : tensor<2x16x192xf32>) permutation = [0, 2, 1]
  %2 = arith.constant 0.000000000e+00 : f32
  %3 = tensor.empty() : tensor<2x192x192xf32>
  %4 = linalg.fill ins(%2 : f32) outs(%3 : tensor<2x192x192xf32>) -> tensor<2x192x192xf32>
  %5 = linalg.batch_matmul ins(%arg0, %1 : tensor<2x192x16xf32>, tensor<2x16x192xf32>) outs(%4 : tensor<2x192x192xf32>) -> tensor<2x192x192xf32>
  %6 = arith.constant 0.000000000e+00 : f32
  %7 = tensor.empty() : tensor<2x192x16xf32>
  %8 = linalg.fill ins(%6 : f32) outs(%7 : tensor<2x192x16xf32>) -> tensor<2x192x16xf32>
  %9 = linalg.batch_matmul ins(%5, %arg2 : tensor<2x192x192xf32>, tensor<2x192x16xf32>) outs(%8 : tensor<2x192x16xf32>) -> tensor<2x192x16xf32>
  return %9 : tensor<2x192x16xf32>
}
