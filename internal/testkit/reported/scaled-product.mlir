func.func @main(%x: tensor<8x64xf32>, %w: tensor<64x32xf32>) -> tensor<8x32xf32> {
  %least = arith.constant dense<1.0> : tensor<8xf32>
  %zero = arith.constant dense<0.0> : tensor<8x32xf32>
  %peak = linalg.reduce { arith.maximumf } ins(%x : tensor<8x64xf32>) outs(%least : tensor<8xf32>) dimensions = [1]
  %spread = linalg.broadcast ins(%peak : tensor<8xf32>) outs(%x : tensor<8x64xf32>) dimensions = [1]
  %scaled = linalg.div ins(%x, %spread : tensor<8x64xf32>, tensor<8x64xf32>) outs(%x : tensor<8x64xf32>) -> tensor<8x64xf32>
  %y = linalg.matmul ins(%scaled, %w : tensor<8x64xf32>, tensor<64x32xf32>) outs(%zero : tensor<8x32xf32>) -> tensor<8x32xf32>
  return %y : tensor<8x32xf32>
}
