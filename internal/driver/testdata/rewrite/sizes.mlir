// regions: 1
// Sizes that the source computes: a pad by a scalar, a product, a concatenation and a gather.
func.func private @open(%x: tensor<?x?xf32>, %more: index) -> (tensor<?x?xf32>, tensor<?xf32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %half = arith.constant 0.5 : f32
  %rows = tensor.dim %x, %c0 : tensor<?x?xf32>
  %columns = tensor.dim %x, %c1 : tensor<?x?xf32>
  %padded = tensor.pad %x low[0, %more] high[1, 2] {
  ^bb0(%i: index, %j: index):
    tensor.yield %half : f32
  } : tensor<?x?xf32> to tensor<?x?xf32>
  %both = tensor.concat dim(0) %padded, %padded : (tensor<?x?xf32>, tensor<?x?xf32>) -> tensor<?x?xf32>
  %0 = linalg.exp ins(%both : tensor<?x?xf32>) outs(%both : tensor<?x?xf32>) -> tensor<?x?xf32>
  %all = arith.muli %rows, %columns : index
  %flat = tensor.empty(%all) : tensor<?xf32>
  %1 = linalg.generic {indexing_maps = [affine_map<(i) -> (i)>], iterator_types = ["parallel"]} outs(%flat : tensor<?xf32>) {
  ^bb0(%o: f32):
    %i = linalg.index 0 : index
    %row = arith.remui %i, %rows : index
    %column = arith.divui %i, %rows : index
    %2 = tensor.extract %0[%row, %column] : tensor<?x?xf32>
    linalg.yield %2 : f32
  } -> tensor<?xf32>
  return %0, %1 : tensor<?x?xf32>, tensor<?xf32>
}
func.func @main(%x: tensor<5x21xf32>) -> (tensor<?x?xf32>, tensor<?xf32>) {
  %c3 = arith.constant 3 : index
  %0 = tensor.cast %x : tensor<5x21xf32> to tensor<?x?xf32>
  %1:2 = call @open(%0, %c3) : (tensor<?x?xf32>, index) -> (tensor<?x?xf32>, tensor<?xf32>)
  return %1#0, %1#1 : tensor<?x?xf32>, tensor<?xf32>
}
