import pytest

from atlaslab.errors import AtlasError, CompileError
from atlaslab.nests import syntax

TEXT = """#include <math.h>
#define N 4
void ff(void) {} /* é */
void f(double *a) {
  for (int i = 0; i < N;) a[i++] = sqrt(2);
}
"""


@pytest.mark.parametrize("name", [None, "f"])
def test_nodes_know_their_text_after_a_header_and_an_accent(name):
    nodes = {node.kind: node for node in syntax.function(TEXT, name).walk()}
    assert (nodes["CallExpr"].text, nodes["CallExpr"].line) == ("sqrt(2)", 5)
    start, _, condition, step, _ = nodes["ForStmt"].children
    assert (condition.text, condition.in_macro, step.kind) == ("i < N", True, "")
    assert condition.children[0].bare.target == start.children[0].id


def test_errors():
    with pytest.raises(CompileError, match="does not compile"):
        syntax.parse("void f( {")
    with pytest.raises(AtlasError, match="no function sqrt"):
        syntax.function(TEXT, "sqrt")
