"""The script of `make gpu-kit`, as far as it goes without a GPU."""

import runpy
from pathlib import Path
from types import SimpleNamespace

import pytest

ARCHS = ["sm_75", "sm_80", "sm_89", "sm_90a", "sm_100a", "sm_120a"]


@pytest.fixture
def kit():
    return SimpleNamespace(**runpy.run_path(Path(__file__).parents[2] / "xtask/gpu_kit.py"))


def test_it_picks_the_newest_code_that_the_gpu_runs(kit):
    picked = [kit.choose(ARCHS, capability) for capability in (75, 86, 90, 100, 103, 120)]
    assert picked == ["sm_75", "sm_80", "sm_90a", "sm_100a", "sm_89", "sm_120a"]
    with pytest.raises(SystemExit, match="older than sm_75"):
        kit.choose(ARCHS, 70)


def test_the_report_sets_predictions_beside_timings(kit):
    slots = {"faithful": {"slots": 40, "looping": 0}, "libdevice": {"slots": 100, "looping": 0}}
    times = {"faithful": 1, "libdevice": 2}
    gpu = {
        "device": "GPU",
        "arch": "sm_90a",
        "agrees_with_model": {"ex2": True, "lg2": False},
        "accuracy": [{"case": "f32:pow", "subject": "fast", "breaches": 3}],
        "timings": [{"case": "f32:pow", "inputs": "ordinary", "workload": "chain", "picoseconds": times}],
    }
    report = "\n".join(
        kit.findings(gpu, [{"case": name, "subjects": slots} for name in ("f32:pow", "f64:pow")])
    )
    assert "`lg2` DIFFERS" in report and "out of bounds: f32:pow (fast)" in report
    assert "| f32:pow | 2.50 | 2.00 | 0.80 |" in report and "f64" not in report and "1.25 at worst" in report
