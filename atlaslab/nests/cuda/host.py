"""The C file: it checks the arguments, packs the arrays into a block, and unpacks the results.

It stays C, and in a file of its own, since the nest's types, such as `double (*)[n]`, are not C++.
"""

import copy
from collections.abc import Sequence

import islpy as isl

from atlaslab.nests import checks, sets
from atlaslab.nests.cuda.device import Device
from atlaslab.nests.cuda.mapping import NotForGpu
from atlaslab.nests.expressions import Access
from atlaslab.nests.functions import definitions
from atlaslab.nests.index import Index, apply
from atlaslab.nests.model import Array, Model
from atlaslab.nests.nest import Nest
from atlaslab.nests.scanning import braced, either, indented

_SUPPORT = """\
#ifndef AL_PLACE
/* Takes room in the block, aligned as the GPU likes it. */
#define AL_ROOM(bytes) (((bytes) + 255) & -256L)
#define AL_PLACE(used, bytes) (((used) += AL_ROOM(bytes)) - AL_ROOM(bytes))
/* Whether memory is there to be read (22) or written (23). Linux before 5.14 always says no. */
int madvise(void *, __SIZE_TYPE__, int), getpagesize(void);
#define AL_INTO_PAGE(at) ((__UINTPTR_TYPE__)(at) % getpagesize())
#define AL_USABLE(at, bytes, advice) \\
  !madvise((char *)(at) - AL_INTO_PAGE(at), (bytes) + AL_INTO_PAGE(at), advice)
#endif
"""


def host_text(nest: Nest, device: Device, name: str) -> str:
    """The nest's source, with its function replaced. `name` starts the CUDA file's symbols."""
    parameters = nest.model.parameters
    arguments = ", ".join(each.name for each in parameters)
    declared = ", ".join(each.declaration for each in parameters)
    prototypes = [
        f"char *{name}_begin(long, long);",
        f"{device.prototype(name)};",
        f"void {name}_end(void), {name}_fell_back(void);",
    ]
    on_cpu = f"static void {name}_on_cpu({declared}) {{\n  {name}_fell_back();{nest.body}}}\n"
    # The temporaries are on the device, so the checks around the call have none to allocate.
    generator = copy.copy(device.generator)
    generator.storage = copy.copy(device.storage)
    generator.storage.buffers = []
    lines = [*_attempt(device, name), f"if (!al_done) {name}_on_cpu({arguments});"]
    function = definitions(nest, generator, lines, {}, nest.name, f"{name}_on_cpu")
    return "\n".join([nest.preamble, _SUPPORT, *prototypes, "", on_cpu, function + nest.rest])


def _attempt(device: Device, name: str) -> list[str]:
    # Those that are written come last, so that one copy brings them all back.
    arrays = sorted(device.arrays, key=lambda array: array.written)
    parcels = {a.name: _Parcel(device.model, a, device.strides[a.name]) for a in arrays}
    lines, marked = ["long al_used = 256;"], False
    for parcel in parcels.values():
        if parcel.array.written and not marked:
            lines, marked = [*lines, "const long al_written = al_used;"], True
        lines += parcel.placing()
    lines += ["const long al_given = al_used;"]
    for each in device.shared:
        size = f"(long)sizeof({each.element}) * {apply('max', each.length or 1, 1)}"
        lines.append(f"const long al_at_{each.name} = AL_PLACE(al_used, {size});")
    places = [parcels[array.name].origin for array in device.arrays]
    places += [f"al_at_{each.name}" for each in device.shared]
    run = f"{name}_run({', '.join([*device.scalars, *places, 'al_written', 'al_given'])})"
    packing = [line for parcel in parcels.values() for line in parcel.copying(back=False)]
    unpacking = [line for p in parcels.values() if p.array.written for line in p.copying(back=True)]
    usable = " && ".join(test for parcel in parcels.values() if (test := parcel.usable()))
    attempt = [
        f"char *al_block = {name}_begin(al_given, al_used);",
        *braced("if (al_block)", [*packing, f"al_done = {run};"]),
        *braced("if (al_done)", unpacking),
        f"{name}_end();",
    ]
    return [*lines, "int al_done = 0;", *(braced(f"if ({usable})", attempt) if usable else attempt)]


class _Parcel:
    """An array from the first element that the nest may touch to the last."""

    def __init__(self, model: Model, array: Array, strides: Sequence[str]) -> None:
        self.array, self.strides, self.context = array, strides, model.context
        self.points = checks.touched(model, array.name)
        certain = [u.elements.range() for _, u in model.references(array.name) if not u.conditional]
        #: Whether the original might leave alone, and so might not have, some of what is copied.
        self.is_doubtful = not certain or not self.points.is_subset(sets.union(certain))
        if array.rows and (len(strides) != 1 or self.is_doubtful):
            raise NotForGpu(f"the rows of `{array.name}` cannot be copied safely")
        self.first, self.bytes, self.at = (f"al_{w}_{array.name}" for w in ("first", "bytes", "at"))
        self.size = f"(long)sizeof({array.element})"

    @property
    def origin(self) -> str:
        return f"{self.at} - {self.first} * {self.size}"

    def placing(self) -> list[str]:
        name, touched = self.array.name, sets.test(self.points.params(), self.context)
        if self.array.rows:
            (top, bottom), (left, right) = (self._extent(self.points, dim) for dim in (0, 1))
            lengths = [f"{self.strides[0]} = {right - left + 1}"]
            ends = [self._flat((top, left)), self._flat((bottom, right))]
        else:
            element = name + "[0]" * (len(self.strides) + 1)
            lengths = [
                f"{stride} = sizeof {name}{'[0]' * depth} / sizeof {element}"
                for depth, stride in enumerate(self.strides, 1)
            ]
            ends = [self._flat(self._corner(last).subscripts) for last in (False, True)]
        count = f"({ends[1] - ends[0] + 1}) * {self.size}"
        count = count if touched.constant else f"({touched}) ? {count} : 0"
        values = [*lengths, f"{self.first} = {ends[0]}", f"{self.bytes} = {count}"]
        values.append(f"{self.at} = AL_PLACE(al_used, {self.bytes})")
        return [f"const long {each};" for each in values]

    def usable(self) -> str:
        advice = 22 + self.array.written
        test = f"(!{self.bytes} || AL_USABLE(&{self._corner(False)}, {self.bytes}, {advice}))"
        return test if self.is_doubtful else ""

    def copying(self, back: bool) -> list[str]:
        def move(theirs: Access, ours: str, size: str) -> str:
            ends = [f"al_block + {ours}", f"&{theirs}"]
            return f"__builtin_memcpy({ends[back]}, {ends[not back]}, {size});"

        if not self.array.rows:
            return braced(f"if ({self.bytes})", [move(self._corner(False), self.at, self.bytes)])
        # Rows may differ in length, so each is copied only as far as it is touched.
        row = sets.along(self.points.intersect(sets.at(["al_row"]).add_dims(sets.DIM, 1)), 1)
        (top, bottom), (left, right) = self._extent(self.points, 0), self._extent(row, 0)
        start = Access("", self.array.name, (Index.of("al_row"), left))
        place = f"{self.origin} + ({self._flat(start.subscripts)}) * {self.size}"
        line = move(start, place, f"({right - left + 1}) * {self.size}")
        body = either(sets.test(row.params(), self.context), [line])
        head = f"for (long al_row = {top}; {self.bytes} && al_row <= ({bottom}); al_row++) {{"
        return [head, *indented(body), "}"]

    def _extent(self, points: isl.Set, dim: int) -> tuple[Index, Index]:
        return sets.extent(points, dim, self.context)

    def _corner(self, last: bool) -> Access:
        """An element that is touched, unlike a corner of the box, which may not exist."""
        for points in (self.points, self.points.detect_equalities().remove_redundancies()):
            point = points.lexmax() if last else points.lexmin()
            # isl's answer can be wrong where a set has a redundant division in it.
            if (points.lex_gt_set(point) if last else points.lex_lt_set(point)).is_empty():
                break
        else:
            raise NotForGpu(f"the part of `{self.array.name}` that it uses is too irregular")
        subscripts = tuple(self._extent(point, dim)[0] for dim in range(point.dim(sets.DIM)))
        return self.array.as_written(Access("", self.array.name, subscripts))

    def _flat(self, subscripts: Sequence[Index]) -> Index:
        *rows, last = subscripts
        return sum((row * by for row, by in zip(rows, self.strides, strict=True)), last)
