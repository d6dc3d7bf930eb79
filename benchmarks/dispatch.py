"""Times the dispatcher on sizes that it was not tuned on, beside each size's best variant.

python -m benchmarks.dispatch [--seconds 20] [NAME...]

"Finalists" are the variants that the dispatcher could choose from. "All" are all that the search
tried: each is timed on the new size, and the best few then race the dispatcher.
"""

import argparse
import contextlib
import io
from statistics import geometric_mean

import atlaslab as al
from atlaslab.tune.noise import typical
from atlaslab.tune.wrapper import build_alone
from atlaslab.units import format_seconds

# The inputs to tune on, and the mixed ones to judge by: below, between and beyond them.
CASES = {
    "gemm": (
        ["24", "400"],
        ["2", "6", "14", "50", "90", "180", "330", "520", "300 8 300", "16 500 64"],
    ),
    "jacobi-2d": (["24 20", "500 20"], ["6 4", "14 30", "50 6", "110 40", "260 10", "700 8"]),
    "mvt": (["32", "1000"], ["4", "10", "50", "150", "420", "1400"]),
}
# For each row's name, its program and the function that is tuned. "fill" has very short calls.
KERNELS = {
    "gemm": ("gemm", "gemm"),
    "jacobi-2d": ("jacobi-2d", "relax"),
    "mvt": ("mvt", "both_ways"),
    "fill": ("mvt", "filled"),
}
RIVALS, RACE_SECONDS, ROUNDS = 3, 0.6, 9


def judge(name: str, seconds: float) -> list[list[float]]:
    program, function = KERNELS[name]
    tuned_on, unseen = CASES[program]
    run = al.load(al.examples.data("kernels") / f"{program}.c").run("64")
    loops = (each for each in al.find_kernels(run).roots if each.function == function)
    kernel = max(loops, key=lambda each: each.share)
    tuning = al.autotune(kernel, tuned_on, seconds, knowledge=False)
    outline, dispatcher = tuning.outline, tuning.outline.build(list(tuning.parts))
    failed = {trial.variant for trial in tuning.trials if trial.status not in ("ok", "cut off")}
    builds = {
        each.name: build_alone(outline, each)
        for each in tuning.variants.values()
        if each.kind != "original" and each.name not in failed and not each.fixed
    } | {"original": outline.original}
    finalists = {"original", *tuning.finalists}
    rows = []
    for words in unseen:
        call = outline.capture(words.split(), calls=1, seconds=0).calls[0]
        assert outline.measure(dispatcher, call, 0, exact=True).ok
        glances = outline.race(list(builds.values()), call, 0.1, 2)
        ranked = [
            each for _, each in sorted(zip([min(g.samples) for g in glances], builds, strict=True))
        ]
        near = [each for each in ranked if each in finalists][:RIVALS]
        names = list(dict.fromkeys(["original", *near, *ranked[:RIVALS]]))
        raced = outline.race([dispatcher, *map(builds.get, names)], call, RACE_SECONDS, ROUNDS)
        ours, *others = (typical(each.samples) for each in raced)
        times = dict(zip(names, others, strict=True))
        rows.append([ours / min(map(times.get, near)), ours / min(others), ours / others[0]])
        cells = [name, words, format_seconds(ours), *(f"{ratio:.2f}" for ratio in rows[-1])]
        print(f"| {' | '.join(cells)} |", flush=True)
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=list(KERNELS))
    parser.add_argument("--seconds", type=float, default=20)
    options = parser.parse_args()
    print("| kernel | arguments | dispatcher | ÷ best finalist | ÷ best of all | ÷ original |")
    print("|---|---|--:|--:|--:|--:|")
    with contextlib.redirect_stderr(io.StringIO()):
        rows = [row for name in options.names for row in judge(name, options.seconds)]
    for title, summary in ("geomean", geometric_mean), ("worst", max):
        cells = (f"{summary(column):.2f}" for column in zip(*rows, strict=True))
        print(f"| {title} | | | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
