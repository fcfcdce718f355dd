"""The package works as others install it, away from the checkout."""

import json
import os
import re
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

ROOT = Path(__file__).parents[2]
PYTHON = sys.executable


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


def files_in(package):
    files = (path for path in package.rglob("*") if path.is_file() and "__pycache__" not in path.parts)
    return {path.relative_to(package): path.read_bytes() for path in files}


def install(requirement, folder):
    """Into a new environment that borrows this one's libraries, though not its masterystream."""
    run(PYTHON, "-m", "venv", "--without-pip", folder)
    libraries = Path(sysconfig.get_path("purelib", vars={"base": folder}))
    python = folder / "bin/python"
    run(PYTHON, "-m", "pip", "--python", python, "install", "--no-deps", requirement)
    (libraries / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    return libraries / "masterystream"


def test_a_wheel_and_a_git_url_install_the_whole_package_and_it_runs(tmp_path):
    source = tmp_path / "source"
    shutil.copytree(ROOT / "stream", source / "stream", ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(ROOT / name, source)
    git = ["git", "-C", source, "-c", "user.name=test", "-c", "user.email=test@example.com"]
    for step in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "--message=source"]):
        run(*git, *step)
    run(PYTHON, "-m", "pip", "wheel", "--no-deps", "--wheel-dir", tmp_path, source)

    expected = files_in(ROOT / "stream/masterystream")
    assert files_in(install(f"git+{source.as_uri()}", tmp_path / "git")) == expected
    assert files_in(install(next(tmp_path.glob("*.whl")), tmp_path / "wheel")) == expected

    # The two are the same files, and each would have to compile, so one runs for both.
    command, away = (
        tmp_path / "wheel/bin/masterystream",
        {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": ""}},
    )
    assert re.search(
        r"600 answers: [1-9]\d* skills mastered", run(command, "demo", "--answers", "600", **away)
    )
    (tmp_path / "log.csv").write_text("student_id,item_id,skills,correct\nana,q1,sums,1\n")
    run(command, "replay", "log.csv", "-o", "events.jsonl", **away)
    events = [json.loads(line) for line in (tmp_path / "events.jsonl").read_text().splitlines()]
    assert [event["type"] for event in events] == ["belief.updated", "task.recommended"]
