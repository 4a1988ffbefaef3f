func.func @main(%arg0: tensor<1x384x16xf32>, %arg1: tensor<1x384x16xf32>, %arg2: tensor<1x384x16xf32>) -> (tensor<1x384x16xf32>) {
  %0 = tensor.empty() : tensor<1x16x384xf32>
  %1 = linalg.transpose ins(%arg1 : tensor<1x384x16xf32>) outs(%0 : tensor<1x16x384xf32>) permutation = [0, 2, 1]
  %2 = arith.constant 0.000000000e+00 : f32
  %3 = tensor.empty() : tensor<1x384x384xf32>
  %4 = linalg.fill ins(%2 : f32) outs(%3 : tensor<1x384x384xf32>) -> tensor<1x384x384xf32>
  %5 = linalg.batch_matmul ins(%arg0, %1 : tensor<1x384x16xf32>, tensor<1x16x384xf32>) outs(%4 : tensor<1x384x384xf32>) -> tensor<1x384x384xf32>
  %6 = arith.constant 2.500000000e-01 : f32
  %7 = tensor.empty() : tensor<1x384x384xf32>
  %8 = linalg.generic {indexing_maps = [affine_map<(d0, d1, d2) -> (d0, d1, d2)>, affine_map<(d0, d1, d2) -> (d0, d1, d2)>], iterator_types = ["parallel", "parallel", "parallel"]} ins(%5 : tensor<1x384x384xf32>) outs(%7 : tensor<1x384x384xf32>) {
  ^bb0(%in0: f32, %out0: f32):
    %t0 = arith.mulf %in0, %6 : f32
    linalg.yield %t0 : f32
  } -> tensor<1x384x384xf32>
  %9 = arith.constant 16 : index
  %10 = arith.constant -3.402823466e+38 : f32
  %11 = tensor.empty() : tensor<1x384x384xf32>
  %12 = linalg.generic {indexing_maps = [affine_map<(d0, d1, d2) -> (d0, d1, d2)>, affine_map<(d0, d1, d2) -> (d0, d1, d2)>], iterator_types = ["parallel", "parallel", "parallel"]} ins(%8 : tensor<1x384x384xf32>) outs(%11 : tensor<1x384x384xf32>) {
  ^bb0(%in0: f32, %out0: f32):
    %t0 = linalg.index 1 : index
    %t1 = linalg.index 2 : index
    %t2 = arith.cmpi sle, %t1, %t0 : index
    %t3 = arith.subi %t0, %t1 : index
    %t4 = arith.cmpi slt, %t3, %9 : index
    %t5 = arith.andi %t2, %t4 : i1
    %t6 = arith.select %t5, %in0, %10 : f32
    linalg.yield %t6 : f32
  } -> tensor<1x384x384xf32>
  %13 = arith.constant 0xFF800000 : f32
  %14 = tensor.empty() : tensor<1x384x1xf32>
  %15 = linalg.fill ins(%13 : f32) outs(%14 : tensor<1x384x1xf32>) -> tensor<1x384x1xf32>
  %16 = arith.constant 0 : i64
  %17 = tensor.empty() : tensor<1x384x1xi64>
  %18 = linalg.fill ins(%16 : i64) outs(%17 : tensor<1x384x1xi64>) -> tensor<1x384x1xi64>
  %19:2 = linalg.generic {indexing_maps = [affine_map<(d0, d1, d2) -> (d0, d1, d2)>, affine_map<(d0, d1, d2) -> (d0, d1, 0)>, affine_map<(d0, d1, d2) -> (d0, d1, 0)>], iterator_types = ["parallel", "parallel", "reduction"]} ins(%12 : tensor<1x384x384xf32>) outs(%15, %18 : tensor<1x384x1xf32>, tensor<1x384x1xi64>) {
  ^bb0(%in0: f32, %out0: f32, %out1: i64):
    %t0 = linalg.index 2 : index
    %t1 = arith.index_cast %t0 : index to i64
    %t2 = arith.maximumf %in0, %out0 : f32
    %t3 = arith.cmpf ogt, %in0, %out0 : f32
    %t4 = arith.select %t3, %t1, %out1 : i64
    linalg.yield %t2, %t4 : f32, i64
  } -> (tensor<1x384x1xf32>, tensor<1x384x1xi64>)
  %20 = tensor.empty() : tensor<1x384x384xf32>
  %21 = linalg.generic {indexing_maps = [affine_map<(d0, d1, d2) -> (d0, d1, d2)>, affine_map<(d0, d1, d2) -> (d0, d1, 0)>, affine_map<(d0, d1, d2) -> (d0, d1, d2)>], iterator_types = ["parallel", "parallel", "parallel"]} ins(%12, %19#0 : tensor<1x384x384xf32>, tensor<1x384x1xf32>) outs(%20 : tensor<1x384x384xf32>) {
  ^bb0(%in0: f32, %in1: f32, %out0: f32):
    %t0 = arith.subf %in0, %in1 : f32
    linalg.yield %t0 : f32
  } -> tensor<1x384x384xf32>
  %22 = tensor.empty() : tensor<1x384x384xf32>
  %23 = linalg.generic {indexing_maps = [affine_map<(d0, d1, d2) -> (d0, d1, d2)>, affine_map<(d0, d1, d2) -> (d0, d1, d2)>], iterator_types = ["parallel", "parallel", "parallel"]} ins(%21 : tensor<1x384x384xf32>) outs(%22 : tensor<1x384x384xf32>) {
  ^bb0(%in0: f32, %out0: f32):
    %t0 = math.exp %in0 : f32
    linalg.yield %t0 : f32
  } -> tensor<1x384x384xf32>
  %24 = arith.constant 0.000000000e+00 : f32
  %25 = tensor.empty() : tensor<1x384x1xf32>
  %26 = linalg.fill ins(%24 : f32) outs(%25 : tensor<1x384x1xf32>) -> tensor<1x384x1xf32>
  %27 = linalg.generic {indexing_maps = [affine_map<(d0, d1, d2) -> (d0, d1, d2)>, affine_map<(d0, d1, d2) -> (d0, d1, 0)>], iterator_types = ["parallel", "parallel", "reduction"]} ins(%23 : tensor<1x384x384xf32>) outs(%26 : tensor<1x384x1xf32>) {
  ^bb0(%in0: f32, %out0: f32):
    %t0 = arith.addf %in0, %out0 : f32
    linalg.yield %t0 : f32
  } -> tensor<1x384x1xf32>
  %28 = tensor.empty() : tensor<1x384x384xf32>
  %29 = linalg.generic {indexing_maps = [affine_map<(d0, d1, d2) -> (d0, d1, d2)>, affine_map<(d0, d1, d2) -> (d0, d1, 0)>, affine_map<(d0, d1, d2) -> (d0, d1, d2)>], iterator_types = ["parallel", "parallel", "parallel"]} ins(%23, %27 : tensor<1x384x384xf32>, tensor<1x384x1xf32>) outs(%28 : tensor<1x384x384xf32>) {
  ^bb0(%in0: f32, %in1: f32, %out0: f32):
    %t0 = arith.divf %in0, %in1 : f32
    linalg.yield %t0 : f32
  } -> tensor<1x384x384xf32>
  %30 = arith.constant 0.000000000e+00 : f32
  %31 = tensor.empty() : tensor<1x384x16xf32>
  %32 = linalg.fill ins(%30 : f32) outs(%31 : tensor<1x384x16xf32>) -> tensor<1x384x16xf32>
  %33 = linalg.batch_matmul ins(%29, %arg2 : tensor<1x384x384xf32>, tensor<1x384x16xf32>) outs(%32 : tensor<1x384x16xf32>) -> tensor<1x384x16xf32>
  return %33 : tensor<1x384x16xf32>
}
