"""`atlaslab warm`: pays now for the compiling that each analysis would do at its first use."""

from concurrent.futures import ProcessPoolExecutor, as_completed

import click

import atlaslab as al
from atlaslab import progress


def _run(memory: bool = False) -> "al.Run":
    return al.load(al.examples.path("edges")).run(32, memory=memory)


def _explorer() -> None:
    run = _run()
    al.explore(run).close()
    al.find_kernels(run, "affinity")
    al.find_phases(run)
    al.dataflow(al.find_kernels(_run(memory=True)))


def _mapper() -> None:
    from atlaslab.cgra.mapper.search import warm_up

    warm_up()


def _frames_and_models() -> None:
    run = _run()
    al.train_predictor(al.mine_frames(run)).evaluate(run)
    al.predict_time(run, al.Machine())


@click.command("warm")
def command() -> None:
    """Compile the analyses now, so that their first uses do not wait.

    It is needed once after installing, and `atlaslab lab` does it in the background.
    """
    parts = (_explorer, _mapper, _frames_and_models)
    with (
        ProcessPoolExecutor(min(progress.cores(), len(parts))) as pool,
        progress.step("Compiling the analyses", len(parts)) as step,
    ):
        for done in as_completed([pool.submit(part) for part in parts]):
            done.result()
            step.advance()
