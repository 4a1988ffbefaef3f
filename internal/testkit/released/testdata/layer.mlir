// The function of layer.h.
func.func @layer(%x: tensor<2x3xf32>, %scale: f32, %total: memref<2xf32>) -> (tensor<2x2xf32>, f32) {
  %w = arith.constant dense<[[1.0, 0.0], [10.0, 0.0], [100.0, -1.0]]> : tensor<3x2xf32>
  %bias = arith.constant dense<0.5> : tensor<2x2xf32>
  %y = linalg.matmul ins(%x, %w : tensor<2x3xf32>, tensor<3x2xf32>) outs(%bias : tensor<2x2xf32>) -> tensor<2x2xf32>
  linalg.add ins(%total, %total : memref<2xf32>, memref<2xf32>) outs(%total : memref<2xf32>)
  %square = arith.mulf %scale, %scale : f32
  return %y, %square : tensor<2x2xf32>, f32
}
