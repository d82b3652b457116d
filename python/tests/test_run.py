"""`truepow run` on the files that NumPy really writes."""

import subprocess
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest

ROOT = Path(__file__).parents[2]
COPY = "func.func @f(%x: {0}) -> {0} {{ return %x : {0} }}"


@pytest.fixture
def run(tmp_path):
    def run(program, *operands, outputs=1, entry="f", device="cpu"):
        """The results, or the message of a failure, which must leave no file."""
        words = list(operands)
        for index, operand in enumerate(operands):
            if not isinstance(operand, str):
                words[index] = tmp_path / f"in{index}.npy"
                np.save(words[index], operand)
        files = [tmp_path / f"out{index}.npy" for index in range(outputs)]
        command = [ROOT / "target/release/truepow", "run", "-", "--entry", entry, *(f"-o{f}" for f in files)]
        done = subprocess.run(
            [*command, f"--device={device}", "--", *words], input=program, capture_output=True, text=True
        )
        if done.returncode:
            assert done.returncode == 1 and not any(file.exists() for file in files)
            return done.stderr
        results = [np.load(file) for file in files]
        return results[0] if outputs == 1 else results

    return run


@pytest.mark.parametrize("device", ["cpu", "model"])
def test_the_mxfp8_example_agrees_with_ml_dtypes(run, device):
    sizes = np.exp2([-149, -140, -127, -120, -119, -30, -1, 0, 1, 8, 9, 30, 100, 120, 125, -np.inf])
    x = (np.random.default_rng(0).uniform(-2, 2, (16, 32)) * sizes[:, None]).astype(np.float32)
    with np.errstate(divide="ignore"):
        scales = np.exp2(np.maximum(np.ceil(np.log2(abs(x).max(1).astype(float))) - 8, -127))[:, None]
    expected = (x / scales).astype(ml_dtypes.float8_e4m3fn).astype(float) * scales
    result = run((ROOT / "examples/mxfp8.mlir").read_text(), x, entry="round_trip", device=device)
    assert result.tobytes() == expected.astype(np.float32).tobytes() and result[2].any()


BLOCK = np.arange(24).reshape(2, 3, 4)


@pytest.mark.parametrize(
    "saved",
    [
        *(BLOCK.astype(dtype) for dtype in ("f2", "f4", "f8", ">f4", "i8", "u1", ">i2")),
        np.asfortranarray(BLOCK.astype("f4")),
    ],
)
@pytest.mark.parametrize(("element", "dtype"), [("f32", "f4"), ("i32", "i4")])
def test_any_layout_and_type_is_read(run, saved, element, dtype):
    result = run(COPY.format(f"tensor<2x?x4x{element}>"), saved)
    assert result.dtype == dtype and np.array_equal(result, BLOCK)


def test_types_that_numpy_lacks_are_read_as_bits_and_written_as_float32(run):
    values = np.array([2.0**-133, 1.5]).astype(ml_dtypes.bfloat16)
    for saved in (values, values.view("u2"), values.astype("f4")):
        assert run(COPY.format("tensor<?xbf16>"), saved).tolist() == [2.0**-133, 1.5]
    assert run(COPY.format("tensor<2xf8E8M0FNU>"), np.array([0, 130], "u1")).tolist() == [2.0**-127, 8]


def test_scalars_lists_and_several_results(run):
    program = """func.func @f(%x: tensor<?x2xf64>, %y: f64) -> (tensor<?xf64>, f64) {
      %zero = arith.constant 0 : index
      %rows = tensor.dim %x, %zero : tensor<?x2xf64>
      %column = tensor.extract_slice %x[0, 1] [%rows, 1] [1, 1] : tensor<?x2xf64> to tensor<?xf64>
      %logs = math.log2 %column : tensor<?xf64>
      %power = math.exp2 %y : f64
      return %logs, %power : tensor<?xf64>, f64
    }"""
    logs, power = run(program, "0,8,0,0.25", "-1074", outputs=2)
    assert logs.tolist() == [3, -2] and power.shape == () and power == 5e-324
    assert run(program, np.zeros((0, 2)), np.float64(1), outputs=2)[0].shape == (0,)


def test_a_function_with_no_result_gives_its_last_memref(run):
    program = """func.func @f(%x: memref<3xf32>, %out: memref<3xf32>) {
      linalg.map { math.exp2 } ins(%x : memref<3xf32>) outs(%out : memref<3xf32>)
      return
    }"""
    assert run(program, np.array([-127, 0, 3]), "0").tolist() == [2.0**-127, 1, 8]


def test_a_function_of_scalars_is_applied_to_each_element(run):
    result = run((ROOT / "examples/powers.mlir").read_text(), "3", BLOCK, entry="power")
    assert np.array_equal(result, 3**BLOCK)


@pytest.mark.parametrize(
    ("ty", "operand", "message"),
    [
        ("tensor<4x2xf32>", np.zeros((2, 4)), "its shape is [2, 4], where the function takes 4x2xf32"),
        ("tensor<4xf32>", "1,2,3", "3 values do not fill"),
        ("tensor<2xi8>", np.array([1, 300]), "300 does not fit in i8"),
        ("tensor<2xi8>", np.array([1, 0.5]), "0.5 is not an integer"),
        ("tensor<2xf32>", np.zeros(2, complex), "not numbers of up to 64 bits"),
        ("tensor<2xf32>", "missing.npy", "missing.npy: No such file"),
        ("tensor<2xf32>", __file__, "not a .npy file"),
        ("tensor<*xf32>", "1", "ranked tensors"),
    ],
)
def test_bad_input_is_named(run, ty, operand, message):
    assert message in run(COPY.format(ty), operand)


def test_dynamic_sizes_that_differ_are_caught(run):
    program = """func.func @f(%x: tensor<?xf32>, %y: tensor<?xf32>) -> tensor<?xf32> {
      %r = math.powf %x, %y : tensor<?xf32>
      return %r : tensor<?xf32>
    }"""
    assert "failed assertion" in run(program, np.ones(900), np.ones(2))


def test_on_the_model_a_tensor_gets_the_bits_of_a_scalar_in_a_kernel(run):
    program = "func.func @f(%x: {0}) -> {0} {{ %r = math.exp2 %x fastmath<afn> : {0}  return %r : {0} }}"
    x = np.linspace(-140, 100, 1000, dtype="f4")
    tensor, scalar, cpu = (
        run(program.format(ty), x, device=device)
        for ty, device in [("tensor<?xf32>", "model"), ("f32", "model"), ("f32", "cpu")]
    )
    assert np.array_equal(tensor, scalar) and not np.array_equal(scalar, cpu)
