"""A tree as C: the dispatcher, and a file for each variant and feature that it uses."""

from __future__ import annotations

import re
import textwrap
from collections.abc import Mapping

from atlaslab.outlining import Built, Outline, Part
from atlaslab.outlining.building import ALIGNED
from atlaslab.tune import processor
from atlaslab.tune.own import FEATURE_FLAGS, Own, arguments, feature_signature
from atlaslab.tune.tree import ORIGINAL, Split, Tree
from atlaslab.tune.variants import Variant, renamed

# gcc's -O2 hardly vectorises, and a user may build the files without their Makefile.
_GCC_O3 = '#if defined(__GNUC__) && !defined(__clang__)\n#pragma GCC optimize("O3")\n#endif\n'


def parts(outline: Outline, tree: Tree, variants: Mapping[str, Variant], own: Own) -> list[Part]:
    """The dispatcher comes first. It holds the original, so it is built as the program is."""
    name = outline.name
    made = [_part(name, dispatcher(outline, tree, variants, own), outline.original_flags)]
    for variant in (variants[each] for each in tree.variants if each != ORIGINAL):
        made += variant_parts(outline, variant)
    return made + [
        _part(own.symbol(feature), outline.prelude + own.features[feature], FEATURE_FLAGS)
        for feature in tree.features
        if feature in own.features
    ]


def variant_parts(outline: Outline, variant: Variant) -> list[Part]:
    symbol = f"{outline.name}_{variant.name}"
    head = _comment(variant.description) + "\n" + _GCC_O3 * ("-O3" in variant.flags)
    text = head + renamed(variant.c, outline.name, symbol)
    return [_part(symbol, text, variant.flags), *filter(None, [variant.cuda])]


def build_alone(outline: Outline, variant: Variant) -> Built:
    """The very object that the dispatcher will call, standing in for the kernel."""
    alias = f"-Wl,--defsym={outline.name}={outline.name}_{variant.name}"
    return outline.build(variant_parts(outline, variant), link=[alias])


def dispatcher(outline: Outline, tree: Tree, variants: Mapping[str, Variant], own: Own) -> str:
    name, passed = outline.name, arguments(outline)
    used = [variants[each] for each in tree.variants if each != ORIGINAL]
    level = max((variant.level for variant in used), default=processor.BASELINE)
    asked = [feature for feature in tree.features if feature in own.features]
    prototypes = [
        f"{_comment(each.description)}\n{renamed(outline.signature, name, f'{name}_{each.name}')};"
        for each in used
    ]
    prototypes += [f"{feature_signature(outline, own.symbol(feature))};" for feature in asked]

    def call(variant: str) -> str:
        return f"{name}_{variant}({passed});"

    tests = [(f"{name}_processor < {level}", ORIGINAL)] if level else []
    tests += [
        (" && ".join(f"{size} == {value}" for size, value in each.sizes.items()), each.variant)
        for each in tree.exact
    ]
    body = [
        line
        for test, variant in tests
        for line in (f"if ({test}) {{", f"    {call(variant)}", "    return;", "}")
    ]
    # A feature is computed where it is first asked for, so only the calls that need it pay.
    waiting: list[tuple[int, Split | str, frozenset[str]] | str] = [(0, tree.root, frozenset())]
    while waiting:
        if isinstance(item := waiting.pop(), str):
            body.append(item)
            continue
        depth, node, known = item
        indent = "    " * depth
        if isinstance(node, str):
            body.append(indent + call(node))
            continue
        feature = node.feature
        if feature in asked and feature not in known:
            body.append(f"{indent}const double {feature} = {own.symbol(feature)}({passed});")
        value = f"(double) {feature}" if "*" in feature else feature
        body.append(f"{indent}if ({value} < {node.threshold:.15g}) {{")
        below, above = ((depth + 1, side, known | {feature}) for side in (node.below, node.above))
        waiting += [f"{indent}}}", above, f"{indent}}} else {{", below]
    # Inlined, it would make every call save its registers, where a test and a jump will do.
    original = "__attribute__((noinline))\n" + outline.renamed(f"{name}_{ORIGINAL}", static=True)
    pieces = [
        outline.prelude,
        processor.check(name) if level else "",
        original if tests or ORIGINAL in tree.variants else "",
        *prototypes,
        f"{outline.signature}\n{{\n{textwrap.indent(chr(10).join(body), '    ')}\n}}",
    ]
    return "\n\n".join(piece.strip() for piece in pieces if piece.strip()) + "\n"


def _part(symbol: str, text: str, flags: tuple[str, ...]) -> Part:
    return Part(re.sub(r"\W", "_", symbol, flags=re.ASCII) + ".c", text, (*flags, ALIGNED))


def _comment(text: str) -> str:
    return "/* " + "\n   ".join(textwrap.wrap(text.replace("*/", "* /"), 92)) + " */"
