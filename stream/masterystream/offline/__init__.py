"""Logs on disk or in frames: reading, replay, fitting, evaluation and simulation."""
