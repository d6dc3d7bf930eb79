"""Kernels: the recurring regions of a run's graph."""
