import json
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from atlaslab import AtlasError, map_to_cgra, read_dfg
from tests.cgra.shapes import graphs

ADD = {"id": 0, "op": "add"}


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("graphs") / "my graph.json"

    def read(content):
        path.write_text(json.dumps(content))
        return read_dfg(path)

    return read


@given(graphs())
def test_a_file_gives_the_same_graph_back(read, graph):
    again = read(json.loads(graph.to_json()))
    assert [node.op for node in again.nodes] == [node.op for node in graph.nodes]
    assert (again.edges, again.once) == (graph.edges, graph.once)


def test_a_mapping_keeps_the_files_ids(read):
    nodes = [{"id": 70, "op": "Load"}, {"id": "sq", "op": "mul"}]
    graph = read({"nodes": nodes, "edges": [{"src": 70, "dst": "sq"}] * 2})
    written = json.loads(map_to_cgra(graph).to_json())
    assert (graph.name, graph.nodes[0].op) == ("my graph", "load")
    assert set(written["nodes"]) == {"70", "sq"}
    assert [(route["src"], route["dst"]) for route in written["routes"]] == [(70, "sq")]


@pytest.mark.parametrize(
    ("nodes", "edges", "words"),
    [
        (None, [], 'list of "nodes"'),
        ([{"id": 0}], [], 'has no "op"'),
        ([ADD, ADD], [], "Two nodes"),
        ([ADD], [{"src": 0, "dst": 1}], "not listed"),
        ([ADD], [{"src": 0, "dst": 0, "distance": -1}], "distance is -1"),
        ([ADD], [{"src": 0, "dst": 0, "kind": "wish"}], "kind is 'wish'"),
    ],
)
def test_mistakes_are_named(read, nodes, edges, words):
    with pytest.raises(AtlasError, match=words):
        read({"nodes": nodes, "edges": edges})


anything = st.sampled_from([0, 1, -1, 0.5, True, None, "add", "order", [], {}])
entries = st.dictionaries(st.sampled_from(["id", "op", "src", "dst", "distance", "kind"]), anything)


@given(st.lists(entries | anything, max_size=1), st.lists(entries | anything, max_size=2), entries)
def test_any_content_is_mapped_or_refused_in_words(read, nodes, edges, damage):
    edges.append({"src": 0, "dst": 0, "distance": 1} | damage)
    with suppress(AtlasError):
        assert not map_to_cgra(read({"nodes": [ADD, *nodes], "edges": edges})).faults()
