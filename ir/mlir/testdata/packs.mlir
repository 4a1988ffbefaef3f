// Upstream MLIR runs these once a transform script has lowered them to pads, reshapes and transposes.
func.func @pack(%x: tensor<7x3x10xf32>, %pad: f32, %out: tensor<3x3x4x4x2xf32>) -> tensor<3x3x4x4x2xf32> {
  %0 = linalg.pack %x padding_value(%pad : f32) outer_dims_perm = [1, 2, 0] inner_dims_pos = [2, 0] inner_tiles = [4, 2] into %out : tensor<7x3x10xf32> -> tensor<3x3x4x4x2xf32>
  return %0 : tensor<3x3x4x4x2xf32>
}

func.func @pack_whole_tiles(%x: tensor<4x6xi32>, %out: tensor<4x2x3xi32>) -> tensor<4x2x3xi32> {
  %0 = linalg.pack %x inner_dims_pos = [1] inner_tiles = [3] into %out : tensor<4x6xi32> -> tensor<4x2x3xi32>
  return %0 : tensor<4x2x3xi32>
}

func.func @unpack(%x: tensor<3x3x4x4x2xf32>, %out: tensor<7x3x10xf32>) -> tensor<7x3x10xf32> {
  %0 = linalg.unpack %x outer_dims_perm = [1, 2, 0] inner_dims_pos = [2, 0] inner_tiles = [4, 2] into %out : tensor<3x3x4x4x2xf32> -> tensor<7x3x10xf32>
  return %0 : tensor<7x3x10xf32>
}
