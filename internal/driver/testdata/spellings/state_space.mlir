func.func @main(%arg0: tensor<1x320x16xf32>, %arg1: tensor<1x320x16xf32>, %arg2: tensor<1x320x16xf32>, %arg3: tensor<1x320xf32>) -> (tensor<1x320x16xf32>) {
  %0 = arith.constant 0.000000000e+00 : f32
  %1 = tensor.pad %arg3 low[0, 319] high[0, 0] {
  ^bb0(%i0: index, %i1: index):
    tensor.yield %0 : f32
  } : tensor<1x320xf32> to tensor<1x639xf32>
  %2 = tensor.empty() : tensor<320xf32>
  %3 = arith.constant 0.000000000e+00 : f32
  %4 = tensor.empty() : tensor<1x320xf32>
  %5 = linalg.fill ins(%3 : f32) outs(%4 : tensor<1x320xf32>) -> tensor<1x320xf32>
  %6 = linalg.generic {indexing_maps = [affine_map<(d0, d1, d2) -> (d0, d1 + d2)>, affine_map<(d0, d1, d2) -> (d2)>, affine_map<(d0, d1, d2) -> (d0, d1)>], iterator_types = ["parallel", "parallel", "reduction"]} ins(%1, %2 : tensor<1x639xf32>, tensor<320xf32>) outs(%5 : tensor<1x320xf32>) {
  ^bb0(%in0: f32, %in1: f32, %out0: f32):
    %v = arith.addf %out0, %in0 : f32
    linalg.yield %v : f32
  } -> tensor<1x320xf32>
  %7 = tensor.empty() : tensor<1x16x320xf32>
  %8 = linalg.transpose ins(%arg1 : tensor<1x320x16xf32>) outs(%7 : tensor<1x16x320xf32>) permutation = [0, 2, 1]
  %9 = arith.constant 0.000000000e+00 : f32
  %10 = tensor.empty() : tensor<1x320x320xf32>
  %11 = linalg.fill ins(%9 : f32) outs(%10 : tensor<1x320x320xf32>) -> tensor<1x320x320xf32>
  %12 = linalg.batch_matmul ins(%arg0, %8 : tensor<1x320x16xf32>, tensor<1x16x320xf32>) outs(%11 : tensor<1x320x320xf32>) -> tensor<1x320x320xf32>
  %13 = tensor.expand_shape %6 [[0], [1, 2]] output_shape [1, 320, 1] : tensor<1x320xf32> into tensor<1x320x1xf32>
  %14 = tensor.expand_shape %6 [[0], [1, 2]] output_shape [1, 1, 320] : tensor<1x320xf32> into tensor<1x1x320xf32>
  %15 = tensor.empty() : tensor<1x320x320xf32>
  %16 = linalg.generic {indexing_maps = [affine_map<(d0, d1, d2) -> (d0, d1, 0)>, affine_map<(d0, d1, d2) -> (d0, 0, d2)>, affine_map<(d0, d1, d2) -> (d0, d1, d2)>], iterator_types = ["parallel", "parallel", "parallel"]} ins(%13, %14 : tensor<1x320x1xf32>, tensor<1x1x320xf32>) outs(%15 : tensor<1x320x320xf32>) {
  ^bb0(%in0: f32, %in1: f32, %out0: f32):
    %t0 = arith.subf %in0, %in1 : f32
    linalg.yield %t0 : f32
  } -> tensor<1x320x320xf32>
  %17 = arith.constant 0xFF800000 : f32
  %18 = tensor.empty() : tensor<1x320x320xf32>
  %19 = linalg.generic {indexing_maps = [affine_map<(d0, d1, d2) -> (d0, d1, d2)>, affine_map<(d0, d1, d2) -> (d0, d1, d2)>], iterator_types = ["parallel", "parallel", "parallel"]} ins(%16 : tensor<1x320x320xf32>) outs(%18 : tensor<1x320x320xf32>) {
  ^bb0(%in0: f32, %out0: f32):
    %t0 = linalg.index 1 : index
    %t1 = linalg.index 2 : index
    %t2 = arith.cmpi sle, %t1, %t0 : index
    %t3 = arith.select %t2, %in0, %17 : f32
    linalg.yield %t3 : f32
  } -> tensor<1x320x320xf32>
  %20 = tensor.empty() : tensor<1x320x320xf32>
  %21 = linalg.generic {indexing_maps = [affine_map<(d0, d1, d2) -> (d0, d1, d2)>, affine_map<(d0, d1, d2) -> (d0, d1, d2)>], iterator_types = ["parallel", "parallel", "parallel"]} ins(%19 : tensor<1x320x320xf32>) outs(%20 : tensor<1x320x320xf32>) {
  ^bb0(%in0: f32, %out0: f32):
    %t0 = math.exp %in0 : f32
    linalg.yield %t0 : f32
  } -> tensor<1x320x320xf32>
  %22 = tensor.empty() : tensor<1x320x320xf32>
  %23 = linalg.generic {indexing_maps = [affine_map<(d0, d1, d2) -> (d0, d1, d2)>, affine_map<(d0, d1, d2) -> (d0, d1, d2)>, affine_map<(d0, d1, d2) -> (d0, d1, d2)>], iterator_types = ["parallel", "parallel", "parallel"]} ins(%12, %21 : tensor<1x320x320xf32>, tensor<1x320x320xf32>) outs(%22 : tensor<1x320x320xf32>) {
  ^bb0(%in0: f32, %in1: f32, %out0: f32):
    %t0 = arith.mulf %in0, %in1 : f32
    linalg.yield %t0 : f32
  } -> tensor<1x320x320xf32>
  %24 = arith.constant 0.000000000e+00 : f32
  %25 = tensor.empty() : tensor<1x320x16xf32>
  %26 = linalg.fill ins(%24 : f32) outs(%25 : tensor<1x320x16xf32>) -> tensor<1x320x16xf32>
  %27 = linalg.batch_matmul ins(%23, %arg2 : tensor<1x320x320xf32>, tensor<1x320x16xf32>) outs(%26 : tensor<1x320x16xf32>) -> tensor<1x320x16xf32>
  return %27 : tensor<1x320x16xf32>
}
