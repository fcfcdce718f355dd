"""`python -m masterystream` is the command."""

from masterystream.cli.main import app

app(prog_name="masterystream")
