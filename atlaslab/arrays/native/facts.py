"""What is known of a whole kernel before any of its code is generated."""

from atlaslab.arrays.native.routines import Routines
from atlaslab.arrays.nodes import Node, Statement, nodes_in
from atlaslab.arrays.passes.aliases import Aliases
from atlaslab.arrays.passes.ranges import safe_arithmetic


class Facts:
    def __init__(self, body: list[Statement], aliases: Aliases, routines: Routines) -> None:
        self.aliases, self.routines, self.safe = aliases, routines, safe_arithmetic(body)
        elements = [node for node in nodes_in(body) if node.op == "view" and not node.is_array]
        self._regions = aliases.regions(node.args[0] for node in elements)

    def region(self, element: Node) -> int | None:
        return self._regions.get(element.args[0])
