"""Functions drawn at random: a loop shape, with expressions of two to four operations in it."""

import random

from benchmarks.synthesis.problems import COLUMNS, EACH, ROWS, Problem, written


def generate(seed: int) -> Problem:
    rng = random.Random(seed)
    kind = rng.choice(["int", "float", "double"])

    suffix = "f" * (kind == "float")
    absolute = "abs" if kind == "int" else f"fabs{suffix}"

    def constant() -> str:
        if kind == "int":
            return str(rng.randint(2, 9))
        return f"{rng.choice([0.25, 0.5, 1.5, 2.0, 3.0, rng.randint(11, 99) / 10])}{suffix}"

    def condition(leaves: list[str]) -> str:
        return f"{rng.choice(leaves)} {rng.choice('<>')} {rng.choice(['0', constant()])}"

    def expression(leaves: list[str], operations: int) -> str:
        if not operations:
            return rng.choice(leaves)
        form = rng.choice(["+", "-", "*", "+", "-", "*", "scale", "shift", "abs", "max", "if"])
        left = rng.randint(0, operations - 1)
        a, b = expression(leaves, left), expression(leaves, operations - 1 - left)
        whole = expression(leaves, operations - 1)
        return {
            "scale": f"({constant()} * {whole})",
            "shift": f"({whole} - {constant()})",
            "abs": f"{absolute}({whole})",
            "max": f"({a} > {b} ? {a} : {b})",
            "if": f"({condition(leaves)} ? {a} : {b})",
        }.get(form, f"({a} {form} {b})")

    def some(*leaves: str) -> str:
        return expression(list(leaves), rng.randint(2, 4))

    head, vectors = f"generated_{seed}(int n, {kind} c, {kind} *x, {kind} *y", "x,y,z:n"
    stores = f"void {head}, {kind} *z)"
    shapes = [
        (stores, vectors, f"{EACH} z[i] = {some('x[i]', 'y[i]', 'c')};"),
        (stores, vectors, f"{EACH} z[i] = {some('x[n - 1 - i]', 'y[i]', 'z[i]')};"),
        (
            stores,
            vectors,
            f"for (int i = 1; i < n - 1; i++) z[i] = {some('x[i - 1]', 'x[i + 1]', 'y[i]')};",
        ),
        (stores, vectors, f"{kind} s = 0; {EACH} z[i] = s += {some('x[i]', 'y[i]')};"),
        (
            f"{kind} {head})",
            "x,y:n",
            f"{kind} s = 0; {EACH} s += {some('x[i]', 'y[i]', 'c')}; return s;",
        ),
        (
            f"{kind} {head})",
            "x,y:n",
            f"{kind} s = 0; {EACH} {{ {kind} t = {some('x[i]', 'y[i]')};"
            " if (t > s) s = t; } return s;",
        ),
        (
            f"void {head}, int m, {kind} *z)",
            "x:m*n y:n z:m",
            f"{ROWS} {{ z[i] = 0; {COLUMNS} z[i] += {some('x[i * n + j]', 'y[j]')}; }}",
        ),
        (
            f"void {head}, int m, {kind} *z)",
            "x:m y:n z:m*n",
            f"{ROWS} {COLUMNS} z[i * n + j] = {some('x[i]', 'y[j]', 'z[i * n + j]')};",
        ),
    ]
    return written("generated", *shapes[seed % len(shapes)])
