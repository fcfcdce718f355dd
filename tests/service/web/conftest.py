import pytest

from tests.service.web.serving import serving


@pytest.fixture
async def api(memory):
    async with serving(memory) as client:
        yield client
