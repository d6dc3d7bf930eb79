"""The API reference, as Markdown. `scripts/reference` writes it, and a test holds it current."""

import dataclasses
import inspect
import pkgutil
import re
import textwrap
from functools import cached_property
from itertools import groupby

import atlaslab as al
from atlaslab.views.display import DISPLAYS

# Each package under a heading, in the order of the manual.
TOPICS = {
    "Programs and runs": ("trace", "examples"),
    "Kernels": ("kernels",),
    "Views": ("views", "magics"),
    "The overview": ("advice",),
    "Frames": ("frames",),
    "CGRA": ("cgra",),
    "Labels, phases and precision": ("classify",),
    "Tuning and planning": ("tune", "nests", "outlining"),
    "Synthesis": ("synth",),
    "Array code": ("arrays",),
    "Sweeps": ("sweeps",),
    "Errors": ("errors",),
}
# Documented for the package's own use.
INTERNAL = {
    *("load_ipython_extension", "Thresholds.tunable", "Run.part_totals", "Run.replay"),
    *(f"Program.{name}" for name in ("invoke", "record", "pieces", "values_from", "module")),
    *(f"LabelModel.{name}" for name in ("table", "evidence")),
    *(f"KnowledgeBase.{name}" for name in ("choose", "believed", "calibration")),
}
# Classes that users call. The rest are results.
MADE_BY_USERS = {"Cgra", "CostModel", "Gpu", "KnowledgeBase", "Machine", "Recipe", "Thresholds"}


def signature(name, value):
    """Without annotations, which the docstring and the manual say better."""
    try:
        parameters = inspect.signature(value).parameters.values()
    except ValueError:
        return name
    shown = [p.replace(annotation=p.empty) for p in parameters if p.name not in ("self", "cls")]
    return name + re.sub(r"<[^<>]*>|Ellipsis", "...", str(inspect.Signature(shown)))


def prose(value):
    """A docstring whose lines of `name: meaning` become a list."""
    text = inspect.cleandoc(value.__doc__ or "")
    if text.startswith(f"{value.__name__}("):  # what a dataclass without one is given
        return ""
    return re.sub(r"(?m)^(\w+(?:, \w+)*): ", r"- `\1`: ", text)


def members(kind):
    for name, member in vars(kind).items():
        plain = member.func if isinstance(member, cached_property) else member
        plain = getattr(plain, "fget", None) or getattr(plain, "__func__", plain)
        is_internal = name.startswith("_") or hasattr(plain, "_request_kind")
        is_internal |= f"{kind.__name__}.{name}" in INTERNAL
        is_ours = inspect.isfunction(plain) and plain.__module__.startswith("atlaslab.")
        if is_ours and plain.__doc__ and not is_internal:
            is_attribute = isinstance(member, property | cached_property)
            head = name if is_attribute else signature(name, plain)
            yield f"- `{head}`: {' '.join(prose(plain).split(chr(10) * 2)[0].split())}"


def entry(name, value):
    parts = [f"### `{name}`"]
    if inspect.isfunction(value) or name in MADE_BY_USERS:
        call = textwrap.fill(signature(f"al.{name}", value), 96, subsequent_indent="    ")
        parts.append(f"```\n{call}\n```")
    parts.append(prose(value))
    if dataclasses.is_dataclass(value) and name not in MADE_BY_USERS:
        fields = [f"`{each.name}`" for each in dataclasses.fields(value) if each.name[0] != "_"]
        parts.append(fields and f"Fields: {', '.join(fields)}.")
    if inspect.isclass(value) or inspect.ismodule(value):
        parts.append("\n".join(members(value)))
    return "\n\n".join(filter(None, parts))


def topic_of(value):
    package = (value.__name__ if inspect.ismodule(value) else value.__module__).split(".")[1]
    return next(topic for topic, packages in TOPICS.items() if package in packages)


def page():
    values = {kind.__name__: kind for kind in map(pkgutil.resolve_name, DISPLAYS)}
    values |= {name: getattr(al, name) for name in al.__all__ if name not in INTERNAL}
    names = sorted(values, key=str.swapcase)
    names.sort(key=lambda name: list(TOPICS).index(topic_of(values[name])))
    about = "Each topic has its functions, then its classes, among them those of the results."
    parts = ["# API reference", f"Made from the docstrings by `scripts/reference`. {about}"]
    for topic, group in groupby(names, lambda name: topic_of(values[name])):
        parts += [f"## {topic}", *(entry(name, values[name]) for name in group)]
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    print(page(), end="")
