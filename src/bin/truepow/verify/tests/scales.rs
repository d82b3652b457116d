//! A block's scale is found exactly, and is applied in flushing code as IEEE has it.

use crate::{
    passes,
    verify::{flushing::flushing, ruler::Ruler},
};
use rug::{Float, float::Round};
use truepow::{
    Format, Options, Source,
    cases::Case,
    elementwise::HostFunction,
    graph::{Form, Machine},
    plan::{Request, evaluate, plan},
    targets::Target,
};

/// Puts a vector through the example's function on tensors.
const ON_VECTORS: &str = "func.func @on_vectors(%row: vector<512xf32>) -> vector<512xf32> {
  %x = vector.shape_cast %row : vector<512xf32> to vector<16x32xf32>
  %start = arith.constant 0 : index
  %padding = arith.constant 0.0 : f32
  %empty = tensor.empty() : !all
  %values = vector.transfer_write %x, %empty[%start, %start] {in_bounds = [true, true]} : vector<16x32xf32>, !all
  %results = func.call @round_trip(%values) : (!all) -> !all
  %r = vector.transfer_read %results[%start, %start], %padding {in_bounds = [true, true]} : !all, vector<16x32xf32>
  %flat = vector.shape_cast %r : vector<16x32xf32> to vector<512xf32>
  return %flat : vector<512xf32>
}";

#[test]
fn the_mxfp8_example_on_tensors_is_right_in_flushing_code() {
    let example = include_str!("../../../../../examples/mxfp8.mlir");
    let part = |start, end| &example[example.find(start).unwrap()..example.rfind(end).unwrap()];
    let function = part("func.func @round_trip", "}").replacen("func.func", "func.func private", 1);
    let text = format!("{}{function}{ON_VECTORS}", part("!values =", "module attributes"));
    let pipeline = "truepow,inline,one-shot-bufferize,func.func(promote-buffers-to-stack{max-alloc-size-in-bytes=4096}),\
                    convert-linalg-to-loops";
    let source = Source::new("mxfp8", passes::run(pipeline, &text).unwrap()).unwrap();
    // SAFETY: the function is arithmetic on its own stack.
    let function = unsafe { HostFunction::compile(&source, "on_vectors", &Options::default()) }.unwrap();

    let (just_above, least_scale) = (|power: i32| 2f32.powi(power).next_up(), 2f32.powi(-119));
    let tops = [
        0.0,
        3e-43,
        1e-38,
        1e-37,
        least_scale,
        just_above(-119),
        1e-30,
        1.0,
        16.0,
        just_above(4),
        just_above(100),
    ];
    let tops = tops.into_iter().chain([448.0, 7e20, 3e38, -1e-36, f32::NAN]);
    let values: Vec<_> = tops.flat_map(|top| (0..32).map(move |step| top * (-0.8f32).powi(step))).collect();
    let bits: Vec<_> = values.iter().map(|value| u64::from(value.to_bits())).collect();
    let results = flushing(|| function.call(&[&bits]));

    let (single, element) = (Ruler::new(Format::F32), Ruler::new(Format::E4M3FN));
    for (block, results) in values.chunks(32).zip(results.chunks(32)) {
        let log = Float::with_val_round(24, Float::with_val(24, block[0].abs()).log2_ref(), Round::Up).0;
        let scale = (log.ceil() - 8u8).max(&Float::with_val(24, -127)).exp2().to_f64();
        for (&value, &got) in block.iter().zip(results) {
            let wanted = single.nearest(element.value(element.nearest(f64::from(value) / scale)) * scale);
            assert_eq!(
                single.canonical(got),
                single.canonical(wanted),
                "{value:e} in the block of {:e}",
                block[0]
            );
        }
    }
}

#[test]
fn log2_is_whole_only_at_a_power_of_two() {
    for format in [Format::F32, Format::F64] {
        let ruler = Ruler::new(format);
        let powers =
            (format.least_exponent()..=format.max_exponent()).map(|n| ruler.nearest((n as f64).exp2()));
        let steps: Vec<i64> = (0..14).flat_map(|bits| [-1 << bits, 1 << bits]).chain([0]).collect();
        let near = powers.flat_map(|code| steps.iter().flat_map(move |&step| code.checked_add_signed(step)));
        let inputs: Vec<_> = near.filter(|&code| code > 0).collect();
        for tier in ["accuracy=fast", "accuracy=faithful"] {
            let request = format!("{format}:log2").parse::<Case>().unwrap().request(&tier.parse().unwrap());
            let mut runs = vec![evaluate(&request, &[&inputs])];
            for target in [Target::Portable, Target::ANY_NVPTX] {
                for form in [Form::Tuned, Form::TableFree, Form::General] {
                    runs.push(
                        Machine::default()
                            .run(&plan(&Request { target, form, ..request.clone() }).graph, &[&inputs]),
                    );
                }
            }
            for (&input, result) in runs.into_iter().flat_map(|results| inputs.iter().zip(results)) {
                let (x, log) = (ruler.value(input), ruler.value(result));
                assert_eq!(log.fract() == 0.0, libm::frexp(x).0 == 0.5, "{format} log2({x:e}) gave {log}");
                assert_eq!(log.floor(), f64::from(libm::ilogb(x)), "{format} log2({x:e}) gave {log}");
            }
        }
    }
}
