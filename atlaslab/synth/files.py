"""Models as JSON. Reading one runs nothing: its C is written again from its checked rules."""

import json
import os
from dataclasses import asdict
from pathlib import Path
from typing import Any

from atlaslab.errors import AtlasError, path_from, worded
from atlaslab.synth.inputs.space import Space
from atlaslab.synth.model import Model
from atlaslab.synth.operations import OPERATIONS
from atlaslab.synth.signature import Signature, parse_signature
from atlaslab.synth.terms import (
    CELL_VARIABLES,
    RANGE_VARIABLES,
    READS,
    REDUCTIONS,
    RESULT,
    RUNNING,
    Domain,
    Loop,
    Rule,
    Term,
    const,
)
from atlaslab.synth.writing.function import Style

FORMAT, VERSION = "atlaslab-model", 1
LARGEST_FILE = 1 << 20
_NAME_LISTS = ("extents", "strides", "indices", "ascending", "nonzero", "outputs")


def to_json(model: Model) -> dict[str, Any]:
    space = model.space
    return {
        "format": FORMAT,
        "version": VERSION,
        "signature": str(space.signature),
        "library": model.library and str(model.library),
        "tests": model.tests,
        "seconds": round(model.seconds, 3),
        "fixed": space.fixed,
        "sizes": {name: _written(size) for name, size in space.sizes.items()},
        "ranges": {n: [b and _written(b) for b in pair] for n, pair in space.ranges.items()},
        **{key: getattr(space, key) for key in _NAME_LISTS},
        "style": asdict(model.style),
        "rules": [
            {
                "output": rule.domain.output,
                "loops": [[v, _written(a), _written(b)] for v, a, b in rule.domain.loops],
                "index": _written(rule.domain.index),
                "value": _written(rule.value),
            }
            for rule in model.rules
        ],
    }


def _written(term: Term) -> list[Any]:
    """[operation, name, arguments...], or ["const", its digits]."""
    if term.op == "const":
        return ["const", repr(term.value)]
    return [term.op, term.name, *map(_written, term.args)]


def read(path: str | os.PathLike) -> Model:
    file = path_from(path)
    try:
        with file.open("rb") as stream:
            data = json.loads(stream.read(LARGEST_FILE))
        if data["format"] != FORMAT:
            raise ValueError
        if data["version"] > VERSION:
            raise AtlasError(f"{file} was saved by a newer AtlasLab. Upgrade to open it.")
        model = _model(data)
        _ = model.c, model.space.structure
    except OSError as error:
        raise AtlasError(f"Cannot read {file}: {error.strerror}. Check the path.") from None
    except (
        ArithmeticError,
        ValueError,
        LookupError,
        TypeError,
        AttributeError,
        RecursionError,
        StopIteration,
    ):
        saving = worded("model.save()", shell="`atlaslab synthesize --save`")
        raise AtlasError(f"{file} is not a model, or is damaged. Save one with {saving}.") from None
    return model


def _model(data: dict[str, Any]) -> Model:
    signature = parse_signature(data["signature"])

    def names(given: list[str]) -> tuple[str, ...]:
        return tuple(signature[name].name for name in given)

    def term(given: list[Any]) -> Term:
        return _term(given, signature)

    space = Space(
        signature,
        {name: term(data["sizes"][name]) for name in signature.arrays},
        {name: const(data["fixed"][name]).value for name in names(data["fixed"])},
        {
            n: (a and term(a), b and term(b))
            for n in names(data["ranges"])
            for a, b in [data["ranges"][n]]
        },
        **{key: names(data[key]) for key in _NAME_LISTS},
    )
    rules = []
    for rule in data["rules"]:
        loops = tuple(
            Loop(_one_of(v, CELL_VARIABLES), term(a), term(b)) for v, a, b in rule["loops"]
        )
        domain = Domain(
            _one_of(rule["output"], (*space.outputs, RESULT)), loops, term(rule["index"])
        )
        rules.append(Rule(domain, term(rule["value"])))
    style = Style(
        tuple(data["style"]["down"]), names(data["style"]["copies"]), bool(data["style"]["wide"])
    )
    library = data["library"] and Path(data["library"])
    return Model(space, tuple(rules), style, library, int(data["tests"]), float(data["seconds"]))


def _one_of(name: str, allowed: Any) -> str:
    if name not in allowed:
        raise ValueError(name)
    return name


def _term(given: list[Any], signature: Signature) -> Term:
    op, name, *args = given
    if op == "const":
        return const(float(name))
    variables = (*CELL_VARIABLES, *RANGE_VARIABLES, RUNNING)
    allowed = {
        "var": (*variables, *signature.names),
        **dict.fromkeys((*READS, "peak"), tuple(signature.arrays)),
        **dict.fromkeys(REDUCTIONS, variables),
        **dict.fromkeys(OPERATIONS, ("",)),
    }
    return Term(op, tuple(_term(arg, signature) for arg in args), _one_of(name, allowed[op]))
