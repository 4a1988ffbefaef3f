func.func @main(%a: tensor<256x256xf32>, %b: tensor<256x256xf32>, %x: tensor<256xf32>) -> (tensor<256xf32>, tensor<256xf32>) {
  %matrix = arith.constant dense<0.0> : tensor<256x256xf32>
  %vector = arith.constant dense<0.0> : tensor<256xf32>
  %ab = linalg.matmul ins(%a, %b : tensor<256x256xf32>, tensor<256x256xf32>) outs(%matrix : tensor<256x256xf32>) -> tensor<256x256xf32>
  %y = linalg.matvec ins(%ab, %x : tensor<256x256xf32>, tensor<256xf32>) outs(%vector : tensor<256xf32>) -> tensor<256xf32>
  %sums = linalg.generic {indexing_maps = [affine_map<(i, j) -> (j)>, affine_map<(i, j) -> (i)>], iterator_types = ["parallel", "reduction"]}
      ins(%x : tensor<256xf32>) outs(%vector : tensor<256xf32>) {
  ^bb0(%term: f32, %sum: f32):
    %i = linalg.index 0 : index
    %j = linalg.index 1 : index
    %earlier = arith.cmpi sle, %j, %i : index
    %more = arith.addf %sum, %term : f32
    %next = arith.select %earlier, %more, %sum : f32
    linalg.yield %next : f32
  } -> tensor<256xf32>
  return %y, %sums : tensor<256xf32>, tensor<256xf32>
}
