func.func @main(%arg0: tensor<1x8x8x8xf32>, %arg1: tensor<16x8x8x8xf32>) -> (tensor<1x16x36x36xf32>) {
  %0 = arith.constant 0.000000000e+00 : f32
  %1 = tensor.empty() : tensor<1x8x43x43xf32>
  %2 = linalg.fill ins(%0 : f32) outs(%1 : tensor<1x8x43x43xf32>) -> tensor<1x8x43x43xf32>
  %3 = tensor.insert_slice %arg0 into %2[0, 0, 7, 7] [1, 8, 8, 8] [1, 1, 4, 4] : tensor<1x8x8x8xf32> into tensor<1x8x43x43xf32>
  %4 = arith.constant 0.000000000e+00 : f32
  %5 = tensor.empty() : tensor<1x16x36x36xf32>
  %6 = linalg.fill ins(%4 : f32) outs(%5 : tensor<1x16x36x36xf32>) -> tensor<1x16x36x36xf32>
  %7 = linalg.conv_2d_nchw_fchw {dilations = dense<1> : vector<2xi64>, strides = dense<1> : vector<2xi64>} ins(%3, %arg1 : tensor<1x8x43x43xf32>, tensor<16x8x8x8xf32>) outs(%6 : tensor<1x16x36x36xf32>) -> tensor<1x16x36x36xf32>
  return %7 : tensor<1x16x36x36xf32>
}
