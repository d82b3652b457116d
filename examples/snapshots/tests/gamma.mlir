func.func @gamma(%x: f32) -> f32 {
  %y = arith.constant 2.2 : f32
  %r = math.powf %x, %y fastmath<afn> : f32
  return %r : f32
}
