// A program for which classify has every key to give.
#i = affine_map<(i) -> (i)>
#none = affine_map<(i) -> ()>
func.func @chains(%x: tensor<64xf32>, %y: tensor<64xf32>) -> (tensor<64xf32>, tensor<f32>) {
  %zero = arith.constant dense<0.0> : tensor<f32>
  %p = linalg.softmax dimension(0) ins(%x : tensor<64xf32>) outs(%x : tensor<64xf32>) -> tensor<64xf32>
  %sum = linalg.reduce { arith.addf } ins(%y : tensor<64xf32>) outs(%zero : tensor<f32>) dimensions = [0]
  %spread = linalg.generic {indexing_maps = [#i, #none, #none], iterator_types = ["reduction"]}
      ins(%y, %sum : tensor<64xf32>, tensor<f32>) outs(%zero : tensor<f32>) {
  ^bb0(%a: f32, %s: f32, %acc: f32):
    %d = arith.subf %a, %s : f32
    %size = math.absf %d : f32
    %next = arith.addf %acc, %size : f32
    linalg.yield %next : f32
  } -> tensor<f32>
  return %p, %spread : tensor<64xf32>, tensor<f32>
}

func.func @unsupported(%x: tensor<4xf8E5M2>) -> tensor<4xf8E5M2> {
  %y = linalg.abs ins(%x : tensor<4xf8E5M2>) outs(%x : tensor<4xf8E5M2>) -> tensor<4xf8E5M2>
  return %y : tensor<4xf8E5M2>
}

func.func @nests(%a: memref<8xf32>, %b: memref<8xf32>) {
  affine.for %i = 1 to 8 {
    %last = affine.load %a[%i - 1] : memref<8xf32>
    %next = math.exp %last : f32
    affine.store %next, %a[%i] : memref<8xf32>
  }
  affine.for %i = 0 to 8 {
    %x = affine.load %a[%i] : memref<8xf32>
    %y = arith.negf %x : f32
    affine.store %y, %b[%i] : memref<8xf32>
  }
  return
}
