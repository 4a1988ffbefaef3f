// Offsets count from a base pointer, which memref.view moves and no other view does.

func.func @shifted(%x: memref<8xf32>, %y: memref<2x2xf32>, %z: memref<2xf32>) {
  %c0 = arith.constant 0 : index
  %c16 = arith.constant 16 : index
  %nine = arith.constant 9.0 : f32
  %bytes = memref.alloc() : memref<64xi8>
  %all = memref.view %bytes[%c0][] : memref<64xi8> to memref<16xf32>
  linalg.fill ins(%nine : f32) outs(%all : memref<16xf32>)
  %view = memref.view %bytes[%c16][] : memref<64xi8> to memref<8xf32>
  memref.copy %x, %view : memref<8xf32> to memref<8xf32>
  %square = memref.reinterpret_cast %view to offset: [0], sizes: [2, 2], strides: [2, 1] : memref<8xf32> to memref<2x2xf32>
  memref.copy %square, %y : memref<2x2xf32> to memref<2x2xf32>
  %tail = memref.subview %view[5] [3] [1] : memref<8xf32> to memref<3xf32, strided<[1], offset: 5>>
  %once = memref.reinterpret_cast %tail to offset: [3], sizes: [2], strides: [1] : memref<3xf32, strided<[1], offset: 5>> to memref<2xf32, strided<[1], offset: 3>>
  %twice = memref.reinterpret_cast %once to offset: [1], sizes: [2], strides: [7] : memref<2xf32, strided<[1], offset: 3>> to memref<2xf32, strided<[7], offset: 1>>
  linalg.copy ins(%twice : memref<2xf32, strided<[7], offset: 1>>) outs(%z : memref<2xf32>)
  return
}

func.func @metadata(%x: memref<2x4xf32>) -> (f32, f32, index, index, index) {
  %c0 = arith.constant 0 : index
  %c16 = arith.constant 16 : index
  %bytes = memref.alloc() : memref<64xi8>
  %view = memref.view %bytes[%c16][] : memref<64xi8> to memref<2x4xf32>
  memref.copy %x, %view : memref<2x4xf32> to memref<2x4xf32>
  %row = memref.subview %view[1, 1] [1, 3] [1, 1] : memref<2x4xf32> to memref<1x3xf32, strided<[4, 1], offset: 5>>
  %base, %offset, %sizes:2, %strides:2 = memref.extract_strided_metadata %row : memref<1x3xf32, strided<[4, 1], offset: 5>> -> memref<f32>, index, index, index, index, index
  %first = memref.load %base[] : memref<f32>
  %again = memref.reinterpret_cast %base to offset: [%offset], sizes: [3], strides: [1] : memref<f32> to memref<3xf32, strided<[1], offset: ?>>
  %sixth = memref.load %again[%c0] : memref<3xf32, strided<[1], offset: ?>>
  %p = memref.extract_aligned_pointer_as_index %bytes : memref<64xi8> -> index
  %q = memref.extract_aligned_pointer_as_index %row : memref<1x3xf32, strided<[4, 1], offset: 5>> -> index
  %shift = arith.subi %q, %p : index
  return %first, %sixth, %offset, %strides#0, %shift : f32, f32, index, index, index
}

func.func @unit_strides(%x: memref<6xf32>) -> (index, index, index) {
  %wide = memref.expand_shape %x [[0, 1, 2]] output_shape [1, 6, 1] : memref<6xf32> into memref<1x6x1xf32>
  %base, %offset, %sizes:3, %strides:3 = memref.extract_strided_metadata %wide : memref<1x6x1xf32> -> memref<f32>, index, index, index, index, index, index, index
  return %strides#0, %strides#1, %strides#2 : index, index, index
}

func.func @aligned() -> index {
  %c64 = arith.constant 64 : index
  %m = memref.alloc() {alignment = 64} : memref<4xf32>
  %p = memref.extract_aligned_pointer_as_index %m : memref<4xf32> -> index
  %rest = arith.remui %p, %c64 : index
  return %rest : index
}

func.func @in_a_loop(%x: memref<4xf32>, %y: memref<4xf32>) {
  %c32 = arith.constant 32 : index
  %bytes = memref.alloc() : memref<64xi8>
  %view = memref.view %bytes[%c32][] : memref<64xi8> to memref<4xf32>
  memref.copy %x, %view : memref<4xf32> to memref<4xf32>
  affine.for %i = 0 to 4 {
    %square = memref.reinterpret_cast %view to offset: [0], sizes: [2, 2], strides: [1, 2] : memref<4xf32> to memref<2x2xf32, strided<[1, 2]>>
    %v = affine.load %square[%i floordiv 2, %i mod 2] : memref<2x2xf32, strided<[1, 2]>>
    affine.store %v, %y[%i] : memref<4xf32>
  }
  return
}

// These attributes belong to other ops, or to other versions of this one.
memref.global "private" constant @k : memref<4xf32> = dense<2.0> {value = dense<3.0> : tensor<4xf32>}
func.func @foreign_attributes(%x: memref<4xf32>, %y: memref<4xf64>) {
  %k = memref.get_global @k : memref<4xf32> {global = "other"}
  linalg.add ins(%x, %k : memref<4xf32>, memref<4xf32>) outs(%x : memref<4xf32>)
  affine.for %i = 0 to 4 {
    %v = affine.load %x[%i] : memref<4xf32>
    %w = arith.extf %v {roundingmode = 1 : i32} : f32 to f64
    affine.store %w, %y[%i] : memref<4xf64>
  } {lower_bound = affine_map<() -> (2)>, upper_bound = affine_map<() -> (3)>}
  return
}

// The results of one op are different subscripts. Upstream prints these as [%at#0, %at#1].
func.func @subscripts(%x: memref<3x4xf32>, %y: memref<12xf32>) {
  affine.for %i = 0 to 12 {
    %at:2 = affine.delinearize_index %i into (3, 4) : index, index
    %v = "affine.load"(%x, %at#0, %at#1) <{map = affine_map<(i, j) -> (i, j)>}> : (memref<3x4xf32>, index, index) -> f32
    affine.store %v, %y[%i] : memref<12xf32>
  }
  return
}
