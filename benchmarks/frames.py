"""How fast frames are mined and predicted, and how well.

python benchmarks/frames.py                        speed, on 100 million paths
python benchmarks/frames.py --accuracy [NAME...]   the predictors side by side; needs torch
"""

import argparse
import lzma
import multiprocessing
import resource
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from statistics import mean

import numpy as np

import atlaslab as al

LENGTHS = (1, 2, 4, 8)
ENOUGH = Path("/usr/share/doc/zlib1g-dev/examples/enough.c")
# Writes a picture as a JPEG with stb_image_write, and reads it back with stb_image.
JPEG = """
#define STB_IMAGE_IMPLEMENTATION
#define STB_IMAGE_WRITE_IMPLEMENTATION
#define STBI_ONLY_JPEG
#include <stb/stb_image.h>
#include <stb/stb_image_write.h>
static unsigned char file[1 << 24];
static int size;
static void put(void *unused, void *bytes, int n) { memcpy(file + size, bytes, n); size += n; }
int main(int argc, char **argv) {
    int side = atoi(argv[1]), waves = atoi(argv[2]), channels;
    unsigned char *picture = malloc(3 * side * side);
    for (int i = 0; i < 3 * side * side; i++)
        picture[i] = (i / 3 % side) * (i / 3 / side) / (20 * waves) + 40 * (i % 3);
    stbi_write_jpg_to_func(put, 0, side, side, 3, picture, 90);
    return !stbi_load_from_memory(file, size, &side, &side, &channels, 3);
}
"""
# Each program's arguments for training and for testing: another size, and another seed.
REGULAR = {
    "blur": ("200 1", "310 2"),
    "edges": ("260 1", "390 2"),
    "editdistance": ("600 1", "950 2"),
    "fft": ("60 1", "110 2"),
    "fir": ("20000 1", "33000 2"),
    "life": ("5 1", "9 2"),
    "mandelbrot": ("120 1", "190 2"),
    "matmul": ("70 1", "110 2"),
    "sieve": ("400000 1", "900000 2"),
    "interpreter": ("1000 1", "1500 5000"),
    "nqueens": ("10 1", "11 2"),
    "enough": ("60 8 13", "80 9 14"),
    "jpeg": ("256 1", "400 3"),
}
# The hot branches of these compare numbers that come straight from a random generator.
RANDOM = {
    "calculator": ("1000 1", "1700 2"),
    "dijkstra": ("15000 1", "26000 2"),
    "hashtable": ("200000 1", "350000 2"),
    "lz": ("200000 1", "350000 2"),
    "sorts": ("12000 1", "21000 2"),
    "tree": ("15000 1", "26000 2"),
}
# About 100 million paths each, and two inputs again.
LARGE = {
    "matmul": ("464 1", "465 2"),
    "interpreter": ("58000 1", "52000 200000"),
    "calculator": ("123000 1", "123000 2"),
    "sorts": ("1300000 1", "1300000 2"),
}


def load(name: str) -> al.Program:
    if name != "jpeg":
        return al.load(ENOUGH if name == "enough" else al.examples.path(name))
    with tempfile.TemporaryDirectory() as folder:
        (source := Path(folder, "jpeg.c")).write_text(JPEG)
        return al.load(source)


def runs(name: str, inputs: tuple[str, str]) -> list[al.Run]:
    program = load(name)
    return [program.run(*arguments.split()) for arguments in inputs]


def row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def header(*titles: str) -> None:
    row(*titles)
    print("|---|" + "--:|" * (len(titles) - 1))


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def time_one(name: str) -> list[str]:
    small, _ = runs(name, ("20 1", "20 2"))
    al.train_predictor(al.mine_frames(small)).evaluate(small)  # loads the compiled code
    train, test = runs(name, LARGE[name])
    mining = seconds(lambda: [al.mine_frames(train, length) for length in range(1, 11)])
    memory = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    predicting = [
        seconds(lambda n=n: al.train_predictor(al.mine_frames(train, n)).evaluate(test))
        for n in (2, 8)
    ]
    view = al.explore_frames(train)

    def slide(**mining: int) -> None:
        """What the browser asks of Python when a slider moves."""
        view.overview(mining)
        view.marked(mining, rank=0)

    slide(length=2, top=5)
    slider = max(
        seconds(lambda n=n, top=top: slide(length=n, top=top))
        for n in range(1, 11)
        for top in (1, 7, 32)
    )
    paths = f"{train.paths.count.sum() / 1e6:.0f}M"
    times = [f"{each:.1f} s" for each in predicting]
    return [name, paths, f"{mining:.1f} s", f"{memory:.0f} MB", *times, f"{1000 * slider:.0f} ms"]


def speed(names: list[str]) -> None:
    header(
        "program", "paths", "mine lengths 1 to 10", "peak memory",
        "train and evaluate, length 2", "length 8", "slowest slider change",
    )  # fmt: skip
    for name in names or LARGE:
        # A process each, so that the peak memory is that program's own.
        with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as pool:
            row(*pool.submit(time_one, name).result())


MODELS = {
    "oracle": {"model": "oracle"},
    "table": {},
    "table, frozen": {"adapt": False},
    "cbow": {"model": "cbow"},
    "most-frequent": {"model": "most-frequent"},
}


def entropy(run: al.Run) -> float:
    """Bits for each path when xz compresses a million from the middle of the run."""
    paths = np.concatenate([np.repeat(run.steps.path[s.steps], s.repeats) for s in run.replay()])
    middle = paths[max(0, len(paths) // 2 - 500_000) :][:1_000_000]
    data = middle.astype(np.min_scalar_type(len(run.paths))).tobytes()
    return 8 * len(lzma.compress(data)) / len(middle)


def accuracy(names: list[str]) -> None:
    print("Success / failure, in % of instructions, with the top 5 frames.\n")
    shown = [(length, model) for length in LENGTHS for model in ("oracle", "table", "cbow")]
    header("program", "bits", *(f"{length}: {model}" for length, model in shown))
    results, shortfalls = {}, []
    for name, inputs in (REGULAR | RANDOM).items():
        if names and name not in names:
            continue
        train, test = runs(name, inputs)
        results[name] = found = {}
        for length in LENGTHS:
            frames = al.mine_frames(train, length)
            for model, options in MODELS.items():
                predictor = al.train_predictor(frames, **options)
                outcome = predictor.evaluate(test)
                found[length, model] = outcome.success, outcome.failure
                if model == "cbow":
                    shortfalls.append(predictor.trained.best_fit - predictor.trained.fit)
        cells = (
            " / ".join(f"{100 * share:.1f}" for share in found[key][: 1 + (key[1] != "oracle")])
            for key in shown
        )
        row(name + " *" * (name in RANDOM), f"{entropy(test):.2f}", *cells)

    groups = {
        "not random": REGULAR,
        "the same without nqueens": REGULAR.keys() - {"nqueens"},
        "random (*)": RANDOM,
    }
    print("\nMean share of the oracle's coverage left unaccelerated / mean failure, in %.")
    for title, group in groups.items():
        if chosen := [found for name, found in results.items() if name in group]:
            print()
            header(title, *(f"length {length}" for length in LENGTHS))
            for model in list(MODELS)[1:]:
                row(model, *(summary(chosen, length, model) for length in LENGTHS))
    print(
        f"\nOn its training examples, CBOW is {100 * mean(shortfalls):.2f} points short of the "
        f"best possible with three paths of context, and {100 * max(shortfalls):.2f} at worst."
    )


def summary(results: list[dict], length: int, model: str) -> str:
    left = mean(1 - each[length, model][0] / each[length, "oracle"][0] for each in results)
    return f"{100 * left:.1f} / {100 * mean(each[length, model][1] for each in results):.1f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*")
    parser.add_argument("--accuracy", action="store_true")
    options = parser.parse_args()
    (accuracy if options.accuracy else speed)(options.names)


if __name__ == "__main__":
    main()
