"""Every fault by name. Each is a function of a rig under load, which returns once the fault is over."""

from tests.faults.broker_faults import BROKER_FAULTS
from tests.faults.cluster_faults import CLUSTER_FAULTS
from tests.faults.input_faults import INPUT_FAULTS
from tests.faults.redis_faults import REDIS_FAULTS
from tests.faults.worker_faults import WORKER_FAULTS

__all__ = ["CLUSTER_FAULTS", "FAULTS"]

FAULTS = WORKER_FAULTS | BROKER_FAULTS | REDIS_FAULTS | INPUT_FAULTS
