import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import truepow
from ptx_checks import run_python

ROOT = Path(__file__).parents[2]
PIP = [sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check"]
USE = """
import pathlib, truepow, truepow._library
assert pathlib.Path(truepow.__file__).parents[1].name == "site"
assert "namespace truepow" in pathlib.Path(truepow.include_dir(), "truepow.cuh").read_text()
assert pathlib.Path(truepow.__file__).with_name("py.typed").exists()
assert "@__nv_powf" in truepow._library.extract(["__nv_powf"]) and truepow._library.FLUSHING.exists()
assert pathlib.Path("truepow.pth").exists()
(licence,) = pathlib.Path().glob("truepow-*/licenses/LICENSE")
assert "Apache License" in licence.read_text()
for extra in ("triton", "numba", "jax", "iree", "cupy"):
    try:
        getattr(truepow, extra)
        raise AssertionError(extra)
    except ModuleNotFoundError as error:
        assert f"truepow[{extra}]" in str(error)
"""


def install_and_use(requirement, folder):
    subprocess.run([*PIP, "install", "--target", folder / "site", requirement], check=True)
    # Without site-packages, so with none of the compilers.
    subprocess.run([sys.executable, "-S", "-c", USE], cwd=folder / "site", check=True)


def test_the_wheel_is_small_and_installs(tmp_path):
    subprocess.run([*PIP, "wheel", "--wheel-dir", tmp_path, ROOT / "python"], check=True)
    (wheel,) = tmp_path.glob("truepow-*-py3-none-any.whl")
    assert wheel.stat().st_size < 5_000_000
    install_and_use(wheel, tmp_path)


def test_it_installs_from_a_git_url(tmp_path):
    repository = tmp_path / "repository"
    shutil.copytree(ROOT / "python", repository / "python")
    shutil.copy(ROOT / ".gitignore", repository)
    git = ["git", "-C", repository, "-c", "user.name=test", "-c", "user.email=test@example.com"]
    for command in (["init", "--quiet"], ["add", "."], ["commit", "--quiet", "--message", "Test"]):
        subprocess.run(git + command, check=True)
    install_and_use(f"git+{repository.as_uri()}#subdirectory=python", tmp_path)


def test_its_version_is_that_of_the_generator():
    header = Path(truepow.include_dir(), "truepow.cuh").read_text()
    assert f"`truepow export` {truepow.__version__} " in header


def test_its_licence_is_the_projects():
    assert (ROOT / "python/LICENSE").read_text() == (ROOT / "LICENSE").read_text()


@pytest.mark.parametrize(
    ("value", "imports", "expected"),
    [
        ("1", "import triton; from numba import cuda", "True True"),
        ("correct", "", "True True"),
        ("0", "import triton", "False False"),
        ("exact", "import triton", "TRUEPOW is 0, 1 or an accuracy"),
    ],
)
def test_the_environment_turns_it_on(tmp_path, monkeypatch, value, imports, expected):
    monkeypatch.setenv("TRUEPOW", value)
    shutil.copy(ROOT / "python/truepow.pth", tmp_path)
    script = f"""
        import site, truepow
        site.addsitedir({str(tmp_path)!r})
        {imports}
        print(truepow.triton.is_enabled(), truepow.numba.is_enabled())
    """
    done = run_python(tmp_path, script)
    assert expected in done.stdout + done.stderr


def test_an_unknown_attribute_is_an_error():
    with pytest.raises(AttributeError, match="tensorflow"):
        _ = truepow.tensorflow
