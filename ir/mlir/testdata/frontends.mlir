// Complex numbers, narrow integers, vectors, and loads that a select drops.

func.func @complex_products(%x: tensor<5x6x2xf32>) -> (tensor<5xf32>, tensor<5xf32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %turns = arith.constant dense<[(1.0, 0.0), (0.5, -0.5), (0.0, 2.0), (-3.0, 1.0), (0.25, 4.0), (1.0, 1.0), (2.0, 0.5)]> : tensor<7xcomplex<f32>>
  %start = arith.constant dense<(1.0, -2.0)> : tensor<5xcomplex<f32>>
  %some = tensor.extract_slice %turns[1] [6] [1] : tensor<7xcomplex<f32>> to tensor<6xcomplex<f32>>
  %sum = linalg.generic {indexing_maps = [affine_map<(i, j) -> (j)>, affine_map<(i, j) -> (i)>], iterator_types = ["parallel", "reduction"]}
      ins(%some : tensor<6xcomplex<f32>>) outs(%start : tensor<5xcomplex<f32>>) {
  ^bb0(%w: complex<f32>, %acc: complex<f32>):
    %i = linalg.index 0 : index
    %j = linalg.index 1 : index
    %re = tensor.extract %x[%i, %j, %c0] : tensor<5x6x2xf32>
    %im = tensor.extract %x[%i, %j, %c1] : tensor<5x6x2xf32>
    %z = complex.create %re, %im : complex<f32>
    %c = complex.conj %z : complex<f32>
    %p = complex.mul %c, %w : complex<f32>
    %s = complex.add %acc, %p : complex<f32>
    linalg.yield %s : complex<f32>
  } -> tensor<5xcomplex<f32>>
  %e = tensor.empty() : tensor<5xf32>
  %length = linalg.map ins(%sum : tensor<5xcomplex<f32>>) outs(%e : tensor<5xf32>) (%z: complex<f32>, %o: f32) {
    %a = complex.abs %z : complex<f32>
    linalg.yield %a : f32
  }
  %angle = linalg.map ins(%sum : tensor<5xcomplex<f32>>) outs(%e : tensor<5xf32>) (%z: complex<f32>, %o: f32) {
    %a = complex.angle %z : complex<f32>
    linalg.yield %a : f32
  }
  return %length, %angle : tensor<5xf32>, tensor<5xf32>
}

func.func @complex_functions(%x: memref<9x4xf64>, %y: memref<9x6xf64>) {
  %one = complex.constant [1.0, 0.5] : complex<f64>
  %last = affine.for %i = 0 to 9 iter_args(%before = %one) -> complex<f64> {
    %a = affine.load %x[%i, 0] : memref<9x4xf64>
    %b = affine.load %x[%i, 1] : memref<9x4xf64>
    %z = complex.create %a, %b : complex<f64>
    %q = complex.div %before, %z : complex<f64>
    %e = complex.exp %q : complex<f64>
    %n = complex.neg %z : complex<f64>
    %l = complex.log %n : complex<f64>
    %d = complex.sub %l, %e : complex<f64>
    %same = complex.eq %before, %one : complex<f64>
    %r = arith.select %same, %q, %d : complex<f64>
    %re = complex.re %r : complex<f64>
    %im = complex.im %r : complex<f64>
    affine.store %re, %y[%i, 0] : memref<9x6xf64>
    affine.store %im, %y[%i, 1] : memref<9x6xf64>
    affine.yield %z : complex<f64>
  }
  return
}

func.func @nibbles(%x: tensor<40xi8>, %y: tensor<40xi8>) -> (tensor<40xi32>, tensor<40xf32>, tensor<40xi8>, tensor<40xi1>, tensor<i32>) {
  %a = arith.trunci %x : tensor<40xi8> to tensor<40xi4>
  %b = arith.trunci %y : tensor<40xi8> to tensor<40xi4>
  %nine = arith.constant dense<9> : tensor<40xi4>
  %two = arith.constant dense<2> : tensor<40xi4>
  %p = arith.muli %a, %b : tensor<40xi4>
  %signed = arith.extsi %p : tensor<40xi4> to tensor<40xi32>
  %q = arith.divui %a, %nine : tensor<40xi4>
  %h = arith.shrui %b, %two : tensor<40xi4>
  %m = arith.maxui %h, %q : tensor<40xi4>
  %s = arith.subi %m, %a : tensor<40xi4>
  %float = arith.uitofp %s : tensor<40xi4> to tensor<40xf32>
  %r = arith.remsi %b, %nine : tensor<40xi4>
  %unsigned = arith.extui %r : tensor<40xi4> to tensor<40xi8>
  %less = arith.cmpi ult, %a, %nine : tensor<40xi4>
  %zero = arith.constant dense<0> : tensor<i32>
  %dot = linalg.dot ins(%a, %nine : tensor<40xi4>, tensor<40xi4>) outs(%zero : tensor<i32>) -> tensor<i32>
  return %signed, %float, %unsigned, %less, %dot : tensor<40xi32>, tensor<40xf32>, tensor<40xi8>, tensor<40xi1>, tensor<i32>
}

func.func @vectors(%x: memref<3x32xf32>, %y: memref<32xf32>, %sums: memref<3xf32>) {
  %zero = arith.constant dense<0.0> : vector<8xf32>
  affine.for %i = 0 to 3 {
    %lanes = affine.for %j = 0 to 32 step 8 iter_args(%acc = %zero) -> vector<8xf32> {
      %a = vector.load %x[%i, %j] : memref<3x32xf32>, vector<8xf32>
      %b = vector.load %y[%j] : memref<32xf32>, vector<8xf32>
      %s = vector.fma %a, %b, %acc : vector<8xf32>
      affine.yield %s : vector<8xf32>
    }
    %sum = vector.reduction <add>, %lanes : vector<8xf32> into f32
    %most = vector.reduction <maximumf>, %lanes, %sum : vector<8xf32> into f32
    affine.store %most, %sums[%i] : memref<3xf32>
    %all = vector.broadcast %sum : f32 to vector<8xf32>
    %share = arith.divf %lanes, %all : vector<8xf32>
    vector.store %share, %y[%i] : memref<32xf32>, vector<8xf32>
  }
  return
}
