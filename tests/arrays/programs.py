"""Random array programs, with arguments that are strided, empty, overlapping or hold NaN.

Each statement is tried in NumPy as it is written, so that most programs run to their end. Values
are multiples of a quarter, and what rounds is kept for the results, so that a comparison or a cast
never magnifies a difference in the last digit.
"""

import copy
import warnings

import numpy as np
import scipy.sparse as sp

DTYPES = ["f8", "f8", "f8", "f4", "i8", "i8", "i4", "u1", "?", "c16", "i2"]
BINARY = "+ - * + - * // % < >= == != & | ^ >> <<".split()  # noqa: SIM905
UNARY = "abs(#) -# ~# np.sign(#) np.floor(#) np.isnan(#) #**2 np.square(#) np.logical_not(#)"
SHAPING = """#.T #.copy() #.ravel() #.flatten() #.reshape(-1,1) np.zeros_like(#) np.ones(#.shape)
    np.roll(#,@,axis=$) np.diff(#) np.cumsum(#) np.sort(#) np.concatenate([#,#],axis=$) #.real
    np.stack([#,#],axis=$) np.outer(#,#) np.arange(len(#)) np.array([@,@,@]) np.nonzero(#)[0]
    np.full(#.shape,@) np.eye(len(#)) #.astype(np.float32) #.astype(int) #.astype(bool) (#@@#)
    np.where(#>0,#,#) np.where(#<#,@,#) np.clip(#,-1,2) np.maximum(#,#) np.minimum(#,@) len(#)
    #[#>0] #[#!=#] #[rows] #[:,rows] #[rows,rows] #[rows[:,None],rows] halved(#) flipped(#,@)"""
REDUCING = "sum max min any all argmax argmin sum".split()  # noqa: SIM905
ROUNDING = """np.exp(#/8) np.log(#) np.tanh(#) np.sin(#) np.sqrt(#) #/# #**-1.5 #**3 #.mean()
    #.mean(axis=$) np.var(#,axis=$) #.std() np.linalg.norm(#) np.linalg.norm(#,axis=$) #**0.5"""
SPARSE = """(S@@#) (#@@S) (S.T@@#) (S.multiply(#)@@#) (#@@S.multiply(#@@#)) S.multiply(#).toarray()
    (S.multiply(#-#).T@@#) S.multiply(#@@#+#).sum() np.asarray((S*@).multiply(#).sum(axis=$))"""
HELPERS = """
def halved(x, by=2):
    y = x + x
    return y * by

def flipped(x, when):
    if when > 0:
        return x[::-1]
    return x
"""


def arguments(random):
    """A function that makes a, b, c, rows, S, n and s afresh."""
    seed = random.randrange(2**32)
    sizes = [random.choice([0, 1, 2, 3, 3, 5, 5, 9, 37, 70]) for _ in range(2)]
    sizes[1] = random.choice(sizes)
    dtypes = [random.choice(DTYPES)] * 3 if random.random() < 0.5 else random.choices(DTYPES, k=3)
    shapes = [sizes, sizes, sizes[1:], sizes[1:], [sizes[0], 1], sizes[::-1], [1], [2, *sizes]]
    plans = [(random.choice(shapes), dtype, random.choice("CCCFSR")) for dtype in dtypes]
    overlap, special = random.choice([None] * 3 + ["same", "reversed"]), random.random() < 0.3
    cls = random.choice([sp.csr_array, sp.csc_array, sp.coo_array, sp.csr_matrix, sp.coo_matrix])
    count = random.choice([0, 1, 2, 3])
    number = random.choice([2, -1, 0.5, True, np.float32(1.5), np.int32(2), np.float64(-2)])

    def make():
        rng = np.random.default_rng(seed)
        arrays = []
        for shape, dtype, layout in plans:
            values = rng.integers(-6, 7, [2 * length for length in shape]) / (1 + ("f" in dtype))
            if special and "f" in dtype and values.size:
                values.flat[rng.integers(0, values.size, 3)] = np.nan, np.inf, -np.inf
            values = values.astype(int).astype(dtype) if "f" not in dtype else values.astype(dtype)
            made = values[(slice(None, None, -2 if layout == "R" else 2),) * len(shape)]
            arrays.append(made.copy(layout) if layout in "CF" else made)
        if overlap:
            arrays[1] = arrays[0] if overlap == "same" else arrays[0][::-1]
        rows = rng.integers(-min(sizes), max(1, min(sizes)), 4)
        matrix = cls(rng.integers(-3, 4, sizes) * (rng.random(sizes) < 0.12) / 2)
        return *arrays, rows, matrix, count, number

    return make


class Writer:
    def __init__(self, random, make):
        self.random = random
        self.scope = {"np": np}
        exec(HELPERS, self.scope)
        self.values = dict(zip(["a", "b", "c", "rows", "S", "n", "s"], make(), strict=True))

    def program(self):
        lines = self.block(self.random.randint(2, 6), 0)
        results = [self.valid(lambda: self.filled(ROUNDING, 1), "_ = {}") for _ in range(2)]
        results += self.random.sample(self.names(), 3)
        lines.append(f"return {', '.join(results)}")
        return f"{HELPERS}\ndef f(a, b, c, rows, S, n, s):\n    " + "\n    ".join(lines)

    def names(self, arrays_only=False):
        names = [name for name in self.values if name not in ("rows", "S", "_")]
        return [n for n in names if not arrays_only or np.ndim(self.values[n])] or names

    def valid(self, write, form="{}", steady=False):
        """Something that runs, but for now and then. `steady`, it changes no variable's type."""
        for _ in range(40):
            text, values = write(), copy.deepcopy(self.values)
            try:
                with warnings.catch_warnings(action="ignore"):
                    exec(form.format(text), self.scope, values)
            except Exception as error:
                if isinstance(error, IndexError | ValueError) and self.random.random() < 0.004:
                    return text
                continue
            if steady and any(_type(values[n]) != _type(old) for n, old in self.values.items()):
                continue
            if all(_is_tame(value) for name, value in values.items() if name not in ("S", "_")):
                self.values = {name: value for name, value in values.items() if name != "_"}
                return text
        return "a"

    def block(self, length, depth):
        lines = []
        for _ in range(length):
            choice = self.random.random()
            if choice > 0.3 or depth == 2:
                lines.append(
                    self.valid(self.statement, steady=depth and self.random.random() < 0.95)
                )
                continue
            test = self.valid(lambda: f"np.sum({self.expression(1)}) > {self.scalar()}", "_ = {}")
            head = (
                f"if {test}:" if choice < 0.08 else f"for i in range({self.random.choice('nn2')}):"
            )
            before = dict(self.values)
            self.values |= {"i": 0} if head.startswith("for") else {}
            body = self.block(self.random.randint(1, 4), depth + 1)
            if 0.08 < choice < 0.14:
                body.insert(self.random.choice([0, len(body)]), f"if {test}: {self.jump()}")
            lines += [head, *(f"    {line}" for line in body)]
            if self.random.random() < 0.9:
                self.values = {name: self.values[name] for name in before}
        return lines

    def jump(self):
        return self.random.choice(["break", "continue", "return a, b"])

    def statement(self):
        pick, value = self.random.choice, self.expression(self.random.randint(1, 3))
        name = pick(self.names(arrays_only=True))
        target = pick([f"{name}[{self.index()}]"] * 3 + [f"{name}[{name} > 0]", f"{name}[rows]"])
        forms = [f"{pick('xyzxyzas')} = {value}"] * 6 + [f"{target} = {value}"] * 2
        forms += [f"{pick([target, pick(self.names())])} {pick('+-*')}= {value}"] * 3
        forms += [f"{target} = {target} * 2 + {self.scalar()}", f"x, y = {value}, {name}"]
        return pick(
            [*forms, f"np.add.at({name}, rows, {value})", f"np.add({value}, 1, out={name})"]
        )

    def index(self):
        entries = [
            ":",
            "1:",
            ":-1",
            "::-1",
            "::2",
            "n:",
            ":n",
            "0",
            "-1",
            "n",
            "None",
            "...",
            "1:2",
        ]
        entries += ["i", "i - 1", "i:i + 2"] * ("i" in self.values)
        return ", ".join(self.random.choices(entries, k=self.random.randint(1, 2)))

    def scalar(self):
        return self.random.choice(["1", "2", "(-1)", "0", "0.5", "n", "s"])

    def filled(self, forms, depth):
        pick = self.random.choice
        fillings = {"#": lambda: self.expression(depth), "@": self.scalar, "$": lambda: pick("01")}
        form = pick(forms.split()).replace("@@", "?")
        return "".join(fillings.get(c, lambda c=c: c.replace("?", "@"))() for c in form).join("()")

    def expression(self, depth):
        pick, choice = self.random.choice, self.random.random()
        if depth <= 0 or choice < 0.15:
            return pick(self.names(arrays_only=self.random.random() < 0.85))
        inner = self.expression(depth - 1)
        if choice < 0.45:
            other = pick([self.expression(depth - 1), self.expression(depth - 1), self.scalar()])
            return f"({inner} {pick(BINARY)} {other})"
        if choice < 0.57:
            return f"{inner}[{self.index()}]"
        if choice < 0.68:
            axis = pick(["", "axis=0", "axis=-1", "axis=1, keepdims=True"])
            return f"{inner}.{pick(REDUCING)}({axis})"
        return self.filled(
            UNARY if choice < 0.74 else SHAPING if choice < 0.95 else SPARSE, depth - 1
        )


def _type(value):
    return type(value), getattr(value, "dtype", None), getattr(value, "ndim", None)


def _is_tame(value):
    if type(value) is not np.ndarray and not np.isscalar(value):
        return False
    value = np.asarray(value)
    if value.size > 20_000 or value.dtype.kind not in "biufc":
        return False
    finite = np.isfinite(value)
    return np.abs(value[finite]).max(initial=0) < 300 and (value.dtype.kind != "c" or finite.all())
