"""Seeded cohorts of simulated students, whose true chances are known."""

from masterystream.offline.simulation.logs import Simulation

__all__ = ["Simulation"]
