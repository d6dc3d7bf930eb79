from atlaslab.tune.points import Point, borders, ladder


def point(original, fast, **sizes):
    return Point(None, sizes, "", samples={"original": [original], "fast": [fast]})


def test_a_border_is_sought_between_neighbours_whatever_their_shapes():
    base = point(9, 1, m=900, n=900)
    wide, tall, tiny = point(4, 1, m=4, n=400), point(1, 4, m=100, n=100), point(1, 1.1, m=1, n=1)
    winners = {wide: "fast", tall: "original", tiny: "original"}
    assert [sizes for _, sizes in borders(winners, [base])] == [
        {"m": 20, "n": 200},
        {"m": 2, "n": 20},
    ]


def test_no_border_lies_between_sizes_that_touch_or_calls_that_agree():
    base, four, five = point(9, 1, n=900), point(1, 2, n=4), point(2, 1, n=5)
    assert not borders({four: "original", five: "fast"}, [base])
    assert not borders({five: "fast", base: "fast"}, [base])


def test_the_ladder_has_sizes_as_round_as_the_programs_and_odd_ones():
    sizes = [each["n"] for _, each in ladder([point(9, 1, n=1000)], between=True)]
    assert {0, 1} <= {n % 2 for n in sizes if n > 50}
    assert any(700 < n < 1000 and n % 4 == 0 for n in sizes) and min(sizes) == 1
