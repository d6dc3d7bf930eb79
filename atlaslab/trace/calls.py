"""What each path does to the call stack, and which calling context it runs in.

A path that starts at a function's entry opens a context under the pending call. One that starts
after a call pops to that call, which is all that a return, an exception and an `exit` need. A
call of a function that is already among a context's ancestors folds onto that ancestor.
"""

from collections.abc import Hashable
from typing import Generic, NamedTuple, TypeVar

from atlaslab.trace import automaton
from atlaslab.trace.code import Code
from atlaslab.trace.flow import ENTRY, Exit
from atlaslab.trace.graph import Edge
from atlaslab.trace.numbering import FROM_CUT, JUMP_WORD, Path, in_loops, path_of

# Past this many calling contexts, all further calls of a function share one more.
MAX_CONTEXTS = 50_000
ROOT = 0  # the first site, and the first context
# A call's link is OWN, the context that it folds onto, or SHARED for a context elsewhere.
OWN, SHARED = 0, -1

Item = TypeVar("Item", bound=Hashable)


class Numbered(Generic[Item]):
    """Numbers things in the order that they first appear."""

    def __init__(self) -> None:
        self.items: list[Item] = []
        self._numbers: dict[Item, int] = {}

    def __call__(self, item: Item) -> int:
        number = self._numbers.setdefault(item, len(self.items))
        if number == len(self.items):
            self.items.append(item)
        return number


class Site(NamedTuple):
    """Where a path ended: at a call or a return, or, with FLOW, on reaching a cut."""

    context: int
    block: int
    exit: int
    link: int = OWN


class Effect(NamedTuple):
    """What a move tells the automaton."""

    site: int  # where it ends
    kind: int = automaton.PLAIN
    pops: bool = False
    pushes: tuple[int, ...] = ()


class Meaning(NamedTuple):
    """What a move adds to the graph."""

    step: int = -1
    cycle: int = -1  # the step that its trip count repeats
    source: int = ROOT  # the site that an edge comes from to the step's start, if one does
    edge: int = Edge.FLOW
    returned: int = ROOT  # the site of a return to a folded call, if there was one
    call: int = ROOT  # and that call
    script: int = -1  # in place of `step`, those of a fixed loop and of the path out of it


class Calls:
    def __init__(self, code: Code) -> None:
        self._numbering, self._function_of = code.numbering.as_lists(), code.function_of.tolist()
        self.paths: dict[int, Path] = {}  # by id
        self.steps = Numbered[tuple[int, int]]()  # a path's id and a context
        self.scripts: list[list[tuple[int, int]]] = []  # steps, and how often each repeats
        self.sites = Numbered[Site]()
        self.sites(Site(ROOT, -1, Exit.RETURN))
        self.contexts = [(-1, -1, ROOT)]  # parent, function, and the site of the call
        self._entered: dict[tuple[int, int], tuple[int, int]] = {}
        self._first_context: dict[int, int] = {}
        self._earlier = 0  # how many contexts earlier threads have made
        self._wrappers: set[int] = set()  # contexts that a later thread entered outside any loop
        self._in_loop = in_loops(code.numbering)

    def start_thread(self) -> None:
        self._earlier = len(self.contexts)

    def move(self, came: int, top: int, identity: int) -> tuple[Effect, Meaning]:
        """The move for the word `identity` after the site `came`, with `top` on the stack."""
        last, frame = self.sites.items[came], self.sites.items[top]
        if identity == JUMP_WORD:
            return self._jump(came, last)
        path = self._path(identity)
        if path.origin == FROM_CUT:
            if last.exit != Exit.FLOW:
                raise ValueError("a path starts where none has ended")
            return self._go_on(identity, last)

        meaning = Meaning()
        # A site with a link stands for a call that has come back.
        returned = last.exit == Exit.RETURN or last.link != OWN
        returned |= last.exit == Exit.TAIL and path.origin != ENTRY
        if returned and frame.link != OWN:
            # A folded call returns to its own block, which closes the recursion's cycle.
            meaning = Meaning(returned=came, call=top) if frame.link != SHARED else meaning
            came, last = top, frame
        if path.origin == ENTRY and not (returned and frame.exit == Exit.TAIL):
            return self._call(identity, came, top, last.exit == Exit.TAIL and not returned, meaning)
        if top == ROOT:  # A return to a frame that was never seen, as swapcontext makes.
            function = self._function_of[path.origin]
            return self._run(identity, self._enter(ROOT, function)[0], meaning)
        if frame.block != path.origin:
            return Effect(came, automaton.RETRY, pops=True), meaning
        edge = Edge.RETURN if returned else Edge.JUMP
        meaning = meaning._replace(source=came, edge=Edge.FLOW if last[:2] == frame[:2] else edge)
        return self._run(identity, frame.context, meaning, pops=True)

    def _go_on(self, identity: int, last: Site) -> tuple[Effect, Meaning]:
        """A path from a cut. If that was a fixed loop's header, the loop has now run to its end."""
        n, script = self._numbering, []
        for row in range(*n.script[last.block : last.block + 2]):
            self._path(n.script_id[row])
            script.append((self.steps((n.script_id[row], last.context)), n.script_times[row]))
        effect, meaning = self._run(identity, last.context, Meaning())
        if not script:
            return effect, meaning
        self.scripts.append([*script, (meaning.step, 1)])
        return effect, meaning._replace(step=-1, script=len(self.scripts) - 1)

    def _jump(self, came: int, last: Site) -> tuple[Effect, Meaning]:
        if last.exit == Exit.FLOW:
            # A signal has cut this path short, and only its first block is known.
            stub = self._numbering.base[-1] + last.block
            self.paths[stub] = Path(FROM_CUT, (last.block,), last.block, Exit.UNWIND)
            effect, meaning = self._run(stub, last.context, Meaning())
            return effect._replace(kind=automaton.RETRY), meaning
        kind = automaton.SET_JUMP if last.exit == Exit.SETJMP else automaton.LONG_JUMP
        return Effect(came, kind), Meaning()

    def _call(
        self, identity: int, came: int, top: int, tail: bool, meaning: Meaning
    ) -> tuple[Effect, Meaning]:
        caller = self.sites.items[came if tail else top]._replace(link=OWN)
        site = self.sites(caller)
        context, link = self._enter(site, self._function_of[self.paths[identity].end])
        if site == ROOT:
            return self._run(identity, context, meaning)
        if link != SHARED:
            meaning = meaning._replace(source=came, edge=Edge.RECURSE if link else Edge.CALL)
        # A tail call needs a frame only if it has a link, and a chain of them needs only one.
        framed = not tail or (link != OWN and self.sites.items[top].exit != Exit.TAIL)
        pushes = (self.sites(caller._replace(link=link)),) if framed else ()
        return self._run(identity, context, meaning, pops=not tail, pushes=pushes)

    def _run(
        self,
        identity: int,
        context: int,
        meaning: Meaning,
        pops: bool = False,
        pushes: tuple[int, ...] = (),
    ) -> tuple[Effect, Meaning]:
        path = self.paths[identity]
        end = self.sites(Site(context, path.end, path.exit))
        step, cycle, kind = self.steps((identity, context)), -1, automaton.PLAIN
        if path.exit in (Exit.CALL, Exit.SETJMP):
            pushes += (end,)
        elif path.exit == Exit.FLOW and (around := self._numbering.cycle[path.end]):
            self._path(around)
            cycle, kind = self.steps((around, context)), automaton.COUNTED
        return Effect(end, kind, pops, pushes), Meaning(step, cycle, *meaning[2:])

    def _path(self, identity: int) -> Path:
        if identity not in self.paths:
            self.paths[identity] = path_of(self._numbering, identity)
        return self.paths[identity]

    def _enter(self, site: int, function: int) -> tuple[int, int]:
        """The context and the link of a call."""
        if entered := self._entered.get((site, function)):
            return entered
        parent, block, *_ = self.sites.items[site]
        ancestor = parent
        while ancestor != ROOT and self.contexts[ancestor][1] != function:
            ancestor = self.contexts[ancestor][0]
        new = len(self.contexts)
        first = self._first_context.setdefault(function, new)
        # A thread joins the contexts of earlier threads, except from inside a loop of its own.
        starting = site == ROOT or (parent in self._wrappers and not self._in_loop[block])
        if ancestor != ROOT:
            entered = ancestor, ancestor
        elif starting and first < self._earlier:
            entered = first, SHARED
        elif new > MAX_CONTEXTS and site != ROOT:
            entered = self._enter(ROOT, function)[0], SHARED
        else:
            self.contexts.append((parent, function, site))
            entered = new, OWN
            if starting and self._earlier:
                self._wrappers.add(new)
        self._entered[site, function] = entered
        return entered
