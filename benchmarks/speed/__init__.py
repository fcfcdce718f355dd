"""Speed beside the peers; `python -m benchmarks.speed --help` lists the rows."""
