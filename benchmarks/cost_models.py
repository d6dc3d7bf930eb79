"""The error of the size models on sizes held out, and of the surrogate on whole programs.

python -m benchmarks.cost_models [sizes | surrogate] [--programs LIST.json]

The list names further programs: {"name": {"sources": [...], "flags": [...], "args": [...]}}.
"""

import argparse
import json
import statistics
import tempfile
import warnings
from pathlib import Path

import numpy as np

import atlaslab as al
from atlaslab.tune.knowledge import KnowledgeBase, fit_size_model
from atlaslab.tune.knowledge.surrogate.calibration import processor_seconds

KERNELS = sorted(al.examples.data("kernels").glob("*.c"))
# The argument that makes a kernel's largest call take some tens of milliseconds.
LARGEST = {"doitgen": "80", "mvt": "2000", "jacobi-2d": "260", "fdtd-2d": "260"}
SIZES, HELD_OUT_EVERY, REPEATS = 160, 4, 5


def error(predicted: object, measured: object) -> float:
    return float(np.mean(np.abs(np.divide(predicted, measured) - 1)))


def argument(file: Path) -> str:
    return LARGEST.get(file.stem, "300")


def size_errors(file: Path, base: KnowledgeBase) -> list[float]:
    from sklearn.linear_model import LinearRegression
    from sklearn.neural_network import MLPRegressor
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    kernels = al.find_kernels(al.load(file).run(argument(file)))
    timed = base.learn(
        max((k for k in kernels.roots if k.children), key=lambda k: k.share), SIZES, 60
    )
    sizes, seconds = np.array(timed.sizes), np.array(timed.seconds)
    out = np.random.default_rng(0).permutation(len(sizes)) % HELD_OUT_EVERY == 0
    ours = fit_size_model(sizes[~out], seconds[~out], timed.complexity)
    work = np.array([[timed.complexity(each)] for each in sizes], float)
    logs = np.log([list(each.values()) for each in sizes])
    line = LinearRegression().fit(work[~out], seconds[~out], sample_weight=seconds[~out] ** -2)
    network = make_pipeline(
        StandardScaler(),
        MLPRegressor(hidden_layer_sizes=10, activation="tanh", solver="lbfgs", random_state=0),
    )
    with warnings.catch_warnings(action="ignore"):
        network.fit(logs[~out], np.log(seconds[~out]))
    predictions = [
        [ours.predict(each) for each in sizes[out]],
        line.predict(work[out]),
        np.exp(network.predict(logs[out])),
    ]
    return [error(each, seconds[out]) for each in predictions]


def surrogate_errors(
    sources: object, flags: list[str], args: list[str], machine: object
) -> list[float]:
    """The signed errors with and without a record of memory, then of counting instructions."""
    program = al.load(sources, flags=flags)
    measured = min(processor_seconds(program, *args) for _ in range(REPEATS))
    runs = [program.run(*args, memory=memory) for memory in (True, False)]
    if runs[0].exit_code:
        raise SystemExit(runs[0].outcome)
    seconds = [al.predict_time(run, machine).seconds for run in runs]
    seconds.append(
        machine.start_seconds + runs[0].instructions / (machine.width * machine.ghz * 1e9)
    )
    return [each / measured - 1 for each in seconds]


def table(columns: list[str], rows: object, sign: str = "") -> None:
    print("|", " | ".join(columns), "|\n|---|" + "--:|" * (len(columns) - 1))
    seen = []
    for name, errors in rows:
        seen.append([abs(each) for each in errors])
        print(f"| {name} |", " | ".join(f"{each:{sign}.1%}" for each in errors), "|", flush=True)
    for summary in (statistics.mean, statistics.median, max):
        cells = " | ".join(f"**{summary(column):.1%}**" for column in zip(*seen, strict=True))
        print(f"| **{summary.__name__}** | {cells} |")
    print()


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("part", nargs="?", choices=["sizes", "surrogate"])
    parser.add_argument("--programs", type=Path, help="in place of the bundled kernels")
    options = parser.parse_args()
    if options.part != "surrogate":
        with tempfile.TemporaryDirectory() as folder:
            base = KnowledgeBase(Path(folder, "base.sqlite"))
            columns = ["kernel", "size model", "a line in the complexity", "a plain network"]
            table(columns, ((file.stem, size_errors(file, base)) for file in KERNELS))
    if options.part != "sizes":
        listed = {file.stem: {"sources": file, "args": [argument(file)]} for file in KERNELS}
        listed = json.loads(options.programs.read_bytes()) if options.programs else listed
        machine = al.calibrate(knowledge=False)
        rows = (
            (name, surrogate_errors(p["sources"], p.get("flags", []), p.get("args", []), machine))
            for name, p in listed.items()
        )
        table(["program", "surrogate", "without memory=True", "instructions alone"], rows, "+")


if __name__ == "__main__":
    main()
