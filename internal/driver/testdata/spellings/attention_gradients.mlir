func.func @main(%arg0: tensor<2x128x16xf32>, %arg1: tensor<2x128x16xf32>, %arg2: tensor<2x128x16xf32>, %arg3: tensor<2x128x16xf32>) -> (tensor<2x128x16xf32>, tensor<2x128x16xf32>, tensor<2x128x16xf32>) {
  %0 = tensor.empty() : tensor<2x16x128xf32>
  %1 = linalg.transpose ins(%arg1 : tensor<2x128x16xf32>) outs(%0 : tensor<2x16x128xf32>) permutation = [0, 2, 1]
  %2 = arith.constant 0.000000000e+00 : f32
  %3 = tensor.empty() : tensor<2x128x128xf32>
  %4 = linalg.fill ins(%2 : f32) outs(%3 : tensor<2x128x128xf32>) -> tensor<2x128x128xf32>
  %5 = linalg.batch_matmul ins(%arg0, %1 : tensor<2x128x16xf32>, tensor<2x16x128xf32>) outs(%4 : tensor<2x128x128xf32>) -> tensor<2x128x128xf32>
  %6 = arith.constant 2.500000000e-01 : f32
  %7 = tensor.empty() : tensor<2x128x128xf32>
  %8 = linalg.generic {indexing_maps = [affine_map<(d0, d1, d2) -> (d0, d1, d2)>, affine_map<(d0, d1, d2) -> (d0, d1, d2)>], iterator_types = ["parallel", "parallel", "parallel"]} ins(%5 : tensor<2x128x128xf32>) outs(%7 : tensor<2x128x128xf32>) {
  ^bb0(%in0: f32, %out0: f32):
    %t0 = arith.mulf %in0, %6 : f32
    linalg.yield %t0 : f32
  } -> tensor<2x128x128xf32>
  %9 = arith.constant 0xFF800000 : f32
  %10 = tensor.empty() : tensor<2x128x128xf32>
  %11 = linalg.generic {indexing_maps = [affine_map<(d0, d1, d2) -> (d0, d1, d2)>, affine_map<(d0, d1, d2) -> (d0, d1, d2)>], iterator_types = ["parallel", "parallel", "parallel"]} ins(%8 : tensor<2x128x128xf32>) outs(%10 : tensor<2x128x128xf32>) {
  ^bb0(%in0: f32, %out0: f32):
    %t0 = linalg.index 1 : index
    %t1 = linalg.index 2 : index
    %t2 = arith.cmpi sle, %t1, %t0 : index
    %t3 = arith.select %t2, %in0, %9 : f32
    linalg.yield %t3 : f32
  } -> tensor<2x128x128xf32>
  %12 = arith.constant 0xFF800000 : f32
  %13 = tensor.empty() : tensor<2x128x1xf32>
  %14 = linalg.fill ins(%12 : f32) outs(%13 : tensor<2x128x1xf32>) -> tensor<2x128x1xf32>
  %15 = arith.constant 0 : i64
  %16 = tensor.empty() : tensor<2x128x1xi64>
  %17 = linalg.fill ins(%15 : i64) outs(%16 : tensor<2x128x1xi64>) -> tensor<2x128x1xi64>
  %18:2 = linalg.generic {indexing_maps = [affine_map<(d0, d1, d2) -> (d0, d1, d2)>, affine_map<(d0, d1, d2) -> (d0, d1, 0)>, affine_map<(d0, d1, d2) -> (d0, d1, 0)>], iterator_types = ["parallel", "parallel", "reduction"]} ins(%11 : tensor<2x128x128xf32>) outs(%14, %17 : tensor<2x128x1xf32>, tensor<2x128x1xi64>) {
  ^bb0(%in0: f32, %out0: f32, %out1: i64):
    %t0 = linalg.index 2 : index
    %t1 = arith.index_cast %t0 : index to i64
    %t2 = arith.maximumf %in0, %out0 : f32
    %t3 = arith.cmpf ogt, %in0, %out0 : f32
    %t4 = arith.select %t3, %t1, %out1 : i64
    linalg.yield %t2, %t4 : f32, i64
  } -> (tensor<2x128x1xf32>, tensor<2x128x1xi64>)
  %19 = tensor.empty() : tensor<2x128x128xf32>
  %20 = linalg.generic {indexing_maps = [affine_map<(d0, d1, d2) -> (d0, d1, d2)>, affine_map<(d0, d1, d2) -> (d0, d1, 0)>, affine_map<(d0, d1, d2) -> (d0, d1, d2)>], iterator_types = ["parallel", "parallel", "parallel"]} ins(%11, %18#0 : tensor<2x128x128xf32>, tensor<2x128x1xf32>) outs(%19 : tensor<2x128x128xf32>) {
  ^bb0(%in0: f32, %in1: f32, %out0: f32):
    %t0 = arith.subf %in0, %in1 : f32
    linalg.yield %t0 : f32
  } -> tensor<2x128x128xf32>
  %21 = tensor.empty() : tensor<2x128x128xf32>
  %22 = linalg.generic {indexing_maps = [affine_map<(d0, d1, d2) -> (d0, d1, d2)>, affine_map<(d0, d1, d2) -> (d0, d1, d2)>], iterator_types = ["parallel", "parallel", "parallel"]} ins(%20 : tensor<2x128x128xf32>) outs(%21 : tensor<2x128x128xf32>) {
  ^bb0(%in0: f32, %out0: f32):
    %t0 = math.exp %in0 : f32
    linalg.yield %t0 : f32
  } -> tensor<2x128x128xf32>
  %23 = arith.constant 0.000000000e+00 : f32
  %24 = tensor.empty() : tensor<2x128x1xf32>
  %25 = linalg.fill ins(%23 : f32) outs(%24 : tensor<2x128x1xf32>) -> tensor<2x128x1xf32>
  %26 = linalg.generic {indexing_maps = [affine_map<(d0, d1, d2) -> (d0, d1, d2)>, affine_map<(d0, d1, d2) -> (d0, d1, 0)>], iterator_types = ["parallel", "parallel", "reduction"]} ins(%22 : tensor<2x128x128xf32>) outs(%25 : tensor<2x128x1xf32>) {
  ^bb0(%in0: f32, %out0: f32):
    %t0 = arith.addf %in0, %out0 : f32
    linalg.yield %t0 : f32
  } -> tensor<2x128x1xf32>
  %27 = tensor.empty() : tensor<2x128x128xf32>
  %28 = linalg.generic {indexing_maps = [affine_map<(d0, d1, d2) -> (d0, d1, d2)>, affine_map<(d0, d1, d2) -> (d0, d1, 0)>, affine_map<(d0, d1, d2) -> (d0, d1, d2)>], iterator_types = ["parallel", "parallel", "parallel"]} ins(%22, %26 : tensor<2x128x128xf32>, tensor<2x128x1xf32>) outs(%27 : tensor<2x128x128xf32>) {
  ^bb0(%in0: f32, %in1: f32, %out0: f32):
    %t0 = arith.divf %in0, %in1 : f32
    linalg.yield %t0 : f32
  } -> tensor<2x128x128xf32>
  %29 = tensor.empty() : tensor<2x16x128xf32>
  %30 = linalg.transpose ins(%arg2 : tensor<2x128x16xf32>) outs(%29 : tensor<2x16x128xf32>) permutation = [0, 2, 1]
  %31 = arith.constant 0.000000000e+00 : f32
  %32 = tensor.empty() : tensor<2x128x128xf32>
  %33 = linalg.fill ins(%31 : f32) outs(%32 : tensor<2x128x128xf32>) -> tensor<2x128x128xf32>
  %34 = linalg.batch_matmul ins(%arg3, %30 : tensor<2x128x16xf32>, tensor<2x16x128xf32>) outs(%33 : tensor<2x128x128xf32>) -> tensor<2x128x128xf32>
  %35 = tensor.empty() : tensor<2x128x128xf32>
  %36 = linalg.generic {indexing_maps = [affine_map<(d0, d1, d2) -> (d0, d1, d2)>, affine_map<(d0, d1, d2) -> (d0, d1, d2)>, affine_map<(d0, d1, d2) -> (d0, d1, d2)>], iterator_types = ["parallel", "parallel", "parallel"]} ins(%28, %34 : tensor<2x128x128xf32>, tensor<2x128x128xf32>) outs(%35 : tensor<2x128x128xf32>) {
  ^bb0(%in0: f32, %in1: f32, %out0: f32):
    %t0 = arith.mulf %in0, %in1 : f32
    linalg.yield %t0 : f32
  } -> tensor<2x128x128xf32>
  %37 = arith.constant 0.000000000e+00 : f32
  %38 = tensor.empty() : tensor<2x128x1xf32>
  %39 = linalg.fill ins(%37 : f32) outs(%38 : tensor<2x128x1xf32>) -> tensor<2x128x1xf32>
  %40 = linalg.generic {indexing_maps = [affine_map<(d0, d1, d2) -> (d0, d1, d2)>, affine_map<(d0, d1, d2) -> (d0, d1, 0)>], iterator_types = ["parallel", "parallel", "reduction"]} ins(%36 : tensor<2x128x128xf32>) outs(%39 : tensor<2x128x1xf32>) {
  ^bb0(%in0: f32, %out0: f32):
    %t0 = arith.addf %in0, %out0 : f32
    linalg.yield %t0 : f32
  } -> tensor<2x128x1xf32>
  %41 = tensor.empty() : tensor<2x128x128xf32>
  %42 = linalg.generic {indexing_maps = [affine_map<(d0, d1, d2) -> (d0, d1, d2)>, affine_map<(d0, d1, d2) -> (d0, d1, 0)>, affine_map<(d0, d1, d2) -> (d0, d1, d2)>], iterator_types = ["parallel", "parallel", "parallel"]} ins(%34, %40 : tensor<2x128x128xf32>, tensor<2x128x1xf32>) outs(%41 : tensor<2x128x128xf32>) {
  ^bb0(%in0: f32, %in1: f32, %out0: f32):
    %t0 = arith.subf %in0, %in1 : f32
    linalg.yield %t0 : f32
  } -> tensor<2x128x128xf32>
  %43 = tensor.empty() : tensor<2x128x128xf32>
  %44 = linalg.generic {indexing_maps = [affine_map<(d0, d1, d2) -> (d0, d1, d2)>, affine_map<(d0, d1, d2) -> (d0, d1, d2)>, affine_map<(d0, d1, d2) -> (d0, d1, d2)>], iterator_types = ["parallel", "parallel", "parallel"]} ins(%28, %42 : tensor<2x128x128xf32>, tensor<2x128x128xf32>) outs(%43 : tensor<2x128x128xf32>) {
  ^bb0(%in0: f32, %in1: f32, %out0: f32):
    %t0 = arith.mulf %in0, %in1 : f32
    linalg.yield %t0 : f32
  } -> tensor<2x128x128xf32>
  %45 = arith.constant 2.500000000e-01 : f32
  %46 = tensor.empty() : tensor<2x128x128xf32>
  %47 = linalg.generic {indexing_maps = [affine_map<(d0, d1, d2) -> (d0, d1, d2)>, affine_map<(d0, d1, d2) -> (d0, d1, d2)>], iterator_types = ["parallel", "parallel", "parallel"]} ins(%44 : tensor<2x128x128xf32>) outs(%46 : tensor<2x128x128xf32>) {
  ^bb0(%in0: f32, %out0: f32):
    %t0 = arith.mulf %in0, %45 : f32
    linalg.yield %t0 : f32
  } -> tensor<2x128x128xf32>
  %48 = arith.constant 0.000000000e+00 : f32
  %49 = tensor.empty() : tensor<2x128x16xf32>
  %50 = linalg.fill ins(%48 : f32) outs(%49 : tensor<2x128x16xf32>) -> tensor<2x128x16xf32>
  %51 = linalg.batch_matmul ins(%47, %arg1 : tensor<2x128x128xf32>, tensor<2x128x16xf32>) outs(%50 : tensor<2x128x16xf32>) -> tensor<2x128x16xf32>
  %52 = tensor.empty() : tensor<2x128x128xf32>
  %53 = linalg.transpose ins(%47 : tensor<2x128x128xf32>) outs(%52 : tensor<2x128x128xf32>) permutation = [0, 2, 1]
  %54 = arith.constant 0.000000000e+00 : f32
  %55 = tensor.empty() : tensor<2x128x16xf32>
  %56 = linalg.fill ins(%54 : f32) outs(%55 : tensor<2x128x16xf32>) -> tensor<2x128x16xf32>
  %57 = linalg.batch_matmul ins(%53, %arg0 : tensor<2x128x128xf32>, tensor<2x128x16xf32>) outs(%56 : tensor<2x128x16xf32>) -> tensor<2x128x16xf32>
  %58 = tensor.empty() : tensor<2x128x128xf32>
  %59 = linalg.transpose ins(%28 : tensor<2x128x128xf32>) outs(%58 : tensor<2x128x128xf32>) permutation = [0, 2, 1]
  %60 = arith.constant 0.000000000e+00 : f32
  %61 = tensor.empty() : tensor<2x128x16xf32>
  %62 = linalg.fill ins(%60 : f32) outs(%61 : tensor<2x128x16xf32>) -> tensor<2x128x16xf32>
  %63 = linalg.batch_matmul ins(%59, %arg3 : tensor<2x128x128xf32>, tensor<2x128x16xf32>) outs(%62 : tensor<2x128x16xf32>) -> tensor<2x128x16xf32>
  return %51, %57, %63 : tensor<2x128x16xf32>, tensor<2x128x16xf32>, tensor<2x128x16xf32>
}
