"""`tune_precision`, for either kind of subject."""

import inspect
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, overload

from atlaslab.checks import require_torch
from atlaslab.errors import AtlasError
from atlaslab.kernels.kernel import Kernel, Kernels
from atlaslab.trace.program import Program
from atlaslab.trace.run import Run

if TYPE_CHECKING:
    from atlaslab.classify.precision.history import Training
    from atlaslab.classify.precision.result import Precision


@overload
def tune_precision(subject: Kernel, error: float = ..., **options: Any) -> "Precision": ...
@overload
def tune_precision(subject: Callable[..., Any] | str, **options: Any) -> "Training": ...
def tune_precision(subject: Any, *positional: Any, **options: Any) -> "Precision | Training":
    """How little precision a kernel, or a torch model in training, can do with.

    For a kernel: which doubles can be floats, judged on calls captured by running it again.

        error=1e-6    the largest relative error allowed in its results
        inputs=None   lists of the program's arguments; by default those of the kernel's run
        calls=4       how many calls to capture from each
        arrays=True   False leaves the arrays that it is passed alone, so that `.program` works
        keep=()       names that must stay doubles
        seconds=60    after which no more choices are tried
        flags=None    for the compiler; by default the program's
        program=None  for a run that was opened from a file

    For a torch module, or "digits" for a small one: a copy is trained with narrow layers.

        data="digits"    (inputs, targets), a Dataset or a DataLoader
        validation=None  the same; by default a fifth of `data` is held out
        bits=None        by hand: a width, {layer: width}, or a function of the epoch giving either
        every=3          otherwise, how many epochs pass between choices
        agreement=0.95   the least cosine between a candidate's update and the full-width one
        tolerance=0.1    by what share its loss may exceed the full-width one
        compare=(32,)    fixed widths to train beside it
        epochs=15, batch=64, seed=0, loss=None, optimizer=None (a function of the parameters)
    """
    tune: Callable[..., Any]
    if isinstance(subject, Kernel):
        from atlaslab.classify.precision.kernel import tune_kernel as tune
    else:
        subject = _module(subject)
        from atlaslab.classify.precision.training import tune_training as tune
    try:
        inspect.signature(tune).bind(subject, *positional, **options)
    except TypeError as error:
        known = ", ".join(list(inspect.signature(tune).parameters)[1:])
        kind = "kernel" if isinstance(subject, Kernel) else "model"
        raise AtlasError(f"tune_precision: {error}. For a {kind} it takes {known}.") from None
    return tune(subject, *positional, **options)


def _module(subject: object) -> Any:
    refusal = AtlasError(
        f"This needs one kernel or a torch module, not {type(subject).__name__}. "
        'Pass `al.find_kernels(run)[0]`, a torch.nn.Module, or "digits".'
    )
    if isinstance(subject, Run | Kernels | Program):
        raise refusal
    torch = require_torch("Tuning the widths of a network")
    if isinstance(subject, torch.nn.Module):
        return subject
    if not (isinstance(subject, str) and subject == "digits"):
        raise refusal
    with torch.random.fork_rng([]):
        torch.manual_seed(0)
        hidden = torch.nn.Linear(64, 64), torch.nn.ReLU(), torch.nn.Linear(64, 32), torch.nn.ReLU()
        return torch.nn.Sequential(*hidden, torch.nn.Linear(32, 10))
