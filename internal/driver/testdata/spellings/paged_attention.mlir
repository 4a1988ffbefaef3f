func.func @main(%arg0: tensor<8x4x128xf32>, %arg1: tensor<16x16x8x128xf32>, %arg2: tensor<16x16x8x128xf32>, %arg3: tensor<8xi64>) -> (tensor<8x4x128xf32>) {
  %0 = tensor.empty() : tensor<8x16x8x128xf32>
  %1 = linalg.generic {indexing_maps = [affine_map<(d0, d1, d2, d3) -> (d0)>, affine_map<(d0, d1, d2, d3) -> (d0, d1, d2, d3)>], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%arg3 : tensor<8xi64>) outs(%0 : tensor<8x16x8x128xf32>) {
  ^bb0(%in0: i64, %out0: f32):
    %i0 = arith.index_cast %in0 : i64 to index
    %i1 = linalg.index 1 : index
    %i2 = linalg.index 2 : index
    %i3 = linalg.index 3 : index
    %v = tensor.extract %arg1[%i0, %i1, %i2, %i3] : tensor<16x16x8x128xf32>
    linalg.yield %v : f32
  } -> tensor<8x16x8x128xf32>
  %2 = tensor.collapse_shape %1 [[0, 1], [2], [3]] : tensor<8x16x8x128xf32> into tensor<128x8x128xf32>
  %3 = tensor.empty() : tensor<8x128x128xf32>
  %4 = linalg.transpose ins(%2 : tensor<128x8x128xf32>) outs(%3 : tensor<8x128x128xf32>) permutation = [1, 0, 2]
  %5 = tensor.empty() : tensor<8x16x8x128xf32>
  %6 = linalg.generic {indexing_maps = [affine_map<(d0, d1, d2, d3) -> (d0)>, affine_map<(d0, d1, d2, d3) -> (d0, d1, d2, d3)>], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%arg3 : tensor<8xi64>) outs(%5 : tensor<8x16x8x128xf32>) {
  ^bb0(%in0: i64, %out0: f32):
    %i0 = arith.index_cast %in0 : i64 to index
    %i1 = linalg.index 1 : index
    %i2 = linalg.index 2 : index
    %i3 = linalg.index 3 : index
    %v = tensor.extract %arg2[%i0, %i1, %i2, %i3] : tensor<16x16x8x128xf32>
    linalg.yield %v : f32
  } -> tensor<8x16x8x128xf32>
  %7 = tensor.collapse_shape %6 [[0, 1], [2], [3]] : tensor<8x16x8x128xf32> into tensor<128x8x128xf32>
  %8 = tensor.empty() : tensor<8x128x128xf32>
  %9 = linalg.transpose ins(%7 : tensor<128x8x128xf32>) outs(%8 : tensor<8x128x128xf32>) permutation = [1, 0, 2]
  %10 = tensor.empty() : tensor<8x128x128xf32>
  %11 = linalg.transpose ins(%4 : tensor<8x128x128xf32>) outs(%10 : tensor<8x128x128xf32>) permutation = [0, 2, 1]
  %12 = arith.constant 0.000000000e+00 : f32
  %13 = tensor.empty() : tensor<8x4x128xf32>
  %14 = linalg.fill ins(%12 : f32) outs(%13 : tensor<8x4x128xf32>) -> tensor<8x4x128xf32>
  %15 = linalg.batch_matmul ins(%arg0, %11 : tensor<8x4x128xf32>, tensor<8x128x128xf32>) outs(%14 : tensor<8x4x128xf32>) -> tensor<8x4x128xf32>
  %16 = arith.constant 8.838834765e-02 : f32
  %17 = tensor.empty() : tensor<8x4x128xf32>
  %18 = linalg.generic {indexing_maps = [affine_map<(d0, d1, d2) -> (d0, d1, d2)>, affine_map<(d0, d1, d2) -> (d0, d1, d2)>], iterator_types = ["parallel", "parallel", "parallel"]} ins(%15 : tensor<8x4x128xf32>) outs(%17 : tensor<8x4x128xf32>) {
  ^bb0(%in0: f32, %out0: f32):
    %t0 = arith.mulf %in0, %16 : f32
    linalg.yield %t0 : f32
  } -> tensor<8x4x128xf32>
  %19 = arith.constant 0xFF800000 : f32
  %20 = tensor.empty() : tensor<8x4x1xf32>
  %21 = linalg.fill ins(%19 : f32) outs(%20 : tensor<8x4x1xf32>) -> tensor<8x4x1xf32>
  %22 = arith.constant 0 : i64
  %23 = tensor.empty() : tensor<8x4x1xi64>
  %24 = linalg.fill ins(%22 : i64) outs(%23 : tensor<8x4x1xi64>) -> tensor<8x4x1xi64>
  %25:2 = linalg.generic {indexing_maps = [affine_map<(d0, d1, d2) -> (d0, d1, d2)>, affine_map<(d0, d1, d2) -> (d0, d1, 0)>, affine_map<(d0, d1, d2) -> (d0, d1, 0)>], iterator_types = ["parallel", "parallel", "reduction"]} ins(%18 : tensor<8x4x128xf32>) outs(%21, %24 : tensor<8x4x1xf32>, tensor<8x4x1xi64>) {
  ^bb0(%in0: f32, %out0: f32, %out1: i64):
    %t0 = linalg.index 2 : index
    %t1 = arith.index_cast %t0 : index to i64
    %t2 = arith.maximumf %in0, %out0 : f32
    %t3 = arith.cmpf ogt, %in0, %out0 : f32
    %t4 = arith.select %t3, %t1, %out1 : i64
    linalg.yield %t2, %t4 : f32, i64
  } -> (tensor<8x4x1xf32>, tensor<8x4x1xi64>)
  %26 = tensor.empty() : tensor<8x4x128xf32>
  %27 = linalg.generic {indexing_maps = [affine_map<(d0, d1, d2) -> (d0, d1, d2)>, affine_map<(d0, d1, d2) -> (d0, d1, 0)>, affine_map<(d0, d1, d2) -> (d0, d1, d2)>], iterator_types = ["parallel", "parallel", "parallel"]} ins(%18, %25#0 : tensor<8x4x128xf32>, tensor<8x4x1xf32>) outs(%26 : tensor<8x4x128xf32>) {
  ^bb0(%in0: f32, %in1: f32, %out0: f32):
    %t0 = arith.subf %in0, %in1 : f32
    linalg.yield %t0 : f32
  } -> tensor<8x4x128xf32>
  %28 = tensor.empty() : tensor<8x4x128xf32>
  %29 = linalg.generic {indexing_maps = [affine_map<(d0, d1, d2) -> (d0, d1, d2)>, affine_map<(d0, d1, d2) -> (d0, d1, d2)>], iterator_types = ["parallel", "parallel", "parallel"]} ins(%27 : tensor<8x4x128xf32>) outs(%28 : tensor<8x4x128xf32>) {
  ^bb0(%in0: f32, %out0: f32):
    %t0 = math.exp %in0 : f32
    linalg.yield %t0 : f32
  } -> tensor<8x4x128xf32>
  %30 = arith.constant 0.000000000e+00 : f32
  %31 = tensor.empty() : tensor<8x4x1xf32>
  %32 = linalg.fill ins(%30 : f32) outs(%31 : tensor<8x4x1xf32>) -> tensor<8x4x1xf32>
  %33 = linalg.generic {indexing_maps = [affine_map<(d0, d1, d2) -> (d0, d1, d2)>, affine_map<(d0, d1, d2) -> (d0, d1, 0)>], iterator_types = ["parallel", "parallel", "reduction"]} ins(%29 : tensor<8x4x128xf32>) outs(%32 : tensor<8x4x1xf32>) {
  ^bb0(%in0: f32, %out0: f32):
    %t0 = arith.addf %in0, %out0 : f32
    linalg.yield %t0 : f32
  } -> tensor<8x4x1xf32>
  %34 = tensor.empty() : tensor<8x4x128xf32>
  %35 = linalg.generic {indexing_maps = [affine_map<(d0, d1, d2) -> (d0, d1, d2)>, affine_map<(d0, d1, d2) -> (d0, d1, 0)>, affine_map<(d0, d1, d2) -> (d0, d1, d2)>], iterator_types = ["parallel", "parallel", "parallel"]} ins(%29, %33 : tensor<8x4x128xf32>, tensor<8x4x1xf32>) outs(%34 : tensor<8x4x128xf32>) {
  ^bb0(%in0: f32, %in1: f32, %out0: f32):
    %t0 = arith.divf %in0, %in1 : f32
    linalg.yield %t0 : f32
  } -> tensor<8x4x128xf32>
  %36 = arith.constant 0.000000000e+00 : f32
  %37 = tensor.empty() : tensor<8x4x128xf32>
  %38 = linalg.fill ins(%36 : f32) outs(%37 : tensor<8x4x128xf32>) -> tensor<8x4x128xf32>
  %39 = linalg.batch_matmul ins(%35, %9 : tensor<8x4x128xf32>, tensor<8x128x128xf32>) outs(%38 : tensor<8x4x128xf32>) -> tensor<8x4x128xf32>
  return %39 : tensor<8x4x128xf32>
}
