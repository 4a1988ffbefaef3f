func.func @main(%arg0: tensor<64x16xf32>, %arg1: tensor<1000x16xf32>, %arg2: tensor<64xi64>) -> (tensor<64xf32>) {
  %0 = tensor.empty() : tensor<16x1000xf32>
  %1 = linalg.transpose ins(%arg1 : tensor<1000x16xf32>) outs(%0 : tensor<16x1000xf32>) permutation = [1, 0]
  %2 = arith.constant 0.000000000e+00 : f32
  %3 = tensor.empty() : tensor<64x1000xf32>
  %4 = linalg.fill ins(%2 : f32) outs(%3 : tensor<64x1000xf32>) -> tensor<64x1000xf32>
  %5 = linalg.matmul ins(%arg0, %1 : tensor<64x16xf32>, tensor<16x1000xf32>) outs(%4 : tensor<64x1000xf32>) -> tensor<64x1000xf32>
  %6 = arith.constant 0xFF800000 : f32
  %7 = tensor.empty() : tensor<64x1xf32>
  %8 = linalg.fill ins(%6 : f32) outs(%7 : tensor<64x1xf32>) -> tensor<64x1xf32>
  %9 = arith.constant 0 : i64
  %10 = tensor.empty() : tensor<64x1xi64>
  %11 = linalg.fill ins(%9 : i64) outs(%10 : tensor<64x1xi64>) -> tensor<64x1xi64>
  %12:2 = linalg.generic {indexing_maps = [affine_map<(d0, d1) -> (d0, d1)>, affine_map<(d0, d1) -> (d0, 0)>, affine_map<(d0, d1) -> (d0, 0)>], iterator_types = ["parallel", "reduction"]} ins(%5 : tensor<64x1000xf32>) outs(%8, %11 : tensor<64x1xf32>, tensor<64x1xi64>) {
  ^bb0(%in0: f32, %out0: f32, %out1: i64):
    %t0 = linalg.index 1 : index
    %t1 = arith.index_cast %t0 : index to i64
    %t2 = arith.maximumf %in0, %out0 : f32
    %t3 = arith.cmpf ogt, %in0, %out0 : f32
    %t4 = arith.select %t3, %t1, %out1 : i64
    linalg.yield %t2, %t4 : f32, i64
  } -> (tensor<64x1xf32>, tensor<64x1xi64>)
  %13 = tensor.empty() : tensor<64x1000xf32>
  %14 = linalg.generic {indexing_maps = [affine_map<(d0, d1) -> (d0, d1)>, affine_map<(d0, d1) -> (d0, 0)>, affine_map<(d0, d1) -> (d0, d1)>], iterator_types = ["parallel", "parallel"]} ins(%5, %12#0 : tensor<64x1000xf32>, tensor<64x1xf32>) outs(%13 : tensor<64x1000xf32>) {
  ^bb0(%in0: f32, %in1: f32, %out0: f32):
    %t0 = arith.subf %in0, %in1 : f32
    linalg.yield %t0 : f32
  } -> tensor<64x1000xf32>
  %15 = tensor.empty() : tensor<64x1000xf32>
  %16 = linalg.generic {indexing_maps = [affine_map<(d0, d1) -> (d0, d1)>, affine_map<(d0, d1) -> (d0, d1)>], iterator_types = ["parallel", "parallel"]} ins(%14 : tensor<64x1000xf32>) outs(%15 : tensor<64x1000xf32>) {
  ^bb0(%in0: f32, %out0: f32):
    %t0 = math.exp %in0 : f32
    linalg.yield %t0 : f32
  } -> tensor<64x1000xf32>
  %17 = arith.constant 0.000000000e+00 : f32
  %18 = tensor.empty() : tensor<64x1xf32>
  %19 = linalg.fill ins(%17 : f32) outs(%18 : tensor<64x1xf32>) -> tensor<64x1xf32>
  %20 = linalg.generic {indexing_maps = [affine_map<(d0, d1) -> (d0, d1)>, affine_map<(d0, d1) -> (d0, 0)>], iterator_types = ["parallel", "reduction"]} ins(%16 : tensor<64x1000xf32>) outs(%19 : tensor<64x1xf32>) {
  ^bb0(%in0: f32, %out0: f32):
    %t0 = arith.addf %in0, %out0 : f32
    linalg.yield %t0 : f32
  } -> tensor<64x1xf32>
  %21 = tensor.empty() : tensor<64x1xf32>
  %22 = linalg.generic {indexing_maps = [affine_map<(d0, d1) -> (d0, d1)>, affine_map<(d0, d1) -> (d0, d1)>], iterator_types = ["parallel", "parallel"]} ins(%20 : tensor<64x1xf32>) outs(%21 : tensor<64x1xf32>) {
  ^bb0(%in0: f32, %out0: f32):
    %t0 = math.log %in0 : f32
    linalg.yield %t0 : f32
  } -> tensor<64x1xf32>
  %23 = tensor.empty() : tensor<64x1000xf32>
  %24 = linalg.generic {indexing_maps = [affine_map<(d0, d1) -> (d0, d1)>, affine_map<(d0, d1) -> (d0, 0)>, affine_map<(d0, d1) -> (d0, d1)>], iterator_types = ["parallel", "parallel"]} ins(%14, %22 : tensor<64x1000xf32>, tensor<64x1xf32>) outs(%23 : tensor<64x1000xf32>) {
  ^bb0(%in0: f32, %in1: f32, %out0: f32):
    %t0 = arith.subf %in0, %in1 : f32
    linalg.yield %t0 : f32
  } -> tensor<64x1000xf32>
  %25 = tensor.empty() : tensor<64xf32>
  %26 = linalg.generic {indexing_maps = [affine_map<(d0) -> (d0)>, affine_map<(d0) -> (d0)>], iterator_types = ["parallel"]} ins(%arg2 : tensor<64xi64>) outs(%25 : tensor<64xf32>) {
  ^bb0(%in0: i64, %out0: f32):
    %j = arith.index_cast %in0 : i64 to index
    %i = linalg.index 0 : index
    %v = tensor.extract %24[%i, %j] : tensor<64x1000xf32>
    linalg.yield %v : f32
  } -> tensor<64xf32>
  %27 = tensor.empty() : tensor<64xf32>
  %28 = linalg.generic {indexing_maps = [affine_map<(d0) -> (d0)>, affine_map<(d0) -> (d0)>], iterator_types = ["parallel"]} ins(%26 : tensor<64xf32>) outs(%27 : tensor<64xf32>) {
  ^bb0(%in0: f32, %out0: f32):
    %t0 = arith.negf %in0 : f32
    linalg.yield %t0 : f32
  } -> tensor<64xf32>
  return %28 : tensor<64xf32>
}
