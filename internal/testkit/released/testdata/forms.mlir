// The program of forms.plan.
func.func @main(%image: tensor<1x14x14x32xf32>, %f: tensor<3x3x32x32xf32>, %g: tensor<3x3x32x32xf32>,
                %a: tensor<20x24xf32>, %b: tensor<24x28xf32>, %c: tensor<28xf32>, %m: tensor<8x32xi8>, %n: tensor<32x16xi8>)
    -> (tensor<1x12x12x32xf32>, tensor<1x12x12x32xf32>, tensor<1x12x12x32xf32>, tensor<20x28xf32>, tensor<20xf32>, tensor<8x16xi32>) {
  %zeros = arith.constant dense<0.0> : tensor<1x12x12x32xf32>
  %least = arith.constant dense<0xFF800000> : tensor<1x12x12x32xf32>
  %window = tensor.empty() : tensor<3x3xf32>
  %matrix = arith.constant dense<0.0> : tensor<20x28xf32>
  %vector = arith.constant dense<0.0> : tensor<20xf32>
  %integers = arith.constant dense<0> : tensor<8x16xi32>
  %two = linalg.conv_2d_nhwc_hwcf ins(%image, %f : tensor<1x14x14x32xf32>, tensor<3x3x32x32xf32>) outs(%zeros : tensor<1x12x12x32xf32>) -> tensor<1x12x12x32xf32>
  %four = linalg.conv_2d_nhwc_hwcf ins(%image, %g : tensor<1x14x14x32xf32>, tensor<3x3x32x32xf32>) outs(%zeros : tensor<1x12x12x32xf32>) -> tensor<1x12x12x32xf32>
  %pool = linalg.pooling_nhwc_max ins(%image, %window : tensor<1x14x14x32xf32>, tensor<3x3xf32>) outs(%least : tensor<1x12x12x32xf32>) -> tensor<1x12x12x32xf32>
  %narrow = linalg.matmul ins(%a, %b : tensor<20x24xf32>, tensor<24x28xf32>) outs(%matrix : tensor<20x28xf32>) -> tensor<20x28xf32>
  %triple = linalg.generic {indexing_maps = [affine_map<(i, j, k) -> (i, j)>, affine_map<(i, j, k) -> (j, k)>, affine_map<(i, j, k) -> (k)>, affine_map<(i, j, k) -> (i)>],
                            iterator_types = ["parallel", "reduction", "reduction"]}
      ins(%a, %b, %c : tensor<20x24xf32>, tensor<24x28xf32>, tensor<28xf32>) outs(%vector : tensor<20xf32>) {
  ^bb0(%x: f32, %y: f32, %z: f32, %acc: f32):
    %xy = arith.mulf %x, %y : f32
    %xyz = arith.mulf %xy, %z : f32
    %sum = arith.addf %acc, %xyz : f32
    linalg.yield %sum : f32
  } -> tensor<20xf32>
  %whole = linalg.matmul ins(%m, %n : tensor<8x32xi8>, tensor<32x16xi8>) outs(%integers : tensor<8x16xi32>) -> tensor<8x16xi32>
  return %two, %four, %pool, %narrow, %triple, %whole
      : tensor<1x12x12x32xf32>, tensor<1x12x12x32xf32>, tensor<1x12x12x32xf32>, tensor<20x28xf32>, tensor<20xf32>, tensor<8x16xi32>
}
