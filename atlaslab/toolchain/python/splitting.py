"""Numba's module as two: the user's code, to be traced, and the plumbing round it."""

import ctypes
import re
from collections.abc import Callable, Mapping

from llvmlite import binding as llvm

from atlaslab.toolchain.python.linkage import ENTRY, slot
from atlaslab.toolchain.unit import KEEP_LOOPS

# Reference counting, with the destructors that it calls. A probe in one would cut a path in two.
_COUNTING = re.compile(r"NRT_(in|de)cref|\.dtor\..*|_Dtor\..*|_numba_\w+_dtor|\.numba_.*_decref")
POINTER_PREFIX, ENVIRONMENT_PREFIX = "numba.dynamic.globals.", "_ZN08NumbaEnv"
_LATE = re.compile(r'(@"\.numba\.unresolved\$([^"]+)") = external global ptr')
_UNROLL_ONLY_SHORT_LOOPS = (
    *("-unroll-full-max-count=8", "-unroll-max-upperbound=0", "-unroll-runtime=false"),
    *("-unroll-allow-partial=false", "-unroll-allow-peeling=false"),
)
_FORWARDER = """
@"{slot}" = global ptr null
define hidden void @"{name}"(...) "thunk" {{
  %target = load ptr, ptr @"{slot}"
  musttail call void (...) %target(...)
  ret void
}}
"""


def whole(root: str, module_of: Callable[[str], str]) -> str:
    """The module of `root`, with the recursive calls that Numba leaves to its own linker."""
    module = llvm.parse_assembly(module_of(root))
    while True:
        ir, defined = str(module), {function.name for function in module.functions}
        missing = [symbol for _, symbol in _LATE.findall(ir) if symbol not in defined]
        if not missing:
            return _LATE.sub(r'\1 = internal constant ptr @"\2"', ir)
        other = llvm.parse_assembly(module_of(missing[0]))
        for function in other.functions:
            if not function.is_declaration and function.linkage == llvm.Linkage.external:
                function.linkage = "weak_odr"
        module.link_in(other)


def traced_part(ir: str, root: str, names: Mapping[str, str], opt: int) -> str:
    """`root` and the user's functions in `names`, with Numba's inlined and its loops kept."""
    ir = re.sub(rf"(@{POINTER_PREFIX}\w+) = .*", r"\1 = external constant ptr", ir)
    ir = re.sub(r"(\nattributes #.*) noinline", r"\1 nounwind", ir)  # No group may be empty.
    module = llvm.parse_assembly(ir)
    for function in module.functions:
        if _COUNTING.fullmatch(function.name):
            # A trace is not cut at a call that is known to come straight back.
            for attribute in ("noinline", "nounwind", "nocallback", "willreturn"):
                function.add_function_attribute(attribute)
            function.linkage = "available_externally"
        elif not function.is_declaration:
            function.linkage = "external" if function.name == root else "internal"
            if function.name not in names:
                function.add_function_attribute("alwaysinline")
        if function.name in names:
            function.name = symbol_of(function.name, root, names)
    _optimise(module, opt)
    return _for_this_processor(str(module))


def symbol_of(mangled: str, root: str, names: Mapping[str, str]) -> str:
    """The suffix keeps a function that is called `exp` from being taken for the C library's."""
    return f"{names[mangled]}.{'py' if mangled == root else list(names).index(mangled)}"


def plumbing(ir: str, wrapper: str, root: str, symbol: str) -> str:
    """The wrapper, which calls `symbol`, and reference counting."""
    module = llvm.parse_assembly(ir)
    for function in module.functions:
        if function.name == root:
            function.name, function.linkage = symbol, "available_externally"
        elif function.name == wrapper:
            function.name = ENTRY
        elif not function.is_declaration:
            function.linkage = "external" if _COUNTING.fullmatch(function.name) else "internal"
    for variable in module.global_variables:
        if variable.name.startswith((POINTER_PREFIX, ENVIRONMENT_PREFIX)):
            variable.linkage = "weak_any"
    _run(module, 0, "always_inliner", "global_dead_code_eliminate")
    return str(module)


def unresolved(*modules: str) -> tuple[list[str], list[str]]:
    """The functions and the variables that only Numba can find."""
    process, parsed = ctypes.CDLL(None), [llvm.parse_assembly(ir) for ir in modules]
    defined = {f.name for each in parsed for f in each.functions if not f.is_declaration}

    def among(values: list[llvm.ValueRef]) -> list[str]:
        needed = {value.name for value in values if value.is_declaration} - defined
        return sorted(n for n in needed if llvm.address_of_symbol(n) and not hasattr(process, n))

    functions = among([f for each in parsed for f in each.functions])
    return functions, among([v for each in parsed for v in each.global_variables])


def with_forwarders(ir: str, helpers: list[str], words: list[str]) -> str:
    """Define each of `helpers` as a jump to an address that is filled in after loading."""
    module = llvm.parse_assembly(ir)
    text = [_FORWARDER.format(name=name, slot=slot(name)) for name in helpers]
    text += [f'@"{name}" = global i64 0' for name in words]
    added = llvm.parse_assembly("\n".join(text))
    added.triple, added.data_layout = module.triple, module.data_layout
    module.link_in(added)
    return str(module)


def _optimise(module: llvm.ModuleRef, opt: int) -> None:
    for option in (*KEEP_LOOPS, *_UNROLL_ONLY_SHORT_LOOPS):
        llvm.set_option("", option)
    tidy = ("sroa", "instruction_combine", "simplify_cfg", "refprune")
    # Numba keeps every value in memory. That is far quicker to undo before inlining than after.
    _run(module, 0, "global_dead_code_eliminate", "sroa", "simplify_cfg")
    _run(module, 0, "always_inliner", "global_dead_code_eliminate", *tidy)
    # Counts that cancel are seen only in optimised code, and until they go, they hold loads back.
    # Only level 3 takes the tests for broadcasting out of an array expression's loop.
    for level in [[], [1, 1], [2, 3], [3, 3]][opt]:
        _run(module, level, "refprune", "simplify_cfg")


def _run(module: llvm.ModuleRef, opt: int, *passes: str) -> None:
    """LLVM's pipeline for `opt`, if that is above 0, and then these passes."""
    tuning = llvm.create_pipeline_tuning_options(opt)
    tuning.loop_unrolling, tuning.loop_interleaving = True, False
    tuning.loop_vectorization = tuning.slp_vectorization = False
    machine = llvm.Target.from_triple(module.triple).create_target_machine()
    builder = llvm.create_pass_builder(machine, tuning)
    manager = builder.getModulePassManager() if opt else llvm.create_new_module_pass_manager()
    for name in passes:
        getattr(manager, f"add_{name}_pass")()
    manager.run(module, builder)


def processor() -> str:
    cpu, features = llvm.get_host_cpu_name(), llvm.get_host_cpu_features().flatten()
    return f'"target-cpu"="{cpu}" "target-features"="{features}"'


def _for_this_processor(ir: str) -> str:
    """As @njit compiles. Printing it again gathers the attributes in groups."""
    header = r"(?m)^(define .*?)((?: !dbg !\d+)? \{)$"
    return str(llvm.parse_assembly(re.sub(header, rf"\1 {processor()}\2", ir)))
