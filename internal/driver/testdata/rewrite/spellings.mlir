// regions: 2
// Elements that vectors cannot load as they lie, a resource, and a use before its block.
func.func @main(%x: tensor<21xi8>, %mask: tensor<21xi1>) -> (tensor<21xindex>, tensor<21xi1>, tensor<2xf32>) {
  %w = arith.constant dense_resource<weights> : tensor<2xf32>
  cf.br ^second
^third:
  %again = linalg.add ins(%twice, %w : tensor<2xf32>, tensor<2xf32>) outs(%w : tensor<2xf32>) -> tensor<2xf32>
  return %at, %flipped, %again : tensor<21xindex>, tensor<21xi1>, tensor<2xf32>
^second:
  %empty = tensor.empty() : tensor<21xindex>
  %at, %flipped = "linalg.generic"(%x, %empty, %mask) <{
      indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> (i)>, affine_map<(i) -> (i)>],
      iterator_types = [#linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 1, 2>}> ({
  ^bb0(%a: i8, %o: index, %m: i1):
    %true = arith.constant true
    %0 = arith.index_cast %a : i8 to index
    %1 = arith.xori %m, %true : i1
    linalg.yield %0, %1 : index, i1
  }) : (tensor<21xi8>, tensor<21xindex>, tensor<21xi1>) -> (tensor<21xindex>, tensor<21xi1>) loc("model.py":3:4)
  %twice = linalg.add ins(%w, %w : tensor<2xf32>, tensor<2xf32>) outs(%w : tensor<2xf32>) -> tensor<2xf32>
  cf.br ^third
}
{-# dialect_resources: { builtin: { weights: "0x040000000000803F00000040" } } #-}
