"""The experiments of the two background texts, rerun from 0/1 answers through the engine's own step."""
