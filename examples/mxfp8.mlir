// MXFP8: 32 values share one E8M0 scale, and each is stored as an E4M3.
// It is here twice: as kernels, and on tensors as a front end emits it.
//
//   truepow compile examples/mxfp8.mlir --arch sm_90    # the kernels
//   truepow-opt --truepow=report examples/mxfp8.mlir    # both

!values = vector<32xf32>
!elements = vector<32xf8E4M3FN>
!array = !llvm.ptr<1>

#block = affine_map<(b) -> (b)>
#value = affine_map<(b, i) -> (b, i)>
#shared = affine_map<(b, i) -> (b)>
#on_blocks = {indexing_maps = [#block, #block], iterator_types = ["parallel"]}
#on_values = {indexing_maps = [#value, #value], iterator_types = ["parallel", "parallel"]}
#on_pairs = {indexing_maps = [#value, #value, #value], iterator_types = ["parallel", "parallel"]}
!each = tensor<16xf32>
!all = tensor<16x32xf32>

module attributes {gpu.container_module} {

// A thread takes a block. Arrays of values and elements must be aligned to 16 bytes.
gpu.module @mxfp8 {
  // The OCP rule: the largest power of two in the largest magnitude, over 256, which is the largest in an E4M3.
  // A NaN or an infinity gives the NaN scale, and a block of subnormals gives 2^-127.
  func.func @scale_of(%values: !values) -> f8E8M0FNU {
    %sizes = math.absf %values : !values
    %amax = vector.reduction <maximumf>, %sizes : !values into f32
    %floor = arith.truncf %amax toward_zero : f32 to f8E8M0FNU
    %power = arith.extf %floor : f8E8M0FNU to f32
    %share = arith.constant 0.00390625 : f32
    %wanted = arith.mulf %power, %share : f32
    %scale = arith.truncf %wanted toward_zero : f32 to f8E8M0FNU
    return %scale : f8E8M0FNU
  }

  func.func @elements_of(%values: !values, %scale: f8E8M0FNU) -> !elements {
    %one = arith.constant 1.0 : f32
    %wide = arith.extf %scale : f8E8M0FNU to f32
    %reciprocal = arith.divf %one, %wide : f32
    %factor = vector.broadcast %reciprocal : f32 to !values
    %scaled = arith.mulf %values, %factor : !values
    // Scaled values reach 512, and an E4M3 would overflow to NaN.
    %high = arith.constant dense<448.0> : !values
    %low = arith.constant dense<-448.0> : !values
    %below = arith.minimumf %scaled, %high : !values
    %clamped = arith.maximumf %below, %low : !values
    %elements = arith.truncf %clamped : !values to !elements
    return %elements : !elements
  }

  func.func @values_of(%elements: !elements, %scale: f8E8M0FNU) -> !values {
    %scales = vector.broadcast %scale : f8E8M0FNU to vector<32xf8E8M0FNU>
    %values = arith.scaling_extf %elements, %scales : !elements, vector<32xf8E8M0FNU> to !values
    return %values : !values
  }

  gpu.func @quantise(%blocks: i64, %values: !array, %elements: !array, %scales: !array) kernel {
    %thread = gpu.global_id x
    %block = arith.index_cast %thread : index to i64
    %in_range = arith.cmpi ult, %block, %blocks : i64
    scf.if %in_range {
      %values_at = llvm.getelementptr %values[%block] : (!array, i64) -> !array, !values
      %elements_at = llvm.getelementptr %elements[%block] : (!array, i64) -> !array, vector<32xi8>
      %scale_at = llvm.getelementptr %scales[%block] : (!array, i64) -> !array, i8
      %loaded = llvm.load %values_at {alignment = 16} : !array -> !values
      %scale = func.call @scale_of(%loaded) : (!values) -> f8E8M0FNU
      %narrow = func.call @elements_of(%loaded, %scale) : (!values, f8E8M0FNU) -> !elements
      %element_bits = arith.bitcast %narrow : !elements to vector<32xi8>
      %scale_bits = arith.bitcast %scale : f8E8M0FNU to i8
      llvm.store %element_bits, %elements_at {alignment = 16} : vector<32xi8>, !array
      llvm.store %scale_bits, %scale_at : i8, !array
    }
    gpu.return
  }

  gpu.func @dequantise(%blocks: i64, %values: !array, %elements: !array, %scales: !array) kernel {
    %thread = gpu.global_id x
    %block = arith.index_cast %thread : index to i64
    %in_range = arith.cmpi ult, %block, %blocks : i64
    scf.if %in_range {
      %values_at = llvm.getelementptr %values[%block] : (!array, i64) -> !array, !values
      %elements_at = llvm.getelementptr %elements[%block] : (!array, i64) -> !array, vector<32xi8>
      %scale_at = llvm.getelementptr %scales[%block] : (!array, i64) -> !array, i8
      %element_bits = llvm.load %elements_at {alignment = 16} : !array -> vector<32xi8>
      %scale_bits = llvm.load %scale_at : !array -> i8
      %narrow = arith.bitcast %element_bits : vector<32xi8> to !elements
      %scale = arith.bitcast %scale_bits : i8 to f8E8M0FNU
      %wide = func.call @values_of(%narrow, %scale) : (!elements, f8E8M0FNU) -> !values
      llvm.store %wide, %values_at {alignment = 16} : !values, !array
    }
    gpu.return
  }
}

func.func @launch(%blocks: i64, %values: !array, %elements: !array, %scales: !array) {
  %one = arith.constant 1 : index
  %threads = arith.constant 256 : index
  %count = arith.index_cast %blocks : i64 to index
  %groups = arith.ceildivui %count, %threads : index
  gpu.launch_func @mxfp8::@quantise blocks in (%groups, %one, %one) threads in (%threads, %one, %one)
    args(%blocks : i64, %values : !array, %elements : !array, %scales : !array)
  return
}

// Quantises and dequantises, with the scale 2^ceil(log2(amax / 256)), so that no element overflows. Each step is an op
// of its own. truepow follows the values between them, so the scale is exact, and is applied even if it is 2^-127.
func.func @round_trip(%x: !all) -> !all {
  %zero = arith.constant 0.0 : f32
  %eight = arith.constant 8.0 : f32
  %lowest = arith.constant -127.0 : f32
  %blocks = tensor.empty() : !each
  %values = tensor.empty() : !all
  %zeros = linalg.fill ins(%zero : f32) outs(%blocks : !each) -> !each
  %sizes = linalg.generic #on_values ins(%x : !all) outs(%values : !all) {
  ^body(%a: f32, %old: f32):
    %r = math.absf %a : f32
    linalg.yield %r : f32
  } -> !all
  %amax = linalg.reduce { arith.maximumf } ins(%sizes : !all) outs(%zeros : !each) dimensions = [1]
  %log = linalg.generic #on_blocks ins(%amax : !each) outs(%blocks : !each) {
  ^body(%a: f32, %old: f32):
    %r = math.log2 %a : f32
    linalg.yield %r : f32
  } -> !each
  %whole = linalg.generic #on_blocks ins(%log : !each) outs(%blocks : !each) {
  ^body(%a: f32, %old: f32):
    %r = math.ceil %a : f32
    linalg.yield %r : f32
  } -> !each
  %lowered = linalg.generic #on_blocks ins(%whole : !each) outs(%blocks : !each) {
  ^body(%a: f32, %old: f32):
    %r = arith.subf %a, %eight : f32
    linalg.yield %r : f32
  } -> !each
  %clamped = linalg.generic #on_blocks ins(%lowered : !each) outs(%blocks : !each) {
  ^body(%a: f32, %old: f32):
    %r = arith.maximumf %a, %lowest : f32
    linalg.yield %r : f32
  } -> !each
  %scale = linalg.generic #on_blocks ins(%clamped : !each) outs(%blocks : !each) {
  ^body(%a: f32, %old: f32):
    %r = math.exp2 %a : f32
    linalg.yield %r : f32
  } -> !each
  %scales = linalg.generic {indexing_maps = [#shared, #value], iterator_types = ["parallel", "parallel"]}
      ins(%scale : !each) outs(%values : !all) {
  ^body(%a: f32, %old: f32):
    linalg.yield %a : f32
  } -> !all
  %scaled = linalg.generic #on_pairs ins(%x, %scales : !all, !all) outs(%values : !all) {
  ^body(%a: f32, %s: f32, %old: f32):
    %r = arith.divf %a, %s : f32
    linalg.yield %r : f32
  } -> !all
  %elements = linalg.generic #on_values ins(%scaled : !all) outs(%values : !all) {
  ^body(%a: f32, %old: f32):
    %element = arith.truncf %a : f32 to f8E4M3FN
    %r = arith.extf %element : f8E4M3FN to f32
    linalg.yield %r : f32
  } -> !all
  %restored = linalg.generic #on_pairs ins(%elements, %scales : !all, !all) outs(%values : !all) {
  ^body(%a: f32, %s: f32, %old: f32):
    %r = arith.mulf %a, %s : f32
    linalg.yield %r : f32
  } -> !all
  return %restored : !all
}

}
