// Every shape lowers with stock passes, and gives the right bits.
// RUN: truepow-opt --truepow=strict %s -o %t
// RUN: not grep -E "math.(exp|pow|ipowi)|linalg.(exp|powf)" %t
// RUN: %lower %t | %execute | FileCheck %s --match-full-lines

func.func @show(%values: tensor<4xf32>) {
  %zero = arith.constant 0 : index
  %padding = arith.constant 0.0 : f32
  %vector = vector.transfer_read %values[%zero], %padding : tensor<4xf32>, vector<4xf32>
  %bits = arith.bitcast %vector : vector<4xf32> to vector<4xi32>
  vector.print %bits : vector<4xi32>
  return
}

func.func @static(%s: tensor<4xf32>) -> tensor<4xf32> {
  %r = math.exp2 %s : tensor<4xf32>
  return %r : tensor<4xf32>
}

func.func @dynamic(%x: tensor<?xf32>, %y: tensor<?xf32>) -> tensor<?xf32> {
  %r = math.powf %x, %y : tensor<?xf32>
  return %r : tensor<?xf32>
}

func.func @named(%x: tensor<4xf32>, %y: tensor<4xf32>) -> tensor<4xf32> {
  %empty = tensor.empty() : tensor<4xf32>
  %r = linalg.powf ins(%x, %y : tensor<4xf32>, tensor<4xf32>) outs(%empty : tensor<4xf32>) -> tensor<4xf32>
  return %r : tensor<4xf32>
}

func.func @mapped(%s: tensor<4xf32>) -> tensor<4xf32> {
  %empty = tensor.empty() : tensor<4xf32>
  %r = linalg.map { math.exp2 } ins(%s : tensor<4xf32>) outs(%empty : tensor<4xf32>)
  return %r : tensor<4xf32>
}

func.func @vectors(%s: vector<2x2xf32>, %one: vector<f32>, %x: vector<2x2xindex>, %n: vector<2x2xindex>) {
  %r = math.exp2 %s : vector<2x2xf32>
  %bits = arith.bitcast %r : vector<2x2xf32> to vector<2x2xi32>
  vector.print %bits : vector<2x2xi32>
  %single = math.exp2 %one : vector<f32>
  %element = vector.extract %single[] : f32 from vector<f32>
  vector.print %element : f32
  %powers = math.ipowi %x, %n : vector<2x2xindex>
  %signed = arith.index_cast %powers : vector<2x2xindex> to vector<2x2xi64>
  vector.print %signed : vector<2x2xi64>
  return
}

func.func @main() {
  %s = arith.constant dense<[-126.0, -127.0, -149.0, -150.0]> : tensor<4xf32>
  %twos = arith.constant dense<2.0> : tensor<4xf32>
  // CHECK-COUNT-4: ( 8388608, 4194304, 1, 0 )
  %0 = call @static(%s) : (tensor<4xf32>) -> tensor<4xf32>
  call @show(%0) : (tensor<4xf32>) -> ()
  %x = tensor.cast %twos : tensor<4xf32> to tensor<?xf32>
  %y = tensor.cast %s : tensor<4xf32> to tensor<?xf32>
  %any = call @dynamic(%x, %y) : (tensor<?xf32>, tensor<?xf32>) -> tensor<?xf32>
  %1 = tensor.cast %any : tensor<?xf32> to tensor<4xf32>
  call @show(%1) : (tensor<4xf32>) -> ()
  %2 = call @named(%twos, %s) : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
  call @show(%2) : (tensor<4xf32>) -> ()
  %3 = call @mapped(%s) : (tensor<4xf32>) -> tensor<4xf32>
  call @show(%3) : (tensor<4xf32>) -> ()

  // CHECK-NEXT: ( ( 8388608, 4194304 ), ( 1, 1065353216 ) )
  // CHECK-NEXT: 8192
  // CHECK-NEXT: ( ( 3, -1 ), ( 0, 1024 ) )
  %rows = arith.constant dense<[[-126.0, -127.0], [-149.0, 0.0]]> : vector<2x2xf32>
  %one = arith.constant dense<13.0> : vector<f32>
  %bases = arith.constant dense<[[3, -1], [0, 2]]> : vector<2x2xindex>
  %exponents = arith.constant dense<[[1, -3], [-1, 10]]> : vector<2x2xindex>
  call @vectors(%rows, %one, %bases, %exponents) : (vector<2x2xf32>, vector<f32>, vector<2x2xindex>, vector<2x2xindex>) -> ()
  return
}
