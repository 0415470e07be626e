"""Whole-process measurements of speed and memory. `python -m benchmarks --help` lists the cases."""
