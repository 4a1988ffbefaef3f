func.func @main(%arg0: tensor<64x16xf32>, %arg1: tensor<400xi64>, %arg2: tensor<400x16xf32>) -> (tensor<64x16xf32>) {
  %0 = linalg.generic {indexing_maps = [affine_map<(d0, d1, d2) -> (d2)>, affine_map<(d0, d1, d2) -> (d2, d1)>, affine_map<(d0, d1, d2) -> (d0, d1)>], iterator_types = ["parallel", "parallel", "reduction"]} ins(%arg1, %arg2 : tensor<400xi64>, tensor<400x16xf32>) outs(%arg0 : tensor<64x16xf32>) {
  ^bb0(%in0: i64, %in1: f32, %out0: f32):
    %n = linalg.index 0 : index
    %i = arith.index_cast %in0 : i64 to index
    %hit = arith.cmpi eq, %n, %i : index
    %s = arith.addf %out0, %in1 : f32
    %r = arith.select %hit, %s, %out0 : f32
    linalg.yield %r : f32
  } -> tensor<64x16xf32>
  return %0 : tensor<64x16xf32>
}
