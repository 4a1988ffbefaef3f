func.func @main(%arg0: tensor<1x320x16xf32>, %arg1: tensor<1x320x16xf32>, %arg2: tensor<1x320x16xf32>) -> (tensor<1x320x16xf32>) {
  %0 = tensor.empty() : tensor<1x16x320xf32>
  %1 = linalg.transpose ins(%arg1 : tensor<1x320x16xf32>) outs(%0 : tensor<1x16x320xf32>) permutation = [0, 2, 1]
  %2 = arith.constant 0.000000000e+00 : f32
  %3 = tensor.empty() : tensor<1x320x320xf32>
  %4 = linalg.fill ins(%2 : f32) outs(%3 : tensor<1x320x320xf32>) -> tensor<1x320x320xf32>
  %5 = linalg.batch_matmul ins(%arg0, %1 : tensor<1x320x16xf32>, tensor<1x16x320xf32>) outs(%4 : tensor<1x320x320xf32>) -> tensor<1x320x320xf32>
  %6 = arith.constant 0.000000000e+00 : f32
  %7 = tensor.empty() : tensor<1x320x320xf32>
  %8 = linalg.generic {indexing_maps = [affine_map<(d0, d1, d2) -> (d0, d1, d2)>, affine_map<(d0, d1, d2) -> (d0, d1, d2)>], iterator_types = ["parallel", "parallel", "parallel"]} ins(%5 : tensor<1x320x320xf32>) outs(%7 : tensor<1x320x320xf32>) {
  ^bb0(%in0: f32, %out0: f32):
    %t0 = linalg.index 1 : index
    %t1 = linalg.index 2 : index
    %t2 = arith.cmpi sle, %t1, %t0 : index
    %t3 = arith.select %t2, %in0, %6 : f32
    linalg.yield %t3 : f32
  } -> tensor<1x320x320xf32>
  %9 = arith.constant 0.000000000e+00 : f32
  %10 = tensor.empty() : tensor<1x320x16xf32>
  %11 = linalg.fill ins(%9 : f32) outs(%10 : tensor<1x320x16xf32>) -> tensor<1x320x16xf32>
  %12 = linalg.batch_matmul ins(%8, %arg2 : tensor<1x320x320xf32>, tensor<1x320x16xf32>) outs(%11 : tensor<1x320x16xf32>) -> tensor<1x320x16xf32>
  return %12 : tensor<1x320x16xf32>
}
