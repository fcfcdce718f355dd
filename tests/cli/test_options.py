import subprocess
import sys

import pytest
from typer.testing import CliRunner

from masterystream.cli.main import app

ON_KAFKA = ["publish log.csv", "dump answers"]
ON_BOTH = ["worker", "doctor", "export s1", "erase s1", "accept-gap 0"]


@pytest.mark.parametrize("command", [*ON_KAFKA, *ON_BOTH])
def test_each_flag_reaches_the_settings(command):
    flags = ["kafka", "app-id", "answers-topic", *["redis"] * (command in ON_BOTH)]
    result = CliRunner().invoke(app, [*command.split(), *(f"--{flag}=not valid" for flag in flags)])
    assert result.exit_code == 1
    for flag in flags:
        assert f"MASTERYSTREAM_{flag.upper().replace('-', '_')}: " in result.stderr


@pytest.mark.parametrize(("name", "value"), [("CRITERION", "85"), ("POLICY", "practise")])
def test_doctor_finds_a_rule_that_would_stop_the_worker(services, name, value):
    flags = ["--kafka", services.kafka, "--redis", services.redis, "--app-id", "never-started"]
    result = CliRunner().invoke(app, ["doctor", *flags], env={f"MASTERYSTREAM_{name}": value})
    assert any(line.startswith("problem") and value in line for line in result.stdout.splitlines())


def test_help_waits_for_no_large_library():
    command = [sys.executable, "-X", "importtime", "-m", "masterystream", "worker", "--help"]
    report = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    imported = {line.rpartition("|")[2].strip() for line in report.splitlines()}
    assert "typer" in imported
    assert not imported & {"numpy", "polars", "rich", "aiokafka"}
