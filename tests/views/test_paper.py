import csv
import math
from statistics import geometric_mean
from xml.etree import ElementTree

import pandas as pd
import pytest

import atlaslab as al
from atlaslab.sweeps.comparison import compare

GAINS = {"a": 1.0, "=$b$<i>": 4.0, "c": 0.5}


@pytest.fixture
def table():
    arrays = [al.Cgra(4, 4), al.Cgra(8, 8)]
    rows = [
        {"program": name, "array": array, "length": n, "modelled speedup": gain * n * array.rows}
        for name, gain in GAINS.items()
        for array in arrays
        for n in (1, 2)
    ]
    table = pd.DataFrame(rows)
    table.attrs["sweep"] = {"parameters": ["program", "array", "length"]}
    return table


def means(shown):
    return shown.table[shown.table.program == "geomean"][shown.value].tolist()


def test_roles_follow_the_parameters_and_a_geomean_is_added(table):
    shown = compare(table)
    assert (shown.x, shown.series, shown.panels) == ("length", "array", "program")
    assert means(shown) == pytest.approx(
        [geometric_mean(GAINS.values()) * n for n in (4, 8, 8, 16)]
    )


@pytest.mark.parametrize("bad", [math.nan, math.inf, 0])
def test_a_program_that_lacks_a_point_is_in_no_geomean(table, bad):
    table.loc[11, "modelled speedup"] = bad
    shown = compare(table)
    assert means(shown) == pytest.approx([2 * n for n in (4, 8, 8, 16)])
    assert "The geomean leaves out c." in shown.notes


def test_a_column_with_no_role_is_averaged_away_only_on_request(table):
    table["seed"] = table.pop("program")
    with pytest.raises(al.AtlasError, match="Several rows fall on one mark"):
        compare(table)
    shown = compare(table, geomean="seed")
    assert shown.table[shown.value][0] == pytest.approx(4 * geometric_mean(GAINS.values()))


def test_arrays_that_read_alike_are_told_apart(table):
    table["array"] = [al.Cgra(registers=array.rows) for array in table["array"]]
    assert len(compare(table).levels("array")) == 2


def test_the_files_are_a_column_wide_say_modelled_and_keep_names_as_text(table, tmp_path):
    figure = al.plot_sweep(table, labels={"modelled speedup": "gain"})
    picture = ElementTree.parse(figure.save(tmp_path / "a.SVG")).getroot()
    assert picture.get("width") == f"{3.33 * 72:g}pt"
    words = {each.text for each in picture.findall(".//{*}text")}
    assert {*GAINS, "geomean", "gain", "8×8 mesh", "Modelled, not measured."} <= words
    lines = [line for line in figure.figure.axes[1].lines if line.get_marker() != "None"]
    assert [list(line.get_ydata()) for line in lines] == [[16, 32], [32, 64]]
    assert len({(line.get_marker(), line.get_linestyle()) for line in lines}) == 2

    document = figure.save(tmp_path / "a.pdf").read_bytes()
    assert b"/Type3" not in document and b"/Subtype /Image" not in document
    rows = list(csv.reader(figure.save(tmp_path / "a.csv").read_text().splitlines()))
    assert (len(rows), rows[5][0], rows[-1][0]) == (17, "'=$b$<i>", "geomean")


def test_names_across_give_bars(table):
    axes = al.plot_sweep(table[table.length == 1]).figure.axes[0]
    heights = [bar.get_height() for bar in axes.containers[0]]
    assert heights == pytest.approx([4, 16, 2, 4 * geometric_mean(GAINS.values())])


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"value": "modeled speedup"}, "Did you mean 'modelled speedup'"),
        ({"value": "array"}, "no numbers to draw in array"),
        ({"x": "length", "series": "length"}, "a different column each"),
        ({"width": 240}, "in inches"),
    ],
)
def test_mistakes_are_named(table, options, said):
    with pytest.raises(al.AtlasError, match=said):
        al.plot_sweep(table, **options)
