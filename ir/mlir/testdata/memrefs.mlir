// Each public function is run by upstream MLIR and by the interpreter, which must agree bit for bit.
#id1 = affine_map<(i) -> (i)>
#id2 = affine_map<(i, j) -> (i, j)>

memref.global "private" constant @table : memref<2x3xf32> = dense<[[1.0, 2.0, 3.0], [4.0, 5.0, 6.0]]> {alignment = 64 : i64}
memref.global "private" @state : memref<2x3xf32> = dense<0.5>

func.func @globals(%out: memref<2x3xf32>) {
  %table = memref.get_global @table : memref<2x3xf32>
  %state = memref.get_global @state : memref<2x3xf32>
  linalg.add ins(%table, %state : memref<2x3xf32>, memref<2x3xf32>) outs(%state : memref<2x3xf32>)
  %again = memref.get_global @state : memref<2x3xf32>
  memref.copy %again, %out : memref<2x3xf32> to memref<2x3xf32>
  return
}

// Each step reads what the one before it wrote.
func.func @prefix_sum(%x: memref<9xf32>) {
  %before = memref.subview %x[0] [8] [1] : memref<9xf32> to memref<8xf32, strided<[1]>>
  %after = memref.subview %x[1] [8] [1] : memref<9xf32> to memref<8xf32, strided<[1], offset: 1>>
  linalg.add ins(%before, %after : memref<8xf32, strided<[1]>>, memref<8xf32, strided<[1], offset: 1>>) outs(%after : memref<8xf32, strided<[1], offset: 1>>)
  return
}

func.func @transpose_in_place(%x: memref<4x4xf32>) {
  %t = memref.transpose %x (i, j) -> (j, i) : memref<4x4xf32> to memref<4x4xf32, strided<[1, 4]>>
  linalg.copy ins(%t : memref<4x4xf32, strided<[1, 4]>>) outs(%x : memref<4x4xf32>)
  return
}

func.func @square_in_place(%x: memref<3x3xi32>) {
  linalg.matmul ins(%x, %x : memref<3x3xi32>, memref<3x3xi32>) outs(%x : memref<3x3xi32>)
  return
}

func.func @load_of_the_output(%x: memref<5xf32>) {
  %c0 = arith.constant 0 : index
  linalg.generic {indexing_maps = [#id1], iterator_types = ["parallel"]} outs(%x : memref<5xf32>) {
  ^bb0(%old: f32):
    %first = memref.load %x[%c0] : memref<5xf32>
    %sum = arith.addf %old, %first : f32
    linalg.yield %sum : f32
  }
  return
}

func.func @two_halves(%x: memref<2x5xf32>, %y: memref<5xf32>) {
  %top = memref.subview %x[0, 0] [1, 5] [1, 1] : memref<2x5xf32> to memref<5xf32, strided<[1]>>
  %bottom = memref.subview %x[1, 0] [1, 5] [1, 1] : memref<2x5xf32> to memref<5xf32, strided<[1], offset: 5>>
  linalg.generic {indexing_maps = [#id1, #id1, #id1], iterator_types = ["parallel"]}
      ins(%y : memref<5xf32>) outs(%top, %bottom : memref<5xf32, strided<[1]>>, memref<5xf32, strided<[1], offset: 5>>) {
  ^bb0(%v: f32, %t: f32, %b: f32):
    %sum = arith.addf %v, %t : f32
    linalg.yield %b, %sum : f32, f32
  }
  return
}

func.func @reshaped_views(%x: memref<4x6xf32>, %y: memref<5xf32>, %z: memref<2x2x3xf32>) {
  %flat = memref.collapse_shape %x [[0, 1]] : memref<4x6xf32> into memref<24xf32>
  %some = memref.subview %flat[2] [5] [4] : memref<24xf32> to memref<5xf32, strided<[4], offset: 2>>
  linalg.mul ins(%y, %some : memref<5xf32>, memref<5xf32, strided<[4], offset: 2>>) outs(%some : memref<5xf32, strided<[4], offset: 2>>)
  %rows = memref.subview %x[1, 0] [2, 6] [2, 1] : memref<4x6xf32> to memref<2x6xf32, strided<[12, 1], offset: 6>>
  %split = memref.expand_shape %rows [[0], [1, 2]] output_shape [2, 2, 3] : memref<2x6xf32, strided<[12, 1], offset: 6>> into memref<2x2x3xf32, strided<[12, 3, 1], offset: 6>>
  linalg.sub ins(%split, %z : memref<2x2x3xf32, strided<[12, 3, 1], offset: 6>>, memref<2x2x3xf32>) outs(%split : memref<2x2x3xf32, strided<[12, 3, 1], offset: 6>>)
  linalg.negf ins(%flat : memref<24xf32>) outs(%flat : memref<24xf32>)
  return
}

func.func @reinterpreted(%x: memref<4x6xf32>, %y: memref<3x2xf32>) {
  %tail = memref.subview %x[1, 1] [2, 2] [1, 1] : memref<4x6xf32> to memref<2x2xf32, strided<[6, 1], offset: 7>>
  %base, %offset, %sizes:2, %strides:2 = memref.extract_strided_metadata %tail : memref<2x2xf32, strided<[6, 1], offset: 7>> -> memref<f32>, index, index, index, index, index
  %v = memref.reinterpret_cast %base to offset: [%offset], sizes: [3, 2], strides: [2, %strides#0] : memref<f32> to memref<3x2xf32, strided<[2, ?], offset: ?>>
  linalg.add ins(%v, %y : memref<3x2xf32, strided<[2, ?], offset: ?>>, memref<3x2xf32>) outs(%v : memref<3x2xf32, strided<[2, ?], offset: ?>>)
  // Elements (0, 1) and (1, 0) of this view are one, and gain twice.
  %w = memref.reinterpret_cast %tail to offset: [4], sizes: [3, 2], strides: [1, 1] : memref<2x2xf32, strided<[6, 1], offset: 7>> to memref<3x2xf32, strided<[1, 1], offset: 4>>
  linalg.add ins(%w, %y : memref<3x2xf32, strided<[1, 1], offset: 4>>, memref<3x2xf32>) outs(%w : memref<3x2xf32, strided<[1, 1], offset: 4>>)
  return
}

func.func private @double(%x: memref<?xf32>) {
  linalg.add ins(%x, %x : memref<?xf32>, memref<?xf32>) outs(%x : memref<?xf32>)
  return
}

func.func @loads_and_stores(%x: memref<4xf32>, %total: memref<f32>) {
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %true = arith.constant true
  %early = memref.load %x[%c1] : memref<4xf32>
  %open = memref.cast %x : memref<4xf32> to memref<?xf32>
  scf.if %true {
    func.call @double(%open) : (memref<?xf32>) -> ()
  }
  memref.store %early, %x[%c3] : memref<4xf32>
  linalg.dot ins(%x, %x : memref<4xf32>, memref<4xf32>) outs(%total : memref<f32>)
  return
}

func.func @arena(%x: memref<2x3xf32>, %y: memref<6xf32>, %k: memref<2xi16>) {
  %c0 = arith.constant 0 : index
  %c8 = arith.constant 8 : index
  %c32 = arith.constant 32 : index
  %bytes = memref.alloc() : memref<36xi8>
  %a = memref.view %bytes[%c8][] : memref<36xi8> to memref<2x3xf32>
  %b = memref.view %bytes[%c0][] : memref<36xi8> to memref<6xf32>
  %c = memref.view %bytes[%c32][] : memref<36xi8> to memref<2xi16>
  linalg.copy ins(%y : memref<6xf32>) outs(%b : memref<6xf32>)
  linalg.add ins(%k, %k : memref<2xi16>, memref<2xi16>) outs(%c : memref<2xi16>)
  linalg.copy ins(%x : memref<2x3xf32>) outs(%a : memref<2x3xf32>)
  linalg.copy ins(%b : memref<6xf32>) outs(%y : memref<6xf32>)
  linalg.copy ins(%c : memref<2xi16>) outs(%k : memref<2xi16>)
  memref.dealloc %bytes : memref<36xi8>
  return
}

func.func @scratch_global(%x: memref<4xf32>) {
  %g = memref.get_global @scratch : memref<4xf32>
  memref.copy %x, %g : memref<4xf32> to memref<4xf32>
  %h = memref.get_global @scratch : memref<4xf32>
  linalg.add ins(%g, %h : memref<4xf32>, memref<4xf32>) outs(%x : memref<4xf32>)
  return
}

memref.global "private" @scratch : memref<4xf32> = uninitialized
