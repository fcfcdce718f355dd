"""Speed beside the peers. Every contestant's output is checked, and a wrong one fails its row."""

from pathlib import Path

from .command import parser_for, run
from .rows import ROWS

# Slow peers get a part of the job, so that a whole run takes minutes. Each line of results gives its size.
SHARES = {"quix": 0.5, "bytewax": 0.5, "pathway": 0.5, "faust": 0.025, "pybkt": 0.25, "catsim": 0.02}


def share(text: str) -> tuple[str, float]:
    peer, _, part = text.partition("=")
    if peer not in SHARES or not 0 <= float(part) <= 1:
        raise ValueError(text)
    return peer, float(part)


parser = parser_for(ROWS, __doc__, repeats=3)
parser.add_argument(
    "--share",
    type=share,
    action="append",
    default=[],
    metavar="PEER=PART",
    help="of the job that a peer gets, 0 for none; default: "
    + " ".join(f"{p}={s}" for p, s in SHARES.items()),
)
parser.add_argument("--alone", action="store_true", help="run no peer but those named by --share")
parser.add_argument("--log", type=Path, help="for the fit row, a folder with train.csv.gz and test.csv.gz")
options = parser.parse_args()
options.share = (dict.fromkeys(SHARES, 0) if options.alone else SHARES) | dict(options.share)
run(ROWS, parser, options)
