// What the tiling of mlir-opt 22 writes, after canonicalizing, and for some after bufferizing.

func.func @whole_tiles(%arg0: tensor<8x12xf32>, %arg1: tensor<12x32xf32>, %arg2: tensor<8x32xf32>) -> tensor<8x32xf32> {
  %c0 = arith.constant 0 : index
  %c8 = arith.constant 8 : index
  %c32 = arith.constant 32 : index
  %c12 = arith.constant 12 : index
  %c4 = arith.constant 4 : index
  %c16 = arith.constant 16 : index
  %c6 = arith.constant 6 : index
  %0 = scf.for %arg3 = %c0 to %c8 step %c4 iter_args(%arg4 = %arg2) -> (tensor<8x32xf32>) {
    %1 = scf.for %arg5 = %c0 to %c32 step %c16 iter_args(%arg6 = %arg4) -> (tensor<8x32xf32>) {
      %2 = scf.for %arg7 = %c0 to %c12 step %c6 iter_args(%arg8 = %arg6) -> (tensor<8x32xf32>) {
        %extracted_slice = tensor.extract_slice %arg0[%arg3, %arg7] [4, 6] [1, 1] : tensor<8x12xf32> to tensor<4x6xf32>
        %extracted_slice_0 = tensor.extract_slice %arg1[%arg7, %arg5] [6, 16] [1, 1] : tensor<12x32xf32> to tensor<6x16xf32>
        %extracted_slice_1 = tensor.extract_slice %arg8[%arg3, %arg5] [4, 16] [1, 1] : tensor<8x32xf32> to tensor<4x16xf32>
        %3 = linalg.matmul ins(%extracted_slice, %extracted_slice_0 : tensor<4x6xf32>, tensor<6x16xf32>) outs(%extracted_slice_1 : tensor<4x16xf32>) -> tensor<4x16xf32>
        %inserted_slice = tensor.insert_slice %3 into %arg8[%arg3, %arg5] [4, 16] [1, 1] : tensor<4x16xf32> into tensor<8x32xf32>
        scf.yield %inserted_slice : tensor<8x32xf32>
      }
      scf.yield %2 : tensor<8x32xf32>
    }
    scf.yield %1 : tensor<8x32xf32>
  }
  return %0 : tensor<8x32xf32>
}

func.func @partial_tiles(%arg0: tensor<13x9xf32>, %arg1: tensor<9x21xf32>, %arg2: tensor<13x21xf32>) -> tensor<13x21xf32> {
  %c0 = arith.constant 0 : index
  %c13 = arith.constant 13 : index
  %c21 = arith.constant 21 : index
  %c9 = arith.constant 9 : index
  %c4 = arith.constant 4 : index
  %c16 = arith.constant 16 : index
  %c5 = arith.constant 5 : index
  %0 = scf.for %arg3 = %c0 to %c13 step %c4 iter_args(%arg4 = %arg2) -> (tensor<13x21xf32>) {
    %1 = scf.for %arg5 = %c0 to %c21 step %c16 iter_args(%arg6 = %arg4) -> (tensor<13x21xf32>) {
      %2 = scf.for %arg7 = %c0 to %c9 step %c5 iter_args(%arg8 = %arg6) -> (tensor<13x21xf32>) {
        %3 = affine.min affine_map<(d0) -> (-d0 + 13, 4)>(%arg3)
        %4 = affine.min affine_map<(d0) -> (-d0 + 21, 16)>(%arg5)
        %5 = affine.min affine_map<(d0) -> (-d0 + 9, 5)>(%arg7)
        %extracted_slice = tensor.extract_slice %arg0[%arg3, %arg7] [%3, %5] [1, 1] : tensor<13x9xf32> to tensor<?x?xf32>
        %extracted_slice_0 = tensor.extract_slice %arg1[%arg7, %arg5] [%5, %4] [1, 1] : tensor<9x21xf32> to tensor<?x?xf32>
        %extracted_slice_1 = tensor.extract_slice %arg8[%arg3, %arg5] [%3, %4] [1, 1] : tensor<13x21xf32> to tensor<?x?xf32>
        %6 = linalg.matmul ins(%extracted_slice, %extracted_slice_0 : tensor<?x?xf32>, tensor<?x?xf32>) outs(%extracted_slice_1 : tensor<?x?xf32>) -> tensor<?x?xf32>
        %inserted_slice = tensor.insert_slice %6 into %arg8[%arg3, %arg5] [%3, %4] [1, 1] : tensor<?x?xf32> into tensor<13x21xf32>
        scf.yield %inserted_slice : tensor<13x21xf32>
      }
      scf.yield %2 : tensor<13x21xf32>
    }
    scf.yield %1 : tensor<13x21xf32>
  }
  return %0 : tensor<13x21xf32>
}

func.func @partial_tiles_of_memrefs(%arg0: memref<13x9xf32>, %arg1: memref<9x21xf32>, %arg2: memref<13x21xf32>) -> memref<13x21xf32> {
  %c0 = arith.constant 0 : index
  %c13 = arith.constant 13 : index
  %c21 = arith.constant 21 : index
  %c9 = arith.constant 9 : index
  %c4 = arith.constant 4 : index
  %c16 = arith.constant 16 : index
  %c5 = arith.constant 5 : index
  scf.for %arg3 = %c0 to %c13 step %c4 {
    scf.for %arg4 = %c0 to %c21 step %c16 {
      scf.for %arg5 = %c0 to %c9 step %c5 {
        %0 = affine.min affine_map<(d0) -> (-d0 + 13, 4)>(%arg3)
        %1 = affine.min affine_map<(d0) -> (-d0 + 21, 16)>(%arg4)
        %2 = affine.min affine_map<(d0) -> (-d0 + 9, 5)>(%arg5)
        %subview = memref.subview %arg0[%arg3, %arg5] [%0, %2] [1, 1] : memref<13x9xf32> to memref<?x?xf32, strided<[9, 1], offset: ?>>
        %subview_0 = memref.subview %arg1[%arg5, %arg4] [%2, %1] [1, 1] : memref<9x21xf32> to memref<?x?xf32, strided<[21, 1], offset: ?>>
        %subview_1 = memref.subview %arg2[%arg3, %arg4] [%0, %1] [1, 1] : memref<13x21xf32> to memref<?x?xf32, strided<[21, 1], offset: ?>>
        linalg.matmul ins(%subview, %subview_0 : memref<?x?xf32, strided<[9, 1], offset: ?>>, memref<?x?xf32, strided<[21, 1], offset: ?>>) outs(%subview_1 : memref<?x?xf32, strided<[21, 1], offset: ?>>)
        %subview_2 = memref.subview %arg2[%arg3, %arg4] [%0, %1] [1, 1] : memref<13x21xf32> to memref<?x?xf32, strided<[21, 1], offset: ?>>
        memref.copy %subview_1, %subview_2 : memref<?x?xf32, strided<[21, 1], offset: ?>> to memref<?x?xf32, strided<[21, 1], offset: ?>>
      }
    }
  }
  return %arg2 : memref<13x21xf32>
}

func.func @two_levels(%arg0: tensor<13x9xf32>, %arg1: tensor<9x21xf32>, %arg2: tensor<13x21xf32>) -> tensor<13x21xf32> {
  %c4 = arith.constant 4 : index
  %c3 = arith.constant 3 : index
  %c9 = arith.constant 9 : index
  %c0 = arith.constant 0 : index
  %0 = scf.forall (%arg3, %arg4) in (2, 2) shared_outs(%arg5 = %arg2) -> (tensor<13x21xf32>) {
    %1 = affine.apply affine_map<(d0) -> (d0 * 8)>(%arg3)
    %2 = affine.apply affine_map<(d0) -> (d0 * 16)>(%arg4)
    %3 = affine.min affine_map<(d0) -> (d0 * -8 + 13, 8)>(%arg3)
    %4 = affine.min affine_map<(d0) -> (d0 * -16 + 21, 16)>(%arg4)
    %extracted_slice = tensor.extract_slice %arg0[%1, 0] [%3, 9] [1, 1] : tensor<13x9xf32> to tensor<?x9xf32>
    %extracted_slice_0 = tensor.extract_slice %arg1[0, %2] [9, %4] [1, 1] : tensor<9x21xf32> to tensor<9x?xf32>
    %extracted_slice_1 = tensor.extract_slice %arg5[%1, %2] [%3, %4] [1, 1] : tensor<13x21xf32> to tensor<?x?xf32>
    %5 = scf.for %arg6 = %c0 to %3 step %c3 iter_args(%arg7 = %extracted_slice_1) -> (tensor<?x?xf32>) {
      %6 = scf.for %arg8 = %c0 to %c9 step %c4 iter_args(%arg9 = %arg7) -> (tensor<?x?xf32>) {
        %7 = affine.min affine_map<(d0)[s0] -> (-d0 + s0, 3)>(%arg6)[%3]
        %8 = affine.min affine_map<(d0) -> (-d0 + 9, 4)>(%arg8)
        %extracted_slice_2 = tensor.extract_slice %extracted_slice[%arg6, %arg8] [%7, %8] [1, 1] : tensor<?x9xf32> to tensor<?x?xf32>
        %extracted_slice_3 = tensor.extract_slice %extracted_slice_0[%arg8, 0] [%8, %4] [1, 1] : tensor<9x?xf32> to tensor<?x?xf32>
        %extracted_slice_4 = tensor.extract_slice %arg9[%arg6, 0] [%7, %4] [1, 1] : tensor<?x?xf32> to tensor<?x?xf32>
        %9 = linalg.matmul ins(%extracted_slice_2, %extracted_slice_3 : tensor<?x?xf32>, tensor<?x?xf32>) outs(%extracted_slice_4 : tensor<?x?xf32>) -> tensor<?x?xf32>
        %inserted_slice = tensor.insert_slice %9 into %arg9[%arg6, 0] [%7, %4] [1, 1] : tensor<?x?xf32> into tensor<?x?xf32>
        scf.yield %inserted_slice : tensor<?x?xf32>
      }
      scf.yield %6 : tensor<?x?xf32>
    }
    scf.forall.in_parallel {
      tensor.parallel_insert_slice %5 into %arg5[%1, %2] [%3, %4] [1, 1] : tensor<?x?xf32> into tensor<13x21xf32>
    }
  }
  return %0 : tensor<13x21xf32>
}

func.func @threads(%arg0: tensor<13x9xf32>, %arg1: tensor<9x21xf32>, %arg2: tensor<13x21xf32>) -> tensor<13x21xf32> {
  %0 = scf.forall (%arg3, %arg4) in (6, 2) shared_outs(%arg5 = %arg2) -> (tensor<13x21xf32>) {
    %1 = affine.min affine_map<(d0) -> (d0 * -3 + 13, 3)>(%arg3)
    %2 = affine.max affine_map<(d0) -> (0, d0)>(%1)
    %3 = affine.min affine_map<(d0) -> (d0 * -11 + 21, 11)>(%arg4)
    %4 = affine.apply affine_map<(d0) -> (d0 * 3)>(%arg3)
    %5 = affine.apply affine_map<(d0) -> (d0 * 11)>(%arg4)
    %extracted_slice = tensor.extract_slice %arg0[%4, 0] [%2, 9] [1, 1] : tensor<13x9xf32> to tensor<?x9xf32>
    %extracted_slice_0 = tensor.extract_slice %arg1[0, %5] [9, %3] [1, 1] : tensor<9x21xf32> to tensor<9x?xf32>
    %extracted_slice_1 = tensor.extract_slice %arg5[%4, %5] [%2, %3] [1, 1] : tensor<13x21xf32> to tensor<?x?xf32>
    %6 = linalg.matmul ins(%extracted_slice, %extracted_slice_0 : tensor<?x9xf32>, tensor<9x?xf32>) outs(%extracted_slice_1 : tensor<?x?xf32>) -> tensor<?x?xf32>
    scf.forall.in_parallel {
      tensor.parallel_insert_slice %6 into %arg5[%4, %5] [%2, %3] [1, 1] : tensor<?x?xf32> into tensor<13x21xf32>
    }
  }
  return %0 : tensor<13x21xf32>
}

func.func @strided_windows(%arg0: tensor<1x15x15x3xf32>, %arg1: tensor<3x3x3x5xf32>, %arg2: tensor<1x7x7x5xf32>) -> tensor<1x7x7x5xf32> {
  %c0 = arith.constant 0 : index
  %c7 = arith.constant 7 : index
  %c3 = arith.constant 3 : index
  %c4 = arith.constant 4 : index
  %0 = scf.for %arg3 = %c0 to %c7 step %c3 iter_args(%arg4 = %arg2) -> (tensor<1x7x7x5xf32>) {
    %1 = scf.for %arg5 = %c0 to %c7 step %c4 iter_args(%arg6 = %arg4) -> (tensor<1x7x7x5xf32>) {
      %2 = affine.min affine_map<(d0) -> (-d0 + 7, 3)>(%arg3)
      %3 = affine.min affine_map<(d0) -> (-d0 + 7, 4)>(%arg5)
      %4 = affine.apply affine_map<(d0) -> (d0 * 2)>(%arg3)
      %5 = affine.apply affine_map<(d0) -> (d0 * 2 + 1)>(%2)
      %6 = affine.apply affine_map<(d0) -> (d0 * 2)>(%arg5)
      %7 = affine.apply affine_map<(d0) -> (d0 * 2 + 1)>(%3)
      %extracted_slice = tensor.extract_slice %arg0[0, %4, %6, 0] [1, %5, %7, 3] [1, 1, 1, 1] : tensor<1x15x15x3xf32> to tensor<1x?x?x3xf32>
      %extracted_slice_0 = tensor.extract_slice %arg6[0, %arg3, %arg5, 0] [1, %2, %3, 5] [1, 1, 1, 1] : tensor<1x7x7x5xf32> to tensor<1x?x?x5xf32>
      %8 = linalg.conv_2d_nhwc_hwcf {dilations = dense<1> : tensor<2xi64>, strides = dense<2> : tensor<2xi64>} ins(%extracted_slice, %arg1 : tensor<1x?x?x3xf32>, tensor<3x3x3x5xf32>) outs(%extracted_slice_0 : tensor<1x?x?x5xf32>) -> tensor<1x?x?x5xf32>
      %inserted_slice = tensor.insert_slice %8 into %arg6[0, %arg3, %arg5, 0] [1, %2, %3, 5] [1, 1, 1, 1] : tensor<1x?x?x5xf32> into tensor<1x7x7x5xf32>
      scf.yield %inserted_slice : tensor<1x7x7x5xf32>
    }
    scf.yield %1 : tensor<1x7x7x5xf32>
  }
  return %0 : tensor<1x7x7x5xf32>
}

func.func @fused(%arg0: tensor<13x9xf32>, %arg1: tensor<9x21xf32>) -> tensor<13x21xf32> {
  %c8 = arith.constant 8 : index
  %c4 = arith.constant 4 : index
  %c21 = arith.constant 21 : index
  %c13 = arith.constant 13 : index
  %c0 = arith.constant 0 : index
  %cst = arith.constant 0.000000e+00 : f32
  %0 = tensor.empty() : tensor<13x21xf32>
  %1 = scf.for %arg2 = %c0 to %c13 step %c4 iter_args(%arg3 = %0) -> (tensor<13x21xf32>) {
    %2 = scf.for %arg4 = %c0 to %c21 step %c8 iter_args(%arg5 = %arg3) -> (tensor<13x21xf32>) {
      %3 = affine.min affine_map<(d0) -> (-d0 + 13, 4)>(%arg2)
      %4 = affine.min affine_map<(d0) -> (-d0 + 21, 8)>(%arg4)
      %extracted_slice = tensor.extract_slice %arg0[%arg2, 0] [%3, 9] [1, 1] : tensor<13x9xf32> to tensor<?x9xf32>
      %extracted_slice_0 = tensor.extract_slice %arg1[0, %arg4] [9, %4] [1, 1] : tensor<9x21xf32> to tensor<9x?xf32>
      %extracted_slice_1 = tensor.extract_slice %0[%arg2, %arg4] [%3, %4] [1, 1] : tensor<13x21xf32> to tensor<?x?xf32>
      %5 = linalg.fill ins(%cst : f32) outs(%extracted_slice_1 : tensor<?x?xf32>) -> tensor<?x?xf32>
      %6 = linalg.matmul ins(%extracted_slice, %extracted_slice_0 : tensor<?x9xf32>, tensor<9x?xf32>) outs(%5 : tensor<?x?xf32>) -> tensor<?x?xf32>
      %extracted_slice_2 = tensor.extract_slice %arg5[%arg2, %arg4] [%3, %4] [1, 1] : tensor<13x21xf32> to tensor<?x?xf32>
      %7 = linalg.generic {indexing_maps = [affine_map<(d0, d1) -> (d0, d1)>, affine_map<(d0, d1) -> (d0, d1)>], iterator_types = ["parallel", "parallel"]} ins(%6 : tensor<?x?xf32>) outs(%extracted_slice_2 : tensor<?x?xf32>) {
      ^bb0(%in: f32, %out: f32):
        %8 = linalg.index 1 : index
        %9 = affine.apply affine_map<(d0)[s0] -> (d0 + s0)>(%arg4)[%8]
        %10 = arith.index_cast %9 : index to i32
        %11 = arith.sitofp %10 : i32 to f32
        %12 = arith.maximumf %in, %11 : f32
        linalg.yield %12 : f32
      } -> tensor<?x?xf32>
      %inserted_slice = tensor.insert_slice %7 into %arg5[%arg2, %arg4] [%3, %4] [1, 1] : tensor<?x?xf32> into tensor<13x21xf32>
      scf.yield %inserted_slice : tensor<13x21xf32>
    }
    scf.yield %2 : tensor<13x21xf32>
  }
  return %1 : tensor<13x21xf32>
}

func.func @fused_memrefs(%arg0: memref<13x9xf32>, %arg1: memref<9x21xf32>) -> memref<13x21xf32> {
  %c7 = arith.constant 7 : index
  %c1 = arith.constant 1 : index
  %c21 = arith.constant 21 : index
  %c13 = arith.constant 13 : index
  %c0 = arith.constant 0 : index
  %cst = arith.constant 0.000000e+00 : f32
  %alloc = memref.alloc() {alignment = 64 : i64} : memref<13x21xf32>
  scf.for %arg2 = %c0 to %c13 step %c1 {
    scf.for %arg3 = %c0 to %c21 step %c7 {
      %subview = memref.subview %arg0[%arg2, 0] [1, 9] [1, 1] : memref<13x9xf32> to memref<1x9xf32, strided<[9, 1], offset: ?>>
      %subview_0 = memref.subview %arg1[0, %arg3] [9, 7] [1, 1] : memref<9x21xf32> to memref<9x7xf32, strided<[21, 1], offset: ?>>
      %alloc_1 = memref.alloc() {alignment = 64 : i64} : memref<1x7xf32>
      linalg.fill ins(%cst : f32) outs(%alloc_1 : memref<1x7xf32>)
      linalg.matmul ins(%subview, %subview_0 : memref<1x9xf32, strided<[9, 1], offset: ?>>, memref<9x7xf32, strided<[21, 1], offset: ?>>) outs(%alloc_1 : memref<1x7xf32>)
      %subview_2 = memref.subview %alloc[%arg2, %arg3] [1, 7] [1, 1] : memref<13x21xf32> to memref<1x7xf32, strided<[21, 1], offset: ?>>
      linalg.generic {indexing_maps = [affine_map<(d0, d1) -> (d0, d1)>, affine_map<(d0, d1) -> (d0, d1)>], iterator_types = ["parallel", "parallel"]} ins(%alloc_1 : memref<1x7xf32>) outs(%subview_2 : memref<1x7xf32, strided<[21, 1], offset: ?>>) {
      ^bb0(%in: f32, %out: f32):
        %0 = linalg.index 1 : index
        %1 = affine.apply affine_map<(d0)[s0] -> (d0 + s0)>(%arg3)[%0]
        %2 = arith.index_cast %1 : index to i32
        %3 = arith.sitofp %2 : i32 to f32
        %4 = arith.maximumf %in, %3 : f32
        linalg.yield %4 : f32
      }
      %subview_3 = memref.subview %alloc[%arg2, %arg3] [1, 7] [1, 1] : memref<13x21xf32> to memref<1x7xf32, strided<[21, 1], offset: ?>>
      memref.copy %subview_2, %subview_3 : memref<1x7xf32, strided<[21, 1], offset: ?>> to memref<1x7xf32, strided<[21, 1], offset: ?>>
    }
  }
  return %alloc : memref<13x21xf32>
}

func.func @partial_sums(%arg0: tensor<5x43xf32>, %arg1: tensor<5xf32>) -> tensor<5xf32> {
  %c8 = arith.constant 8 : index
  %c43 = arith.constant 43 : index
  %c0 = arith.constant 0 : index
  %cst = arith.constant 0.000000e+00 : f32
  %0 = tensor.empty() : tensor<5x8xf32>
  %1 = linalg.fill ins(%cst : f32) outs(%0 : tensor<5x8xf32>) -> tensor<5x8xf32>
  %2 = scf.for %arg2 = %c0 to %c43 step %c8 iter_args(%arg3 = %1) -> (tensor<5x8xf32>) {
    %3 = affine.min affine_map<(d0) -> (-d0 + 43, 8)>(%arg2)
    %extracted_slice = tensor.extract_slice %arg0[0, %arg2] [5, %3] [1, 1] : tensor<5x43xf32> to tensor<5x?xf32>
    %extracted_slice_0 = tensor.extract_slice %arg3[0, 0] [5, %3] [1, 1] : tensor<5x8xf32> to tensor<5x?xf32>
    %4 = linalg.generic {indexing_maps = [affine_map<(d0, d1) -> (d0, d1)>, affine_map<(d0, d1) -> (d0, d1)>], iterator_types = ["parallel", "parallel"]} ins(%extracted_slice : tensor<5x?xf32>) outs(%extracted_slice_0 : tensor<5x?xf32>) {
    ^bb0(%in: f32, %out: f32):
      %5 = arith.addf %out, %in : f32
      linalg.yield %5 : f32
    } -> tensor<5x?xf32>
    %inserted_slice = tensor.insert_slice %4 into %arg3[0, 0] [5, %3] [1, 1] : tensor<5x?xf32> into tensor<5x8xf32>
    scf.yield %inserted_slice : tensor<5x8xf32>
  }
  %reduced = linalg.reduce ins(%2 : tensor<5x8xf32>) outs(%arg1 : tensor<5xf32>) dimensions = [1] 
    (%in: f32, %init: f32) {
      %3 = arith.addf %in, %init : f32
      linalg.yield %3 : f32
    }
  return %reduced : tensor<5xf32>
}
