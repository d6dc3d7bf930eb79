"""The API reference, as Markdown. `scripts/reference` writes it, and a test holds it current."""

import inspect
import re
import textwrap
from functools import cached_property
from itertools import groupby

import atlaslab as al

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


def signature(name, value):
    """Without annotations, which the docstring and the manual say better."""
    try:
        parameters = inspect.signature(value).parameters.values()
    except ValueError:
        return name
    shown = [p.replace(annotation=p.empty) for p in parameters if p.name not in ("self", "cls")]
    return name + re.sub(r"<[^<>]*>", "...", str(inspect.Signature(shown)))


def prose(value):
    """A docstring whose lines of `name: meaning` become a list."""
    text = inspect.cleandoc(value.__doc__ or "")
    return re.sub(r"(?m)^(\w+(?:, \w+)*): ", r"- `\1`: ", text)


def members(kind):
    for name, member in vars(kind).items():
        plain = member.func if isinstance(member, cached_property) else member
        plain = getattr(plain, "fget", None) or getattr(plain, "__func__", plain)
        is_internal = name.startswith("_") or hasattr(plain, "_request_kind")
        is_ours = inspect.isfunction(plain) and plain.__module__.startswith("atlaslab.")
        if is_ours and plain.__doc__ and not is_internal:
            is_attribute = isinstance(member, property | cached_property)
            head = name if is_attribute else signature(name, plain)
            yield f"- `{head}`: {' '.join(prose(plain).split(chr(10) * 2)[0].split())}"


def entry(name, value):
    parts = [f"### `{name}`"]
    if inspect.isfunction(value) or name in ("Cgra", "Thresholds", "KnowledgeBase", "Recipe"):
        call = textwrap.fill(signature(f"al.{name}", value), 96, subsequent_indent="    ")
        parts.append(f"```\n{call}\n```")
    parts.append(prose(value))
    if inspect.isclass(value) or inspect.ismodule(value):
        parts.append("\n".join(members(value)))
    return "\n\n".join(filter(None, parts))


def topic_of(value):
    package = (value.__name__ if inspect.ismodule(value) else value.__module__).split(".")[1]
    return next(topic for topic, packages in TOPICS.items() if package in packages)


def page():
    values = {name: getattr(al, name) for name in sorted(al.__all__, key=str.swapcase)}
    names = sorted(values, key=lambda name: list(TOPICS).index(topic_of(values[name])))
    parts = ["# API reference", "Made from the docstrings by `scripts/reference`."]
    for topic, group in groupby(names, lambda name: topic_of(values[name])):
        parts += [f"## {topic}", *(entry(name, values[name]) for name in group)]
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    print(page(), end="")
