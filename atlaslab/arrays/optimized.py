"""al.optimize."""

import ast
import copy
import dataclasses
import functools
import inspect
import sys
import types
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, overload

import numpy as np

from atlaslab.arrays.annotations import examples
from atlaslab.arrays.helpers import Helpers
from atlaslab.arrays.passes.pipeline import Switches
from atlaslab.arrays.plan import Plan
from atlaslab.arrays.runtime import BeyondError
from atlaslab.arrays.source import Source, inner_code
from atlaslab.errors import AtlasError

if TYPE_CHECKING:
    from atlaslab.arrays.explanation import Explanation


class Optimized:
    """A function that gives what `function` gives, sooner. It compiles for each call's types."""

    def __init__(
        self, function: Any, switches: Switches, strict: bool, source: Source, helpers: Any = None
    ) -> None:
        functools.update_wrapper(self, function, updated=())
        self.function, self.switches, self.strict, self.source = function, switches, strict, source
        self.latest: Plan | None = None
        self._plans: dict[Any, Plan] = {}
        self._helpers = helpers or Helpers(functools.partial(_optimized, switches, False))
        positional = function.__code__.co_argcount
        self._count = positional if positional == len(source.parameters) else None
        self._bind = _binder(function, source)
        self._whole: Any = None  # The version used last, if it is all of the function.

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        values = args if len(args) == self._count and not kwargs else self._bind(*args, **kwargs)
        if whole := self._whole:
            try:
                if result := whole[0](*values):
                    return result[1]
            except BeyondError as error:
                return whole[1].recover(whole[2], error, values)[1]
        plan = self.plan_for(values)
        try:
            return plan.driver(*values)
        finally:
            region = plan.whole
            version = region.versions[0] if region and region.versions else None
            self._whole = version and (version.run, region, version)

    def plan_for(self, values: Any) -> Plan:
        """What can be compiled depends on the arguments' types, so each set has its own plan."""
        key = tuple([(v.dtype, v.ndim) if type(v) is np.ndarray else type(v) for v in values])
        if (plan := self._plans.get(key)) is None:
            plan = self._plans[key] = Plan(
                self.function, self.source, self.switches, self.strict, self._helpers
            )
        self.latest = plan
        return plan

    @property
    def py_func(self) -> Any:
        """The plain function, under the name that Numba gives it."""
        return self.function

    def using(self, **switches: bool) -> "Optimized":
        """The same function with optimisations switched on or off: `fast.using(fuse=False)`."""
        return Optimized(
            self.function, _switched(self.switches, switches), self.strict, self.source
        )

    def explain(self, /, *args: Any, **kwargs: Any) -> "Explanation":
        """The source before and after each optimisation, and what each saved.

        With no arguments it is about the last call, and counts. With arguments it also times
        the function on copies of them, once more for each optimisation.
        """
        from atlaslab.arrays.explanation import explain

        return explain(self, args, kwargs)

    def __get__(self, instance: Any, owner: Any = None) -> Any:
        return self if instance is None else types.MethodType(self, instance)

    def __reduce__(self) -> Any:
        module, name = self.function.__module__, self.function.__qualname__
        if module != "__main__" and getattr(sys.modules.get(module), name, None) is self:
            return name
        return Optimized, (self.function, self.switches, self.strict, self.source)

    def __repr__(self) -> str:
        off = [name for name, is_on in vars(self.switches).items() if not is_on]
        without = f", without {', '.join(off)}" if off else ""
        return f"<optimised {self.function.__name__}({', '.join(self.source.parameters)}){without}>"


@overload
def optimize(
    function: Callable[..., Any], *, strict: bool = ..., **switches: bool
) -> Optimized: ...
@overload
def optimize(*, strict: bool = ..., **switches: bool) -> Callable[[Any], Optimized]: ...
def optimize(function: Any = None, *, strict: bool = False, **switches: bool) -> Any:
    """A faster form of a function written with NumPy and scipy.sparse. Also a decorator.

    `sparse`, `hoist`, `fuse`, `reuse` and `parallel` are on unless set to False. A statement
    that cannot be compiled is left to Python; with `strict`, it is an error at its line.
    """
    chosen = _switched(Switches(), switches)
    if function is None:
        return functools.partial(optimize, strict=strict, **switches)
    if isinstance(function, types.MethodType):
        return types.MethodType(
            optimize(function.__func__, strict=strict, **switches), function.__self__
        )
    if isinstance(function, Optimized):
        function = function.function
    if not inspect.isfunction(function):
        raise AtlasError(
            f"al.optimize takes a function written in Python, not {type(function).__name__} "
            f"{function!r:.60}. Give it one made by def or lambda."
        )
    optimized = _optimized(chosen, strict, function)
    if (values := examples(function, optimized.source.parameters)) is not None:
        optimized.plan_for(values).prepare(values)
    return optimized


def _optimized(switches: Switches, strict: bool, function: Any, helpers: Any = None) -> Optimized:
    source = Source(function.__code__, function.__globals__)
    source.check_subset()
    return Optimized(function, switches, strict, source, helpers)


def _switched(switches: Switches, changes: dict[str, Any]) -> Switches:
    for name, value in changes.items():
        if name not in vars(switches) or not isinstance(value, bool | np.bool_):
            known = ", ".join(vars(switches))
            raise AtlasError(
                f"{name}={value!r} is not a switch. Set any of {known} to True or False."
            )
    return dataclasses.replace(switches, **{name: bool(value) for name, value in changes.items()})


def _binder(function: Any, source: Source) -> Callable[..., tuple[Any, ...]]:
    """A function of the same signature that returns the values of its parameters."""
    tree: Any = ast.parse(
        f"def bind(): return ({''.join(f'{n},' for n in source.parameters)})"
    ).body[0]
    tree.args = copy.deepcopy(source.tree.args)
    tree.args.defaults, tree.args.kw_defaults = [], [None] * len(tree.args.kwonlyargs)
    code = inner_code(tree, (), source.code).replace(co_qualname=function.__qualname__)
    made = types.FunctionType(code, {}, argdefs=function.__defaults__)
    made.__kwdefaults__ = function.__kwdefaults__
    return made
