func.func @main(%arg0: tensor<1x20000xf32>) -> (tensor<1xf32>, tensor<1xf32>, tensor<1xf32>, tensor<1xf32>, tensor<1xf32>, tensor<1xf32>, tensor<1xf32>, tensor<1xf32>) {
  %0 = arith.constant 0xFF800000 : f32
  %1 = tensor.empty() : tensor<1xf32>
  %2 = linalg.fill ins(%0 : f32) outs(%1 : tensor<1xf32>) -> tensor<1xf32>
  %3 = arith.constant 0xFF800000 : f32
  %4 = tensor.empty() : tensor<1xf32>
  %5 = linalg.fill ins(%3 : f32) outs(%4 : tensor<1xf32>) -> tensor<1xf32>
  %6 = arith.constant 0xFF800000 : f32
  %7 = tensor.empty() : tensor<1xf32>
  %8 = linalg.fill ins(%6 : f32) outs(%7 : tensor<1xf32>) -> tensor<1xf32>
  %9 = arith.constant 0xFF800000 : f32
  %10 = tensor.empty() : tensor<1xf32>
  %11 = linalg.fill ins(%9 : f32) outs(%10 : tensor<1xf32>) -> tensor<1xf32>
  %12 = arith.constant 0xFF800000 : f32
  %13 = tensor.empty() : tensor<1xf32>
  %14 = linalg.fill ins(%12 : f32) outs(%13 : tensor<1xf32>) -> tensor<1xf32>
  %15 = arith.constant 0xFF800000 : f32
  %16 = tensor.empty() : tensor<1xf32>
  %17 = linalg.fill ins(%15 : f32) outs(%16 : tensor<1xf32>) -> tensor<1xf32>
  %18 = arith.constant 0xFF800000 : f32
  %19 = tensor.empty() : tensor<1xf32>
  %20 = linalg.fill ins(%18 : f32) outs(%19 : tensor<1xf32>) -> tensor<1xf32>
  %21 = arith.constant 0xFF800000 : f32
  %22 = tensor.empty() : tensor<1xf32>
  %23 = linalg.fill ins(%21 : f32) outs(%22 : tensor<1xf32>) -> tensor<1xf32>
  %24:8 = linalg.generic {indexing_maps = [affine_map<(d0, d1) -> (d0, d1)>, affine_map<(d0, d1) -> (d0)>, affine_map<(d0, d1) -> (d0)>, affine_map<(d0, d1) -> (d0)>, affine_map<(d0, d1) -> (d0)>, affine_map<(d0, d1) -> (d0)>, affine_map<(d0, d1) -> (d0)>, affine_map<(d0, d1) -> (d0)>, affine_map<(d0, d1) -> (d0)>], iterator_types = ["parallel", "reduction"]} ins(%arg0 : tensor<1x20000xf32>) outs(%2, %5, %8, %11, %14, %17, %20, %23 : tensor<1xf32>, tensor<1xf32>, tensor<1xf32>, tensor<1xf32>, tensor<1xf32>, tensor<1xf32>, tensor<1xf32>, tensor<1xf32>) {
  ^bb0(%in0: f32, %out0: f32, %out1: f32, %out2: f32, %out3: f32, %out4: f32, %out5: f32, %out6: f32, %out7: f32):
    %v0 = arith.maximumf %out0, %in0 : f32
    %m1 = arith.minimumf %out0, %in0 : f32
    %v1 = arith.maximumf %out1, %m1 : f32
    %m2 = arith.minimumf %out1, %in0 : f32
    %v2 = arith.maximumf %out2, %m2 : f32
    %m3 = arith.minimumf %out2, %in0 : f32
    %v3 = arith.maximumf %out3, %m3 : f32
    %m4 = arith.minimumf %out3, %in0 : f32
    %v4 = arith.maximumf %out4, %m4 : f32
    %m5 = arith.minimumf %out4, %in0 : f32
    %v5 = arith.maximumf %out5, %m5 : f32
    %m6 = arith.minimumf %out5, %in0 : f32
    %v6 = arith.maximumf %out6, %m6 : f32
    %m7 = arith.minimumf %out6, %in0 : f32
    %v7 = arith.maximumf %out7, %m7 : f32
    linalg.yield %v0, %v1, %v2, %v3, %v4, %v5, %v6, %v7 : f32, f32, f32, f32, f32, f32, f32, f32
  } -> (tensor<1xf32>, tensor<1xf32>, tensor<1xf32>, tensor<1xf32>, tensor<1xf32>, tensor<1xf32>, tensor<1xf32>, tensor<1xf32>)
  return %24#0, %24#1, %24#2, %24#3, %24#4, %24#5, %24#6, %24#7 : tensor<1xf32>, tensor<1xf32>, tensor<1xf32>, tensor<1xf32>, tensor<1xf32>, tensor<1xf32>, tensor<1xf32>, tensor<1xf32>
}
