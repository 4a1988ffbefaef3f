func.func @main(%arg0: tensor<2x8192xf32>) -> (tensor<2xf32>) {
  %0 = arith.constant 1.000000000e+00 : f32
  %1 = arith.constant 0.000000000e+00 : f32
  %2 = tensor.empty() : tensor<2xf32>
  %3 = linalg.fill ins(%1 : f32) outs(%2 : tensor<2xf32>) -> tensor<2xf32>
  %4 = arith.constant 0.000000000e+00 : f32
  %5 = tensor.empty() : tensor<2xf32>
  %6 = linalg.fill ins(%4 : f32) outs(%5 : tensor<2xf32>) -> tensor<2xf32>
  %7 = arith.constant 0.000000000e+00 : f32
  %8 = tensor.empty() : tensor<2xf32>
  %9 = linalg.fill ins(%7 : f32) outs(%8 : tensor<2xf32>) -> tensor<2xf32>
  %10:3 = linalg.generic {indexing_maps = [affine_map<(d0, d1) -> (d0, d1)>, affine_map<(d0, d1) -> (d0)>, affine_map<(d0, d1) -> (d0)>, affine_map<(d0, d1) -> (d0)>], iterator_types = ["parallel", "reduction"]} ins(%arg0 : tensor<2x8192xf32>) outs(%3, %6, %9 : tensor<2xf32>, tensor<2xf32>, tensor<2xf32>) {
  ^bb0(%in0: f32, %out0: f32, %out1: f32, %out2: f32):
    %n = arith.addf %out0, %0 : f32
    %d = arith.subf %in0, %out1 : f32
    %q = arith.divf %d, %n : f32
    %m = arith.addf %out1, %q : f32
    %e = arith.subf %in0, %m : f32
    %p = arith.mulf %d, %e : f32
    %s = arith.addf %out2, %p : f32
    linalg.yield %n, %m, %s : f32, f32, f32
  } -> (tensor<2xf32>, tensor<2xf32>, tensor<2xf32>)
  return %10#2 : tensor<2xf32>
}
