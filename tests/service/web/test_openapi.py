import asyncio
import sys
from pathlib import Path

from pydantic import SecretStr

from masterystream.service.web.api.table import OPERATIONS
from tests.service.live import answers
from tests.service.web.serving import serving

FILE = Path(__file__).parents[3] / "schemas" / "openapi.json"

# Known ids, so that replies with students in them are checked too. The two checks left out of POST take the
# schema for the whole truth, but foreign events are not spelled out there, and "1" is taken for a score.
# Nor can a schema say which skills and goals exist, or which role takes groups.
CONFIGURATION = """
[dictionaries.ids]
values = ["s1", "s2", "s3", "maths"]

[[operations]]
include-method = "GET"
parameters."path.id" = { dictionary = "ids", probability = 0.6 }

[[operations]]
include-name = "POST /v1/answers"
checks.positive_data_acceptance.enabled = false
checks.negative_data_rejection.enabled = false

[[operations]]
include-method = "PUT"
checks.positive_data_acceptance.enabled = false
checks.negative_data_rejection.expected-statuses = ["400", "404", "413", "415"]

[[operations]]
include-name = "GET /v1/students/{id}/next"
checks.positive_data_acceptance.enabled = false

[[operations]]
include-name = "POST /v1/tokens"
checks.positive_data_acceptance.enabled = false
"""


async def test_schemathesis_finds_no_departure_from_the_file(memory, tmp_path):
    (tmp_path / "schemathesis.toml").write_text(CONFIGURATION)
    async with serving(memory, http_token=SecretStr("sesame")) as api:
        await memory.count(answers(300))
        process = await asyncio.create_subprocess_exec(
            *(Path(sys.executable).with_name("schemathesis"), "run", FILE, "--url", api.url),
            *("--header", "Authorization: Bearer sesame", "--max-examples", "10", "--seed", "1"),
            *("--phases", "coverage,fuzzing", "--suppress-health-check", "all"),
            cwd=tmp_path,
            stdout=asyncio.subprocess.PIPE,
        )
        report = (await process.communicate())[0].decode()
    assert process.returncode == 0, report
    assert f"Tested: {len(OPERATIONS)}" in report
    assert "Missing test data" not in report
