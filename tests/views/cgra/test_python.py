import time
from xml.etree import ElementTree

import pytest
from hypothesis import given, settings
from PIL import Image, ImageSequence

import atlaslab as al
from atlaslab.views.cgra.tab import CgraTab
from atlaslab.views.payload import pack
from tests.cgra.shapes import arrays, dot_product, graphs


def texts(svg):
    return [node.text for node in ElementTree.fromstring(svg).findall(".//{*}text")]


def settled(view):
    deadline = time.monotonic() + 60
    while view._status is not None and time.monotonic() < deadline:
        time.sleep(0.02)
    return view


@settings(max_examples=12)
@given(graphs(), arrays())
def test_any_mapping_can_be_drawn_and_sent(graph, cgra):
    view = al.animate(graph, cgra)
    for view.mode in ("search", "execution"):
        assert str(cgra) in texts(view.to_svg())
    assert all(pack(getattr(view, name)(**args)) for name, args in view.offline_requests())
    film = view.scene()["film"]
    assert all(0 < node["x"] < film["diagram"]["width"] for node in film["nodes"])
    view.close()


def test_the_picture_shows_the_programs_values_in_their_cycle(view):
    mapping = view.mapping
    multiply = [node.op for node in mapping.graph.nodes].index("mul")
    view.position = mapping.places[multiply].cycle + 3 * mapping.ii
    assert str(1003**2) in texts(view.to_svg())
    view.position = mapping.places[multiply].cycle
    assert str(1003**2) not in texts(view.to_svg())


def test_a_large_graph_still_makes_a_small_picture():
    view = al.animate(dot_product(50), al.Cgra(20, 20))
    assert len(view.to_svg()) < 80_000
    assert len({(node["x"], node["y"]) for node in view.scene()["film"]["nodes"]}) == 303


def test_a_small_mapping_on_a_large_array_is_drawn_close_up():
    shown = texts(al.animate(dot_product(), al.Cgra(32, 32)).to_svg())
    assert "32×32 mesh, top left" in shown
    assert shown.count("mul") >= 3  # in the graph, on its tile and in the table


def test_showing_a_mapping_does_not_run_the_program(squares):
    mapping = al.map_to_cgra(squares)
    assert "gep" in texts(mapping._repr_mimebundle_()["image/svg+xml"])
    assert al.animate(mapping, simulate=False).simulation is None


@pytest.mark.parametrize("mode", ["execution", "search"])
def test_movies(view, tmp_path, mode, monkeypatch):
    monkeypatch.setattr("atlaslab.views.cgra.movie.MOST_STEPS", 4)
    monkeypatch.setattr("atlaslab.views.cgra.movie.MOST_PICTURES", 4)
    with Image.open(view.save(tmp_path / "a.GIF", mode)) as gif:
        assert (
            len({picture.convert("RGB").tobytes() for picture in ImageSequence.Iterator(gif)}) == 4
        )
    svg = ElementTree.parse(view.save(tmp_path / "a.svg", mode))
    assert len(svg.findall(".//{*}animate")) == 4


def test_mistakes_are_named(view, tmp_path):
    with pytest.raises(al.AtlasError, match=r"\.html, \.gif or \.svg"):
        view.save(tmp_path / "a.mp4")
    with pytest.raises(al.AtlasError, match="execution, search"):
        view.save(tmp_path / "a.gif", "replay")
    with pytest.raises(al.AtlasError, match="map anew"):
        al.animate(view.mapping, al.Cgra(8, 8))


def test_quick_changes_add_up_and_a_hopeless_one_is_dropped(view):
    for row in range(3):
        view.change(toggle=[row, 0])
    assert settled(view).cgra == al.Cgra(disabled=[(0, 0), (1, 0), (2, 0)])
    assert view.simulation.matches_native
    view.change(toggle=[3, 0])
    assert len(settled(view).cgra.disabled) == 3
    view.change(rows=2, toggle=[0, 0])
    assert settled(view).mapping.cgra == al.Cgra(2, 4, disabled=[(1, 0)])


def test_the_tab_offers_inner_loops_and_frames_and_gives_their_code(squares):
    run = squares.run
    kernels = al.find_kernels(run)
    kernel = kernels[squares.index].parent
    tab = settled(CgraTab(kernels, kernel))
    assert tab.scene()["choices"]["chosen"] == ("loop", squares.index)
    for choice in (("loop", squares.index, 2), ("frame", 4, 1)):
        tab.choose(*choice)
        names = {"al": al, "run": run, "kernels": kernels, "kernel": kernel}
        exec(settled(tab).as_code(), names)
        assert names["mapping"] == tab.mapping
        assert tab.simulation.matches_native


def test_the_tab_explains_what_it_cannot_map(squares):
    tab = settled(CgraTab(al.find_kernels(squares.run, hot=10**9), None))
    assert "no kernel to map" in texts(tab.to_svg())[0]
    tab.follow(al.find_kernels(squares.run), None)
    assert settled(tab).mapping
