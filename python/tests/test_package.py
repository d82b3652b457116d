import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import tomllib
import truepow

ROOT = Path(__file__).parents[2]
PIP = [sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check"]
USE = """
import pathlib, truepow, truepow._library
assert pathlib.Path(truepow.__file__).parents[1].name == "site"
assert "namespace truepow" in pathlib.Path(truepow.include_dir(), "truepow.cuh").read_text()
assert pathlib.Path(truepow.__file__).with_name("py.typed").exists()
assert truepow._library.defines("__nv_powf")
"""


def install_and_use(requirement, folder):
    subprocess.run([*PIP, "install", "--target", folder / "site", requirement], check=True)
    # Without site-packages, so with neither Triton nor Numba.
    subprocess.run([sys.executable, "-S", "-c", USE], cwd=folder / "site", check=True)


def test_the_wheel_is_small_and_installs(tmp_path):
    subprocess.run([*PIP, "wheel", "--wheel-dir", tmp_path, ROOT / "python"], check=True)
    (wheel,) = tmp_path.glob("truepow-*-py3-none-any.whl")
    assert wheel.stat().st_size < 5_000_000
    install_and_use(wheel, tmp_path)


def test_it_installs_from_a_git_url(tmp_path):
    repository = tmp_path / "repository"
    shutil.copytree(ROOT / "python", repository / "python", symlinks=True)
    for name in ("LICENSE", ".gitignore"):
        shutil.copy(ROOT / name, repository)
    git = ["git", "-C", repository, "-c", "user.name=test", "-c", "user.email=test@example.com"]
    for command in (["init", "--quiet"], ["add", "."], ["commit", "--quiet", "--message", "Test"]):
        subprocess.run(git + command, check=True)
    install_and_use(f"git+{repository.as_uri()}#subdirectory=python", tmp_path)


def test_its_version_is_that_of_the_generator():
    version = tomllib.loads((ROOT / "python/pyproject.toml").read_text())["project"]["version"]
    assert f"`truepow export` {version} " in Path(truepow.include_dir(), "truepow.cuh").read_text()


def test_an_unknown_attribute_is_an_error():
    with pytest.raises(AttributeError, match="jax"):
        _ = truepow.jax
