"""Plans in which each cell sums its inputs under a sine or a cosine, as Fourier transforms do.

Probes show such a sum as a range with holes, where the wave is zero, and no loop explains those.
"""

from collections.abc import Iterator
from dataclasses import replace
from itertools import product

import numpy as np

from atlaslab.synth.evaluation import Points, cells_of, outcome
from atlaslab.synth.loops.domains import unrolled
from atlaslab.synth.loops.observed import Observed, Piece, Plan
from atlaslab.synth.loops.reads import Reads
from atlaslab.synth.loops.spans import FIRST
from atlaslab.synth.polynomials import tidy
from atlaslab.synth.terms import ZERO, Domain, Loop, Term, apply, const, var

_WAVES = ("cos", "sin")


def transforms(seen: Observed, domain: Domain) -> Iterator[Plan]:
    parts = unrolled(domain) or [domain]
    if len(parts) > 2 or len(parts[0].loops) != 1:
        return
    for extent in seen.space.extents:
        loop = Loop(FIRST, ZERO, var(extent))
        reads = [read for read in seen.along(loop, widths=(1, 2)) if _is_dense(seen, read.name)]
        pieces = [_piece(seen, part, loop, reads) for part in parts if reads]
        if pieces and all(pieces):
            yield tuple(filter(None, pieces))


def with_windows(piece: Piece) -> Piece:
    """Sines and cosines that go round once in the piece's loop."""
    words, (name, _, stop) = piece.vocabulary, piece.domain.loops[0]
    angles = (apply("div", const(2 * np.pi) * var(name), tidy(stop - less)) for less in (0, 1))
    waves = {apply(op, angle): 1 for angle in angles for op in _WAVES}
    return replace(piece, vocabulary=replace(words, leaves={**words.leaves, **waves}))


def _is_dense(seen: Observed, array: str) -> bool:
    moves = np.concatenate([each.moves[seen.output][array].ravel() for each in seen.probes])
    return len(moves) > 0 and moves.mean() > 0.55


def _piece(seen: Observed, domain: Domain, loop: Loop, reads: list[Term]) -> Piece | None:
    cells, (turn,) = cells_of(seen.shapes, domain), domain.variables
    # The first cell is often scaled apart from the rest.
    cells = cells.take((cells.rows == np.bincount(cells.rows).argmax()) & (cells[var(turn)] > 0))
    for angle in _angles(var(turn), loop):
        products = [read * apply(op, angle) for read, op in product(reads, _WAVES)]
        if body := _signed_sum(cells, outcome(domain), loop, products):
            total = loop.reduce("sum", body, ZERO)
            scaled = (apply("div", total, by) for by in (loop.stop, apply("sqrt", loop.stop)))
            return seen.piece(domain, Reads(dict.fromkeys((total, *scaled), 1)))
    return None


def _angles(cell: Term, loop: Loop) -> Iterator[Term]:
    """Whole or half turns, with the samples or the cells on whole or half steps."""
    for turn, shift, lag in product((2 * np.pi, np.pi), (0, 0.5), (0, 0.5)):
        yield apply("div", const(turn) * (var(loop.variable) + lag) * (cell + shift), loop.stop)


def _signed_sum(cells: Points, target: Term, loop: Loop, products: list[Term]) -> Term | None:
    """Those of the products, added or subtracted, whose sum is `target` but for a factor."""
    wanted = cells[target]
    if len(cells) < len(products) + 2 or not np.isfinite(wanted).all():
        return None
    sums = cells.matrix([loop.reduce("sum", each, ZERO) for each in products]).T
    factors = np.linalg.lstsq(sums, wanted, rcond=None)[0]
    scale = np.abs(factors).max()
    signs = np.rint(factors / scale)
    if not np.abs(scale * sums @ signs - wanted).max() < 1e-3 * np.abs(wanted).max():
        return None
    body, signs = ZERO, signs if signs.max() > 0 else -signs
    for sign, each in sorted(zip(signs, products, strict=True), key=lambda pair: -pair[0]):
        body = body + each if sign > 0 else body - each if sign < 0 else body
    return body
