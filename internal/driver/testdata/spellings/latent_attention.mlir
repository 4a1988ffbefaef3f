func.func @main(%arg0: tensor<4x32xf32>, %arg1: tensor<128x48xf32>, %arg2: tensor<4x32x48xf32>, %arg3: tensor<4x32x48xf32>) -> (tensor<4x32xf32>) {
  %0 = arith.constant 0.000000000e+00 : f32
  %1 = tensor.empty() : tensor<4x128x32xf32>
  %2 = linalg.fill ins(%0 : f32) outs(%1 : tensor<4x128x32xf32>) -> tensor<4x128x32xf32>
  %3 = linalg.generic {indexing_maps = [affine_map<(d0, d1, d2, d3) -> (d1, d3)>, affine_map<(d0, d1, d2, d3) -> (d0, d2, d3)>, affine_map<(d0, d1, d2, d3) -> (d0, d1, d2)>], iterator_types = ["parallel", "parallel", "parallel", "reduction"]} ins(%arg1, %arg2 : tensor<128x48xf32>, tensor<4x32x48xf32>) outs(%2 : tensor<4x128x32xf32>) {
  ^bb0(%in0: f32, %in1: f32, %out0: f32):
    %t1 = arith.mulf %in0, %in1 : f32
    %t2 = arith.addf %out0, %t1 : f32
    linalg.yield %t2 : f32
  } -> tensor<4x128x32xf32>
  %4 = arith.constant 0.000000000e+00 : f32
  %5 = tensor.empty() : tensor<4x128x32xf32>
  %6 = linalg.fill ins(%4 : f32) outs(%5 : tensor<4x128x32xf32>) -> tensor<4x128x32xf32>
  %7 = linalg.generic {indexing_maps = [affine_map<(d0, d1, d2, d3) -> (d1, d3)>, affine_map<(d0, d1, d2, d3) -> (d0, d2, d3)>, affine_map<(d0, d1, d2, d3) -> (d0, d1, d2)>], iterator_types = ["parallel", "parallel", "parallel", "reduction"]} ins(%arg1, %arg3 : tensor<128x48xf32>, tensor<4x32x48xf32>) outs(%6 : tensor<4x128x32xf32>) {
  ^bb0(%in0: f32, %in1: f32, %out0: f32):
    %t1 = arith.mulf %in0, %in1 : f32
    %t2 = arith.addf %out0, %t1 : f32
    linalg.yield %t2 : f32
  } -> tensor<4x128x32xf32>
  %8 = arith.constant 0.000000000e+00 : f32
  %9 = tensor.empty() : tensor<4x128xf32>
  %10 = linalg.fill ins(%8 : f32) outs(%9 : tensor<4x128xf32>) -> tensor<4x128xf32>
  %11 = linalg.generic {indexing_maps = [affine_map<(d0, d1, d2) -> (d0, d2)>, affine_map<(d0, d1, d2) -> (d0, d1, d2)>, affine_map<(d0, d1, d2) -> (d0, d1)>], iterator_types = ["parallel", "parallel", "reduction"]} ins(%arg0, %3 : tensor<4x32xf32>, tensor<4x128x32xf32>) outs(%10 : tensor<4x128xf32>) {
  ^bb0(%in0: f32, %in1: f32, %out0: f32):
    %t1 = arith.mulf %in0, %in1 : f32
    %t2 = arith.addf %out0, %t1 : f32
    linalg.yield %t2 : f32
  } -> tensor<4x128xf32>
  %12 = arith.constant 8.800000000e-02 : f32
  %13 = tensor.empty() : tensor<4x128xf32>
  %14 = linalg.generic {indexing_maps = [affine_map<(d0, d1) -> (d0, d1)>, affine_map<(d0, d1) -> (d0, d1)>], iterator_types = ["parallel", "parallel"]} ins(%11 : tensor<4x128xf32>) outs(%13 : tensor<4x128xf32>) {
  ^bb0(%in0: f32, %out0: f32):
    %t0 = arith.mulf %in0, %12 : f32
    linalg.yield %t0 : f32
  } -> tensor<4x128xf32>
  %15 = arith.constant 0xFF800000 : f32
  %16 = tensor.empty() : tensor<4x1xf32>
  %17 = linalg.fill ins(%15 : f32) outs(%16 : tensor<4x1xf32>) -> tensor<4x1xf32>
  %18 = arith.constant 0 : i64
  %19 = tensor.empty() : tensor<4x1xi64>
  %20 = linalg.fill ins(%18 : i64) outs(%19 : tensor<4x1xi64>) -> tensor<4x1xi64>
  %21:2 = linalg.generic {indexing_maps = [affine_map<(d0, d1) -> (d0, d1)>, affine_map<(d0, d1) -> (d0, 0)>, affine_map<(d0, d1) -> (d0, 0)>], iterator_types = ["parallel", "reduction"]} ins(%14 : tensor<4x128xf32>) outs(%17, %20 : tensor<4x1xf32>, tensor<4x1xi64>) {
  ^bb0(%in0: f32, %out0: f32, %out1: i64):
    %t0 = linalg.index 1 : index
    %t1 = arith.index_cast %t0 : index to i64
    %t2 = arith.maximumf %in0, %out0 : f32
    %t3 = arith.cmpf ogt, %in0, %out0 : f32
    %t4 = arith.select %t3, %t1, %out1 : i64
    linalg.yield %t2, %t4 : f32, i64
  } -> (tensor<4x1xf32>, tensor<4x1xi64>)
  %22 = tensor.empty() : tensor<4x128xf32>
  %23 = linalg.generic {indexing_maps = [affine_map<(d0, d1) -> (d0, d1)>, affine_map<(d0, d1) -> (d0, 0)>, affine_map<(d0, d1) -> (d0, d1)>], iterator_types = ["parallel", "parallel"]} ins(%14, %21#0 : tensor<4x128xf32>, tensor<4x1xf32>) outs(%22 : tensor<4x128xf32>) {
  ^bb0(%in0: f32, %in1: f32, %out0: f32):
    %t0 = arith.subf %in0, %in1 : f32
    linalg.yield %t0 : f32
  } -> tensor<4x128xf32>
  %24 = tensor.empty() : tensor<4x128xf32>
  %25 = linalg.generic {indexing_maps = [affine_map<(d0, d1) -> (d0, d1)>, affine_map<(d0, d1) -> (d0, d1)>], iterator_types = ["parallel", "parallel"]} ins(%23 : tensor<4x128xf32>) outs(%24 : tensor<4x128xf32>) {
  ^bb0(%in0: f32, %out0: f32):
    %t0 = math.exp %in0 : f32
    linalg.yield %t0 : f32
  } -> tensor<4x128xf32>
  %26 = arith.constant 0.000000000e+00 : f32
  %27 = tensor.empty() : tensor<4x1xf32>
  %28 = linalg.fill ins(%26 : f32) outs(%27 : tensor<4x1xf32>) -> tensor<4x1xf32>
  %29 = linalg.generic {indexing_maps = [affine_map<(d0, d1) -> (d0, d1)>, affine_map<(d0, d1) -> (d0, 0)>], iterator_types = ["parallel", "reduction"]} ins(%25 : tensor<4x128xf32>) outs(%28 : tensor<4x1xf32>) {
  ^bb0(%in0: f32, %out0: f32):
    %t0 = arith.addf %in0, %out0 : f32
    linalg.yield %t0 : f32
  } -> tensor<4x1xf32>
  %30 = tensor.empty() : tensor<4x128xf32>
  %31 = linalg.generic {indexing_maps = [affine_map<(d0, d1) -> (d0, d1)>, affine_map<(d0, d1) -> (d0, 0)>, affine_map<(d0, d1) -> (d0, d1)>], iterator_types = ["parallel", "parallel"]} ins(%25, %29 : tensor<4x128xf32>, tensor<4x1xf32>) outs(%30 : tensor<4x128xf32>) {
  ^bb0(%in0: f32, %in1: f32, %out0: f32):
    %t0 = arith.divf %in0, %in1 : f32
    linalg.yield %t0 : f32
  } -> tensor<4x128xf32>
  %32 = arith.constant 0.000000000e+00 : f32
  %33 = tensor.empty() : tensor<4x32xf32>
  %34 = linalg.fill ins(%32 : f32) outs(%33 : tensor<4x32xf32>) -> tensor<4x32xf32>
  %35 = linalg.generic {indexing_maps = [affine_map<(d0, d1, d2) -> (d0, d2)>, affine_map<(d0, d1, d2) -> (d0, d2, d1)>, affine_map<(d0, d1, d2) -> (d0, d1)>], iterator_types = ["parallel", "parallel", "reduction"]} ins(%31, %7 : tensor<4x128xf32>, tensor<4x128x32xf32>) outs(%34 : tensor<4x32xf32>) {
  ^bb0(%in0: f32, %in1: f32, %out0: f32):
    %t1 = arith.mulf %in0, %in1 : f32
    %t2 = arith.addf %out0, %t1 : f32
    linalg.yield %t2 : f32
  } -> tensor<4x32xf32>
  return %35 : tensor<4x32xf32>
}
