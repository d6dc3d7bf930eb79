"""Dropping the parts of an answer that no evidence calls for."""

from collections.abc import Iterator

from atlaslab.synth.expressions.goal import Goal
from atlaslab.synth.journal import Journal
from atlaslab.synth.polynomials import expand, factored, tidy
from atlaslab.synth.terms import READS, ZERO, Term

_OTHER_STRICTNESS = {"lt": "le", "le": "lt"}
_PRUNED = ("select", "both", "either", "min", "max", "abs")
MOST_TRIES = 60


def shorten(term: Term, goal: Goal, journal: Journal) -> Term:
    """A patch for one counterexample often hides a simpler formula, such as <= for <."""
    if (merged := _one_sum(term)) and merged.weight <= term.weight and goal.is_met_by(merged):
        term = merged
    if (plain := tidy(term)).weight < term.weight - 2 and goal.is_met_by(plain):
        term = plain
    for _ in range(MOST_TRIES):
        journal.check()
        shorter = sorted(dict.fromkeys(_cuts(term)), key=lambda each: each.weight)[:MOST_TRIES]
        allowed = goal.excuses(term)
        found = next((t for t in shorter if goal.is_met_by(t) and goal.excuses(t) <= allowed), None)
        if found is None:
            break
        term = found
    return term


def _one_sum(term: Term) -> Term | None:
    """6 * sum(x + c) - 7 * sum(x) is sum(6 * c - x)."""
    parts = expand(term)
    sums = [
        each[0]
        for each in parts
        if len(each) == 1 and each[0].op == "sum" and each[0].args[4] == ZERO
    ]
    sums = [each for each in sums if each.args[:3] == sums[0].args[:3]]
    if len(sums) < 2:
        return None
    body = tidy(sum((each.args[3] * parts.pop((each,)) for each in sums), ZERO))
    return factored(parts) + Term("sum", (*sums[0].args[:3], body, ZERO), sums[0].name)


def _cuts(term: Term) -> Iterator[Term]:
    indexing = {part for read in term.parts() if read.op in READS for part in read.args[0].parts()}
    for part in dict.fromkeys(term.parts()):
        if part.op in _PRUNED and part not in indexing:
            for kept in part.args[part.op == "select" :]:
                yield (cut := _swapped(term, part, kept))
                if any(each.op in ("eq", "ne") for each in part.parts()):
                    for test in (each for each in cut.parts() if each.op in _OTHER_STRICTNESS):
                        yield _swapped(cut, test, Term(_OTHER_STRICTNESS[test.op], test.args))


def _swapped(term: Term, old: Term, new: Term) -> Term:
    return term.rewrite(lambda part: new if part == old else None)
