"""Mapping loops and frames onto a coarse-grained reconfigurable array, and running them there."""

from .architecture import Cgra
from .graph import Dfg, Edge, Node, read_dfg
from .map import map_to_cgra
from .mapping import Mapping, Place

__all__ = ["Cgra", "Dfg", "Edge", "Mapping", "Node", "Place", "map_to_cgra", "read_dfg"]
