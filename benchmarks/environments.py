"""Each peer in a virtual environment of its own, outside the checkout: their pins clash with ours."""

import fcntl
import hashlib
import os
import shutil
import subprocess
import sys
from pathlib import Path

from deploy.local.server import cache_folder

PROGRAMS = Path(__file__).with_name("peers")

# Each inner list is one `pip install`.
INSTALLS = {
    "quix": [["quixstreams==3.28.1"]],
    "bytewax": [["bytewax[kafka]==0.21.1", "orjson"]],
    "pathway": [["pathway==0.33.0", "opentelemetry-sdk<1.39", "orjson"]],
    "faust": [["faust-streaming[orjson,uvloop]==0.15.3", "aiokafka<0.15"]],
    "catsim": [["catsim==0.21.0"]],
    # Built any other way, pyBKT silently falls back on a pure Python core.
    "pybkt": [
        ["setuptools", "wheel", "numpy<2.3", "pandas<3", "scikit-learn==1.7.2", "requests"],
        ["--no-build-isolation", "--no-binary", "pyBKT", "pyBKT==1.4.3"],
    ],
}

NO_TELEMETRY = {"DO_NOT_TRACK": "1", "OTEL_SDK_DISABLED": "true"}


def python_of(peer: str) -> Path:
    """The interpreter that has `peer`, installed from PyPI on first use."""
    digest = hashlib.sha256(repr((INSTALLS[peer], sys.version_info[:2])).encode()).hexdigest()
    folder = cache_folder() / "peers" / f"{peer}-{digest[:8]}"
    python = folder / "bin" / "python"
    folder.parent.mkdir(parents=True, exist_ok=True)
    with folder.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (folder / "complete").exists():
            print(f"Installing {peer} into {folder} (once)", file=sys.stderr)
            subprocess.run([sys.executable, "-m", "venv", "--clear", folder], check=True)
            pip = ["uv", "pip"] if shutil.which("uv") else [python, "-m", "pip"]
            for arguments in INSTALLS[peer]:
                install = [*pip, "install", "--quiet", "--compile", *arguments]
                subprocess.run(install, env=os.environ | {"VIRTUAL_ENV": str(folder)}, check=True)
            (folder / "complete").touch()
    return python


def run_in(peer: str, program: Path, *arguments: object) -> str:
    """Run a program in the peer's environment, and return what it prints."""
    command = [python_of(peer), program, *map(str, arguments)]
    environment = os.environ | NO_TELEMETRY
    return subprocess.run(command, env=environment, check=True, stdout=subprocess.PIPE, text=True).stdout
