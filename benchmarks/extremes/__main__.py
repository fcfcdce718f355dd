"""Time each model, format and command, and odd shapes of load. The slowest lines are what to fix."""

from benchmarks.speed.command import parser_for, run

from . import live, offline

ROWS = [*offline.ROWS, *live.ROWS]
parser = parser_for(ROWS, __doc__, repeats=1)
run(ROWS, parser, parser.parse_args())
