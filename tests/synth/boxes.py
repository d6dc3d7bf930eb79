"""Black boxes for the tests, built from C."""

import atlaslab as al
from atlaslab.synth.native import compile_library
from benchmarks.synthesis.check import difference, source

# No test depends on how fast the machine is.
AMPLE_SECONDS = 120


def library(signature, body):
    headers = "".join(f"#include <{name}.h>\n" for name in ("math", "stdio", "stdlib"))
    return compile_library(f"{headers}{signature} {{ {body} }}")


def learn(problem, told=True, **options):
    """The model, once its compiled C has passed the benchmark's own check."""
    box = compile_library(source([problem])) if problem.body else "libopenblas.so.0"
    sizes = problem.sizes if told else None
    model = al.synthesize(
        box, problem.signature, sizes, None, AMPLE_SECONDS, fixed=problem.fixed, **options
    )
    assert not difference(problem, box, compile_library(model.c), trials=60), model.c
    return model
