// Two powers that GPU compilers often get wrong: 2^-127 comes out as 0, and 3^1 just below 3.

func.func @two_to_the(%s: f32) -> f32 {
  %r = math.exp2 %s : f32
  return %r : f32
}

func.func @power(%x: f64, %y: f64) -> f64 {
  %r = math.powf %x, %y : f64
  return %r : f64
}
