#all = affine_map<(i, j) -> (i, j)>
#row = affine_map<(i, j) -> (i)>
func.func @main(%a: tensor<40x24xf32>, %b: tensor<24x300xf32>) -> tensor<40x300xf32> {
  %zero = arith.constant dense<0.0> : tensor<40x300xf32>
  %zeros = arith.constant dense<0.0> : tensor<40xf32>
  %lowest = arith.constant dense<0xFF800000> : tensor<40xf32>
  %s = linalg.matmul ins(%a, %b : tensor<40x24xf32>, tensor<24x300xf32>) outs(%zero : tensor<40x300xf32>) -> tensor<40x300xf32>
  %max = linalg.reduce { arith.maximumf } ins(%s : tensor<40x300xf32>) outs(%lowest : tensor<40xf32>) dimensions = [1]
  %e = linalg.generic {indexing_maps = [#all, #row, #all], iterator_types = ["parallel", "parallel"]}
      ins(%s, %max : tensor<40x300xf32>, tensor<40xf32>) outs(%zero : tensor<40x300xf32>) {
  ^bb0(%x: f32, %m: f32, %unused: f32):
    %d = arith.subf %x, %m : f32
    %y = math.exp %d : f32
    linalg.yield %y : f32
  } -> tensor<40x300xf32>
  %sum = linalg.reduce { arith.addf } ins(%e : tensor<40x300xf32>) outs(%zeros : tensor<40xf32>) dimensions = [1]
  %p = linalg.generic {indexing_maps = [#all, #row, #all], iterator_types = ["parallel", "parallel"]}
      ins(%e, %sum : tensor<40x300xf32>, tensor<40xf32>) outs(%zero : tensor<40x300xf32>) {
  ^bb0(%x: f32, %l: f32, %unused: f32):
    %y = arith.divf %x, %l : f32
    linalg.yield %y : f32
  } -> tensor<40x300xf32>
  return %p : tensor<40x300xf32>
}
