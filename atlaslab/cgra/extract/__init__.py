"""Dataflow graphs from the IR of kernels and frames."""

from atlaslab.cgra.extract.choice import Verdict, graph_of, survey

__all__ = ["Verdict", "graph_of", "survey"]
