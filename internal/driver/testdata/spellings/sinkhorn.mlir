func.func @main(%arg0: tensor<256x8xf32>, %arg1: tensor<256x8xf32>, %arg2: tensor<1x256xf32>) -> (tensor<256x1xf32>, tensor<1x256xf32>) {
  %0 = tensor.empty() : tensor<8x256xf32>
  %1 = linalg.transpose ins(%arg1 : tensor<256x8xf32>) outs(%0 : tensor<8x256xf32>) permutation = [1, 0]
  %2 = arith.constant 0.000000000e+00 : f32
  %3 = tensor.empty() : tensor<256x256xf32>
  %4 = linalg.fill ins(%2 : f32) outs(%3 : tensor<256x256xf32>) -> tensor<256x256xf32>
  %5 = linalg.matmul ins(%arg0, %1 : tensor<256x8xf32>, tensor<8x256xf32>) outs(%4 : tensor<256x256xf32>) -> tensor<256x256xf32>
  %6 = tensor.empty() : tensor<256x256xf32>
  %7 = linalg.generic {indexing_maps = [affine_map<(d0, d1) -> (d0, d1)>, affine_map<(d0, d1) -> (0, d1)>, affine_map<(d0, d1) -> (d0, d1)>], iterator_types = ["parallel", "parallel"]} ins(%5, %arg2 : tensor<256x256xf32>, tensor<1x256xf32>) outs(%6 : tensor<256x256xf32>) {
  ^bb0(%in0: f32, %in1: f32, %out0: f32):
    %t0 = arith.addf %in0, %in1 : f32
    linalg.yield %t0 : f32
  } -> tensor<256x256xf32>
  %8 = arith.constant 0xFF800000 : f32
  %9 = tensor.empty() : tensor<256x1xf32>
  %10 = linalg.fill ins(%8 : f32) outs(%9 : tensor<256x1xf32>) -> tensor<256x1xf32>
  %11 = linalg.generic {indexing_maps = [affine_map<(d0, d1) -> (d0, d1)>, affine_map<(d0, d1) -> (d0, 0)>], iterator_types = ["parallel", "reduction"]} ins(%7 : tensor<256x256xf32>) outs(%10 : tensor<256x1xf32>) {
  ^bb0(%in0: f32, %out0: f32):
    %t0 = arith.maximumf %in0, %out0 : f32
    linalg.yield %t0 : f32
  } -> tensor<256x1xf32>
  %12 = tensor.empty() : tensor<256x256xf32>
  %13 = linalg.generic {indexing_maps = [affine_map<(d0, d1) -> (d0, d1)>, affine_map<(d0, d1) -> (d0, 0)>, affine_map<(d0, d1) -> (d0, d1)>], iterator_types = ["parallel", "parallel"]} ins(%7, %11 : tensor<256x256xf32>, tensor<256x1xf32>) outs(%12 : tensor<256x256xf32>) {
  ^bb0(%in0: f32, %in1: f32, %out0: f32):
    %t0 = arith.subf %in0, %in1 : f32
    linalg.yield %t0 : f32
  } -> tensor<256x256xf32>
  %14 = tensor.empty() : tensor<256x256xf32>
  %15 = linalg.generic {indexing_maps = [affine_map<(d0, d1) -> (d0, d1)>, affine_map<(d0, d1) -> (d0, d1)>], iterator_types = ["parallel", "parallel"]} ins(%13 : tensor<256x256xf32>) outs(%14 : tensor<256x256xf32>) {
  ^bb0(%in0: f32, %out0: f32):
    %t0 = math.exp %in0 : f32
    linalg.yield %t0 : f32
  } -> tensor<256x256xf32>
  %16 = arith.constant 0.000000000e+00 : f32
  %17 = tensor.empty() : tensor<256x1xf32>
  %18 = linalg.fill ins(%16 : f32) outs(%17 : tensor<256x1xf32>) -> tensor<256x1xf32>
  %19 = linalg.generic {indexing_maps = [affine_map<(d0, d1) -> (d0, d1)>, affine_map<(d0, d1) -> (d0, 0)>], iterator_types = ["parallel", "reduction"]} ins(%15 : tensor<256x256xf32>) outs(%18 : tensor<256x1xf32>) {
  ^bb0(%in0: f32, %out0: f32):
    %t0 = arith.addf %in0, %out0 : f32
    linalg.yield %t0 : f32
  } -> tensor<256x1xf32>
  %20 = tensor.empty() : tensor<256x1xf32>
  %21 = linalg.generic {indexing_maps = [affine_map<(d0, d1) -> (d0, d1)>, affine_map<(d0, d1) -> (d0, d1)>], iterator_types = ["parallel", "parallel"]} ins(%19 : tensor<256x1xf32>) outs(%20 : tensor<256x1xf32>) {
  ^bb0(%in0: f32, %out0: f32):
    %t0 = math.log %in0 : f32
    linalg.yield %t0 : f32
  } -> tensor<256x1xf32>
  %22 = tensor.empty() : tensor<256x1xf32>
  %23 = linalg.generic {indexing_maps = [affine_map<(d0, d1) -> (d0, d1)>, affine_map<(d0, d1) -> (d0, d1)>, affine_map<(d0, d1) -> (d0, d1)>], iterator_types = ["parallel", "parallel"]} ins(%21, %11 : tensor<256x1xf32>, tensor<256x1xf32>) outs(%22 : tensor<256x1xf32>) {
  ^bb0(%in0: f32, %in1: f32, %out0: f32):
    %t0 = arith.addf %in0, %in1 : f32
    linalg.yield %t0 : f32
  } -> tensor<256x1xf32>
  %24 = tensor.empty() : tensor<256x1xf32>
  %25 = linalg.generic {indexing_maps = [affine_map<(d0, d1) -> (d0, d1)>, affine_map<(d0, d1) -> (d0, d1)>], iterator_types = ["parallel", "parallel"]} ins(%23 : tensor<256x1xf32>) outs(%24 : tensor<256x1xf32>) {
  ^bb0(%in0: f32, %out0: f32):
    %t0 = arith.negf %in0 : f32
    linalg.yield %t0 : f32
  } -> tensor<256x1xf32>
  %26 = tensor.empty() : tensor<8x256xf32>
  %27 = linalg.transpose ins(%arg1 : tensor<256x8xf32>) outs(%26 : tensor<8x256xf32>) permutation = [1, 0]
  %28 = arith.constant 0.000000000e+00 : f32
  %29 = tensor.empty() : tensor<256x256xf32>
  %30 = linalg.fill ins(%28 : f32) outs(%29 : tensor<256x256xf32>) -> tensor<256x256xf32>
  %31 = linalg.matmul ins(%arg0, %27 : tensor<256x8xf32>, tensor<8x256xf32>) outs(%30 : tensor<256x256xf32>) -> tensor<256x256xf32>
  %32 = tensor.empty() : tensor<256x256xf32>
  %33 = linalg.generic {indexing_maps = [affine_map<(d0, d1) -> (d0, d1)>, affine_map<(d0, d1) -> (d0, 0)>, affine_map<(d0, d1) -> (d0, d1)>], iterator_types = ["parallel", "parallel"]} ins(%31, %25 : tensor<256x256xf32>, tensor<256x1xf32>) outs(%32 : tensor<256x256xf32>) {
  ^bb0(%in0: f32, %in1: f32, %out0: f32):
    %t0 = arith.addf %in0, %in1 : f32
    linalg.yield %t0 : f32
  } -> tensor<256x256xf32>
  %34 = arith.constant 0xFF800000 : f32
  %35 = tensor.empty() : tensor<1x256xf32>
  %36 = linalg.fill ins(%34 : f32) outs(%35 : tensor<1x256xf32>) -> tensor<1x256xf32>
  %37 = linalg.generic {indexing_maps = [affine_map<(d0, d1) -> (d0, d1)>, affine_map<(d0, d1) -> (0, d1)>], iterator_types = ["reduction", "parallel"]} ins(%33 : tensor<256x256xf32>) outs(%36 : tensor<1x256xf32>) {
  ^bb0(%in0: f32, %out0: f32):
    %t0 = arith.maximumf %in0, %out0 : f32
    linalg.yield %t0 : f32
  } -> tensor<1x256xf32>
  %38 = tensor.empty() : tensor<256x256xf32>
  %39 = linalg.generic {indexing_maps = [affine_map<(d0, d1) -> (d0, d1)>, affine_map<(d0, d1) -> (0, d1)>, affine_map<(d0, d1) -> (d0, d1)>], iterator_types = ["parallel", "parallel"]} ins(%33, %37 : tensor<256x256xf32>, tensor<1x256xf32>) outs(%38 : tensor<256x256xf32>) {
  ^bb0(%in0: f32, %in1: f32, %out0: f32):
    %t0 = arith.subf %in0, %in1 : f32
    linalg.yield %t0 : f32
  } -> tensor<256x256xf32>
  %40 = tensor.empty() : tensor<256x256xf32>
  %41 = linalg.generic {indexing_maps = [affine_map<(d0, d1) -> (d0, d1)>, affine_map<(d0, d1) -> (d0, d1)>], iterator_types = ["parallel", "parallel"]} ins(%39 : tensor<256x256xf32>) outs(%40 : tensor<256x256xf32>) {
  ^bb0(%in0: f32, %out0: f32):
    %t0 = math.exp %in0 : f32
    linalg.yield %t0 : f32
  } -> tensor<256x256xf32>
  %42 = arith.constant 0.000000000e+00 : f32
  %43 = tensor.empty() : tensor<1x256xf32>
  %44 = linalg.fill ins(%42 : f32) outs(%43 : tensor<1x256xf32>) -> tensor<1x256xf32>
  %45 = linalg.generic {indexing_maps = [affine_map<(d0, d1) -> (d0, d1)>, affine_map<(d0, d1) -> (0, d1)>], iterator_types = ["reduction", "parallel"]} ins(%41 : tensor<256x256xf32>) outs(%44 : tensor<1x256xf32>) {
  ^bb0(%in0: f32, %out0: f32):
    %t0 = arith.addf %in0, %out0 : f32
    linalg.yield %t0 : f32
  } -> tensor<1x256xf32>
  %46 = tensor.empty() : tensor<1x256xf32>
  %47 = linalg.generic {indexing_maps = [affine_map<(d0, d1) -> (d0, d1)>, affine_map<(d0, d1) -> (d0, d1)>], iterator_types = ["parallel", "parallel"]} ins(%45 : tensor<1x256xf32>) outs(%46 : tensor<1x256xf32>) {
  ^bb0(%in0: f32, %out0: f32):
    %t0 = math.log %in0 : f32
    linalg.yield %t0 : f32
  } -> tensor<1x256xf32>
  %48 = tensor.empty() : tensor<1x256xf32>
  %49 = linalg.generic {indexing_maps = [affine_map<(d0, d1) -> (d0, d1)>, affine_map<(d0, d1) -> (d0, d1)>, affine_map<(d0, d1) -> (d0, d1)>], iterator_types = ["parallel", "parallel"]} ins(%47, %37 : tensor<1x256xf32>, tensor<1x256xf32>) outs(%48 : tensor<1x256xf32>) {
  ^bb0(%in0: f32, %in1: f32, %out0: f32):
    %t0 = arith.addf %in0, %in1 : f32
    linalg.yield %t0 : f32
  } -> tensor<1x256xf32>
  %50 = tensor.empty() : tensor<1x256xf32>
  %51 = linalg.generic {indexing_maps = [affine_map<(d0, d1) -> (d0, d1)>, affine_map<(d0, d1) -> (d0, d1)>], iterator_types = ["parallel", "parallel"]} ins(%49 : tensor<1x256xf32>) outs(%50 : tensor<1x256xf32>) {
  ^bb0(%in0: f32, %out0: f32):
    %t0 = arith.negf %in0 : f32
    linalg.yield %t0 : f32
  } -> tensor<1x256xf32>
  return %25, %51 : tensor<256x1xf32>, tensor<1x256xf32>
}
