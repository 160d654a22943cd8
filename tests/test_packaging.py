import shutil
import zipfile
from pathlib import Path

from support import run_python, voxelised

import pcgc

ROOT = Path(__file__).parents[1]


def test_a_wheel_holds_only_pcgc_and_works_outside_the_checkout_with_no_compiler_torch_or_home(tmp_path):
    source = tmp_path / "source"
    for name in ("pcgc", "cli", "models"):
        shutil.copytree(ROOT / name, source / name)
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, source)
    built = run_python("-m", "pip", "wheel", "--no-deps", "--no-build-isolation", "--no-index", "-w", tmp_path, source)
    assert built.returncode == 0, built.stderr
    (wheel,) = tmp_path.glob("pcgc-*-py3-none-*.whl")
    assert not wheel.stem.endswith("any")
    assert wheel.stat().st_size < 30e6
    with zipfile.ZipFile(wheel) as archive:
        assert {name.split("/")[0] for name in archive.namelist()} == {"pcgc", f"pcgc-{pcgc.__version__}.dist-info"}
        modules = {f"pcgc/{path.relative_to(ROOT / 'pcgc').as_posix()}" for path in (ROOT / "pcgc").rglob("*.py")}
        assert modules <= set(archive.namelist())
        archive.extractall(tmp_path / "site")

    pcgc.write(tmp_path / "in.ply", voxelised(10))
    script = (
        "import sys; sys.modules.update(dict.fromkeys(['llvmlite', 'numba', 'torch', 'ziglang']));"
        "import pcgc.cli.main as m; assert 'site/pcgc' in m.__file__; m.main()"
    )
    for arguments in ("encode in.ply out.bin", "decode out.bin out.ply"):
        bare = {
            "PYTHONPATH": str(tmp_path / "site"),
            "PATH": "",
            "HOME": str(tmp_path / "in.ply"),
            "PCGC_KERNEL_CACHE": "",
        }
        finished = run_python("-c", script, *arguments.split(), cwd=tmp_path, **bare)
        assert finished.returncode == 0, finished.stderr
    assert len(pcgc.read(tmp_path / "out.ply").points) > 2000
    assert "'train' extra" in run_python("-c", script, "train", "recipe.toml", cwd=tmp_path, **bare).stderr
