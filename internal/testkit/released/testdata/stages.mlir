// The program of stages.plan.
#ij = affine_map<(i, j) -> (i, j)>
#i = affine_map<(i, j) -> (i)>
#j = affine_map<(i, j) -> (j)>
func.func @main(%q: tensor<64x16xf32>, %k: tensor<16x256xf32>, %v: tensor<256x32xf32>, %x: tensor<24x200xf32>,
                %y: tensor<200xf32>, %z: tensor<24x200xf32>)
    -> (tensor<64x32xf32>, tensor<24xf32>, tensor<24x200xf32>, tensor<24xf32>) {
  %lowest = arith.constant 0xFF800000 : f32
  %zeros = arith.constant dense<0.0> : tensor<64x256xf32>
  %rows = arith.constant dense<0.0> : tensor<64xf32>
  %least = arith.constant dense<0xFF800000> : tensor<64xf32>
  %none = arith.constant dense<0.0> : tensor<64x32xf32>

  // Attention under a causal mask.
  %s = linalg.matmul ins(%q, %k : tensor<64x16xf32>, tensor<16x256xf32>) outs(%zeros : tensor<64x256xf32>) -> tensor<64x256xf32>
  %masked = linalg.generic {indexing_maps = [#ij, #ij], iterator_types = ["parallel", "parallel"]}
      ins(%s : tensor<64x256xf32>) outs(%zeros : tensor<64x256xf32>) {
  ^bb0(%a: f32, %unused: f32):
    %i = linalg.index 0 : index
    %j = linalg.index 1 : index
    %seen = arith.cmpi sle, %j, %i : index
    %b = arith.select %seen, %a, %lowest : f32
    linalg.yield %b : f32
  } -> tensor<64x256xf32>
  %max = linalg.reduce { arith.maximumf } ins(%masked : tensor<64x256xf32>) outs(%least : tensor<64xf32>) dimensions = [1]
  %e = linalg.generic {indexing_maps = [#ij, #i, #ij], iterator_types = ["parallel", "parallel"]}
      ins(%masked, %max : tensor<64x256xf32>, tensor<64xf32>) outs(%zeros : tensor<64x256xf32>) {
  ^bb0(%a: f32, %m: f32, %unused: f32):
    %d = arith.subf %a, %m : f32
    %b = math.exp %d : f32
    linalg.yield %b : f32
  } -> tensor<64x256xf32>
  %sum = linalg.reduce { arith.addf } ins(%e : tensor<64x256xf32>) outs(%rows : tensor<64xf32>) dimensions = [1]
  %p = linalg.generic {indexing_maps = [#ij, #i, #ij], iterator_types = ["parallel", "parallel"]}
      ins(%e, %sum : tensor<64x256xf32>, tensor<64xf32>) outs(%zeros : tensor<64x256xf32>) {
  ^bb0(%a: f32, %l: f32, %unused: f32):
    %b = arith.divf %a, %l : f32
    linalg.yield %b : f32
  } -> tensor<64x256xf32>
  %o = linalg.matmul ins(%p, %v : tensor<64x256xf32>, tensor<256x32xf32>) outs(%none : tensor<64x32xf32>) -> tensor<64x32xf32>

  // The logarithm of a sum of exponentials, less the maximum.
  %start = arith.constant dense<0.0> : tensor<24xf32>
  %bottom = arith.constant dense<0xFF800000> : tensor<24xf32>
  %top = linalg.reduce { arith.maximumf } ins(%x : tensor<24x200xf32>) outs(%bottom : tensor<24xf32>) dimensions = [1]
  %mass = linalg.generic {indexing_maps = [#ij, #i, #i], iterator_types = ["parallel", "reduction"]}
      ins(%x, %top : tensor<24x200xf32>, tensor<24xf32>) outs(%start : tensor<24xf32>) {
  ^bb0(%a: f32, %m: f32, %acc: f32):
    %d = arith.subf %a, %m : f32
    %b = math.exp %d : f32
    %c = arith.addf %acc, %b : f32
    linalg.yield %c : f32
  } -> tensor<24xf32>
  %log = math.log %mass : tensor<24xf32>

  // Sums and products by constants, some maps, and a sum.
  %means = arith.constant dense<[0.5, 1.5, 2.5, 3.5, 4.5, 5.5, 6.5, 0.5, 1.5, 2.5, 3.5, 4.5, 5.5, 6.5, 0.5, 1.5, 2.5, 3.5, 4.5, 5.5, 6.5, 0.5, 1.5, 2.5]> : tensor<24xf32>
  %scaled = linalg.generic {indexing_maps = [#ij, #i, #ij], iterator_types = ["parallel", "parallel"]}
      ins(%z, %means : tensor<24x200xf32>, tensor<24xf32>) outs(%z : tensor<24x200xf32>) {
  ^bb0(%a: f32, %mean: f32, %unused: f32):
    %three = arith.constant 3.0 : f32
    %b = arith.subf %a, %mean : f32
    %c = arith.mulf %b, %three : f32
    %d = arith.addf %c, %three : f32
    linalg.yield %d : f32
  } -> tensor<24x200xf32>
  %gated = linalg.generic {indexing_maps = [#ij, #j, #ij], iterator_types = ["parallel", "parallel"]}
      ins(%scaled, %y : tensor<24x200xf32>, tensor<200xf32>) outs(%x : tensor<24x200xf32>) {
  ^bb0(%a: f32, %b: f32, %unused: f32):
    %gate = math.tanh %b : f32
    %c = arith.mulf %a, %gate : f32
    linalg.yield %c : f32
  } -> tensor<24x200xf32>
  %square = arith.mulf %gated, %gated : tensor<24x200xf32>
  %size = math.absf %gated : tensor<24x200xf32>
  %both = arith.addf %square, %size : tensor<24x200xf32>
  %total = linalg.reduce { arith.addf } ins(%both : tensor<24x200xf32>) outs(%start : tensor<24xf32>) dimensions = [1]
  return %o, %log, %both, %total : tensor<64x32xf32>, tensor<24xf32>, tensor<24x200xf32>, tensor<24xf32>
}
