import pytest

from tests.faults.servers import Servers


@pytest.fixture(scope="package")
def servers():
    with Servers() as servers:
        yield servers
