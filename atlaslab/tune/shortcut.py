"""Keeping the original loops in their place for the smallest calls.

A call of a few nanoseconds would take twice as long if it went through the dispatcher.
"""

import re
from dataclasses import replace

from atlaslab.outlining import Outline, Replacement
from atlaslab.tune.playoff import with_product
from atlaslab.tune.tree import ORIGINAL, Split, Tree

# With directives or jumps, the call's text is more than a call.
_AWKWARD = re.compile(rb"#|\b(?:goto|return)\b")


def with_shortcut(replacement: Replacement, outline: Outline, tree: Tree) -> Replacement:
    site, test = outline.sites[0], _test(outline, tree)
    loops = outline.project.texts[site.file][site.start : site.stop]
    call = b" ".join(site.text.split())
    is_plain = loops.startswith(b"for") and call.startswith(b"do { extern ")
    if not test or not is_plain or _AWKWARD.search(loops):
        return replacement
    # As many lines as before; and a loop, since a pragma before it may ask for one.
    text = b"do { if (%s) { %s } else %s } while (0);" % (test.encode(), loops, call)
    sites = tuple(site._replace(text=text) if each == site else each for each in replacement.sites)
    return replace(replacement, sites=sites)


def _test(outline: Outline, tree: Tree) -> str:
    """C for the way to the tree's lowest leaf, if that is the original and asks only for sizes."""
    given = {p.name: p.argument for p in outline.parameters if not p.is_pointer}
    sizes = [p.name for p in outline.parameters if p.is_size]

    def written(name: str) -> str:
        return given[name] if given[name].isidentifier() else f"({given[name]})"

    node, limits = tree.root, dict[str, float]()
    while isinstance(node, Split):
        limits[node.feature], node = node.threshold, node.below
    if node != ORIGINAL or not limits.keys() <= with_product(dict.fromkeys(sizes, 0)).keys():
        return ""
    tests = []
    for feature, limit in limits.items():
        factors = [written(name) for name in feature.split(" * ")]
        tests.append(f"{'(double) ' * (len(factors) > 1)}{' * '.join(factors)} < {limit:.15g}")
    for each in tree.exact:
        features = with_product({name: each.sizes[name] for name in sizes})
        if all(features[feature] < limit for feature, limit in limits.items()):
            tests.append(f"({' || '.join(f'{written(n)} != {v}' for n, v in each.sizes.items())})")
    return " && ".join(tests)
