func.func @main(%arg0: tensor<97x1xf32>, %arg1: tensor<97x97xf32>, %arg2: tensor<1x97xf32>) -> (tensor<f32>, tensor<1x97xf32>) {
  %cst0 = arith.constant 2.00000000e+00 : f32
  %cst1 = arith.constant 0xFF800000 : f32
  %cst2 = arith.constant 0.00000000e+00 : f32
  %cst3 = arith.constant 9.70000000e+01 : f32
  %cst4 = arith.constant 1.00000005e-03 : f32
  %0 = tensor.empty() : tensor<97x1xf32>
  %1 = linalg.generic {indexing_maps = [affine_map<(d0, d1) -> (d0, d1)>, affine_map<(d0, d1) -> (d0, d1)>], iterator_types = ["parallel", "parallel"]} ins(%arg0 : tensor<97x1xf32>) outs(%0 : tensor<97x1xf32>) {
  ^bb0(%2: f32, %3: f32):
    %4 = arith.addf %2, %cst0 : f32
    linalg.yield %4 : f32
  } -> tensor<97x1xf32>
  %5 = tensor.empty() : tensor<f32>
  %6 = linalg.fill ins(%cst1 : f32) outs(%5 : tensor<f32>) -> tensor<f32>
  %7 = linalg.generic {indexing_maps = [affine_map<(d0, d1) -> (d0, d1)>, affine_map<(d0, d1) -> ()>], iterator_types = ["reduction", "reduction"]} ins(%1 : tensor<97x1xf32>) outs(%6 : tensor<f32>) {
  ^bb0(%8: f32, %9: f32):
    %10 = arith.maximumf %8, %9 : f32
    linalg.yield %10 : f32
  } -> tensor<f32>
  %11 = linalg.matmul ins(%1, %arg2 : tensor<97x1xf32>, tensor<1x97xf32>) outs(%arg1 : tensor<97x97xf32>) -> tensor<97x97xf32>
  %12 = tensor.empty() : tensor<1x97xf32>
  %13 = linalg.fill ins(%cst2 : f32) outs(%12 : tensor<1x97xf32>) -> tensor<1x97xf32>
  %14 = linalg.generic {indexing_maps = [affine_map<(d0, d1) -> (d0, d1)>, affine_map<(d0, d1) -> (0, d1)>], iterator_types = ["reduction", "parallel"]} ins(%11 : tensor<97x97xf32>) outs(%13 : tensor<1x97xf32>) {
  ^bb0(%15: f32, %16: f32):
    %17 = arith.addf %15, %16 : f32
    linalg.yield %17 : f32
  } -> tensor<1x97xf32>
  %18 = tensor.empty() : tensor<1x97xf32>
  %19 = linalg.generic {indexing_maps = [affine_map<(d0, d1) -> (d0, d1)>, affine_map<(d0, d1) -> (d0, d1)>], iterator_types = ["parallel", "parallel"]} ins(%14 : tensor<1x97xf32>) outs(%18 : tensor<1x97xf32>) {
  ^bb0(%20: f32, %21: f32):
    %22 = arith.divf %20, %cst3 : f32
    linalg.yield %22 : f32
  } -> tensor<1x97xf32>
  %23 = tensor.empty() : tensor<97x97xf32>
  %24 = linalg.generic {indexing_maps = [affine_map<(d0, d1) -> (d0, d1)>, affine_map<(d0, d1) -> (0, d1)>, affine_map<(d0, d1) -> (d0, d1)>], iterator_types = ["parallel", "parallel"]} ins(%11, %19 : tensor<97x97xf32>, tensor<1x97xf32>) outs(%23 : tensor<97x97xf32>) {
  ^bb0(%25: f32, %26: f32, %27: f32):
    %28 = arith.subf %25, %26 : f32
    linalg.yield %28 : f32
  } -> tensor<97x97xf32>
  %29 = tensor.empty() : tensor<97x97xf32>
  %30 = linalg.generic {indexing_maps = [affine_map<(d0, d1) -> (d0, d1)>, affine_map<(d0, d1) -> (d0, d1)>, affine_map<(d0, d1) -> (d0, d1)>], iterator_types = ["parallel", "parallel"]} ins(%24, %24 : tensor<97x97xf32>, tensor<97x97xf32>) outs(%29 : tensor<97x97xf32>) {
  ^bb0(%31: f32, %32: f32, %33: f32):
    %34 = arith.mulf %31, %32 : f32
    linalg.yield %34 : f32
  } -> tensor<97x97xf32>
  %35 = tensor.empty() : tensor<1x97xf32>
  %36 = linalg.fill ins(%cst2 : f32) outs(%35 : tensor<1x97xf32>) -> tensor<1x97xf32>
  %37 = linalg.generic {indexing_maps = [affine_map<(d0, d1) -> (d0, d1)>, affine_map<(d0, d1) -> (0, d1)>], iterator_types = ["reduction", "parallel"]} ins(%30 : tensor<97x97xf32>) outs(%36 : tensor<1x97xf32>) {
  ^bb0(%38: f32, %39: f32):
    %40 = arith.addf %38, %39 : f32
    linalg.yield %40 : f32
  } -> tensor<1x97xf32>
  %41 = tensor.empty() : tensor<1x97xf32>
  %42 = linalg.generic {indexing_maps = [affine_map<(d0, d1) -> (d0, d1)>, affine_map<(d0, d1) -> (d0, d1)>], iterator_types = ["parallel", "parallel"]} ins(%37 : tensor<1x97xf32>) outs(%41 : tensor<1x97xf32>) {
  ^bb0(%43: f32, %44: f32):
    %45 = arith.divf %43, %cst3 : f32
    linalg.yield %45 : f32
  } -> tensor<1x97xf32>
  %46 = tensor.empty() : tensor<1x97xf32>
  %47 = linalg.generic {indexing_maps = [affine_map<(d0, d1) -> (d0, d1)>, affine_map<(d0, d1) -> (d0, d1)>], iterator_types = ["parallel", "parallel"]} ins(%42 : tensor<1x97xf32>) outs(%46 : tensor<1x97xf32>) {
  ^bb0(%48: f32, %49: f32):
    %50 = arith.addf %48, %cst4 : f32
    linalg.yield %50 : f32
  } -> tensor<1x97xf32>
  %51 = tensor.empty() : tensor<1x97xf32>
  %52 = linalg.generic {indexing_maps = [affine_map<(d0, d1) -> (d0, d1)>, affine_map<(d0, d1) -> (d0, d1)>], iterator_types = ["parallel", "parallel"]} ins(%47 : tensor<1x97xf32>) outs(%51 : tensor<1x97xf32>) {
  ^bb0(%53: f32, %54: f32):
    %55 = math.rsqrt %53 : f32
    linalg.yield %55 : f32
  } -> tensor<1x97xf32>
  %56 = tensor.empty() : tensor<97x97xf32>
  %57 = linalg.generic {indexing_maps = [affine_map<(d0, d1) -> (d0, d1)>, affine_map<(d0, d1) -> (0, d1)>, affine_map<(d0, d1) -> (d0, d1)>], iterator_types = ["parallel", "parallel"]} ins(%24, %52 : tensor<97x97xf32>, tensor<1x97xf32>) outs(%56 : tensor<97x97xf32>) {
  ^bb0(%58: f32, %59: f32, %60: f32):
    %61 = arith.mulf %58, %59 : f32
    linalg.yield %61 : f32
  } -> tensor<97x97xf32>
  %62 = tensor.empty() : tensor<1x97xf32>
  %63 = linalg.fill ins(%cst2 : f32) outs(%62 : tensor<1x97xf32>) -> tensor<1x97xf32>
  %64 = linalg.generic {indexing_maps = [affine_map<(d0, d1) -> (d0, d1)>, affine_map<(d0, d1) -> (0, d1)>], iterator_types = ["reduction", "parallel"]} ins(%57 : tensor<97x97xf32>) outs(%63 : tensor<1x97xf32>) {
  ^bb0(%65: f32, %66: f32):
    %67 = arith.addf %65, %66 : f32
    linalg.yield %67 : f32
  } -> tensor<1x97xf32>
  return %7, %64 : tensor<f32>, tensor<1x97xf32>
}
