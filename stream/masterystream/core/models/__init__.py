"""Learner models behind one interface."""
