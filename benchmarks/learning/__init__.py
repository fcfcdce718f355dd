"""Benchmarks of an app that learns."""
