// regions: 2
// Tiles of tensors in a parallel loop, and elements that are spelled as unsigned.
func.func @main(%x: tensor<8x21xi8>) -> tensor<8x21xi8> {
  %bytes = tensor.empty() : tensor<8x21xui8>
  %0 = linalg.map ins(%x : tensor<8x21xi8>) outs(%bytes : tensor<8x21xui8>) (%a: i8, %o: ui8) {
    %square = arith.muli %a, %a : i8
    %u = builtin.unrealized_conversion_cast %square : i8 to ui8
    linalg.yield %u : ui8
  }
  %1 = scf.forall (%i) = (0) to (21) step (8) shared_outs(%y = %x) -> (tensor<8x21xi8>) {
    %n = affine.min affine_map<(i) -> (21 - i, 8)>(%i)
    %from = tensor.extract_slice %0[0, %i] [8, %n] [1, 1] : tensor<8x21xui8> to tensor<8x?xui8>
    %to = tensor.extract_slice %y[0, %i] [8, %n] [1, 1] : tensor<8x21xi8> to tensor<8x?xi8>
    %2 = linalg.map ins(%from, %to : tensor<8x?xui8>, tensor<8x?xi8>) outs(%to : tensor<8x?xi8>) (%u: ui8, %old: i8, %o: i8) {
      %a = builtin.unrealized_conversion_cast %u : ui8 to i8
      %sum = arith.addi %a, %old : i8
      linalg.yield %sum : i8
    }
    scf.forall.in_parallel {
      tensor.parallel_insert_slice %2 into %y[0, %i] [8, %n] [1, 1] : tensor<8x?xi8> into tensor<8x21xi8>
    }
  }
  return %1 : tensor<8x21xi8>
}
