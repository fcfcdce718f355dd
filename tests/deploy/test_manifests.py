"""The deployment files are valid, and name only settings, routes and metrics that the worker has."""

import re
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
from prometheus_client import CollectorRegistry, generate_latest

from masterystream import Model
from masterystream.cli import options
from masterystream.core.engine import Engine
from masterystream.service.backends.memory import MemoryLog
from masterystream.service.learning.follower import Follower
from masterystream.service.learning.monitoring import LearningMetrics
from masterystream.service.learning.topic import ConfigTopic
from masterystream.service.ops.health import operator_routes
from masterystream.service.ops.metrics import Counters, Metrics, PartitionStatus
from masterystream.service.settings import Settings

ROOT = Path(__file__).parents[2]


def found(pattern, *files):
    matches = {match for file in files for match in re.findall(pattern, (ROOT / file).read_text())}
    assert matches
    return matches


def test_the_kubernetes_manifest_fits_its_schemas():
    validator = Path(sys.executable).with_name("kubernetes-validate")
    done = subprocess.run([validator, "--strict", ROOT / "deploy/kubernetes.yaml"], capture_output=True)
    assert (done.returncode, done.stdout.count(b"passed")) == (0, 3), done.stdout


@pytest.mark.parametrize("file", ["docker-compose.yml", "deploy/Dockerfile", "deploy/kubernetes.yaml"])
def test_variables_are_real_settings(file):
    variable = r"MASTERYSTREAM_(\w+)"
    assert found(variable, file) <= {
        *map(str.upper, Settings.model_fields),
        *found(variable, options.__file__),
    }


def test_probes_ask_real_routes():
    routes = {
        route.path for route in operator_routes(consumer=None, table=None, registry=CollectorRegistry())
    }
    assert found(r"/health/\w+", "deploy/Dockerfile", "deploy/kubernetes.yaml") <= routes


async def test_alerts_read_real_metrics_and_labels():
    metrics = Metrics(Model.prior, Counters(), lambda: {0: PartitionStatus(lag=0)})
    follower = await Follower.start(ConfigTopic(MemoryLog(), "config"), Engine(Model()), learn=True)
    metrics.registry.register(LearningMetrics(follower, SimpleNamespace(is_fitting=False)))
    operator_routes(SimpleNamespace(problems=list), None, metrics.registry)
    scraped = generate_latest(metrics.registry).decode()
    for name, label in found(r"(masterystream_\w+)(?:\{(.*?)\})?", "deploy/alerts.yml"):
        assert re.search(rf"^{name}\b.*{label}", scraped, re.MULTILINE), (name, label)
