"""Each feature as the API and the command line ask for it, and the programs to ask about."""

from pathlib import Path
from typing import NamedTuple


class Subject(NamedTuple):
    file: Path
    size: int  # its usual argument, which the work grows in proportion to


class Feature(NamedTuple):
    name: str
    code: str  # a notebook cell, whose last value is displayed
    command: str = ""  # {program} is the file, and {size} its argument


SUBJECTS = {"small": Subject(Path("sensors.c"), 200), "large": Subject(Path("poster.c"), 1)}
DOT = "double cblas_ddot(int n, const double *x, int incx, const double *y, int incy)"
_ON = "{program} -- {size}"

FEATURES = (
    Feature("load", "program = al.load(file); program"),
    Feature("run", "run = program.run(size); run", f"run -o saved.atlas {_ON}"),
    Feature("kernels", "kernels = al.find_kernels(run); kernels", f"kernels {_ON}"),
    Feature("affinity", "al.find_kernels(run, 'affinity')", f"kernels --method affinity {_ON}"),
    Feature("save and open", "run.save('saved.atlas'); al.open('saved.atlas')"),
    Feature("compare", "al.compare(run, run)", "compare saved.atlas saved.atlas"),
    Feature("explore, or report", "al.explore(run)", f"report -o report.html {_ON}"),
    Feature("`%%atlas`", "get_ipython().run_cell_magic('atlas', f'-- {size}', file.read_text())"),
    Feature(
        "dataflow",
        "touched = al.find_kernels(program.run(size, memory=True)); al.dataflow(touched)",
        f"dataflow {_ON}",
    ),
    Feature("frames", "frames = al.mine_frames(run); frames", f"frames {_ON}"),
    Feature("predict", "al.train_predictor(frames).evaluate(run)", f"frames --model table {_ON}"),
    Feature("map", "mapping = al.map_to_cgra(hottest_loop(kernels)); mapping", f"cgra {_ON}"),
    Feature("simulate", "mapping.simulate()", f"cgra --simulate {_ON}"),
    Feature("label", "al.label(kernels)", f"label {_ON}"),
    Feature("phases", "al.find_phases(run)", f"phases {_ON}"),
    Feature("domain", "al.find_domain(run)", f"domain {_ON}"),
    Feature("widths", "al.profile_widths(run)", f"widths {_ON}"),
    Feature("precision", "al.tune_precision(outlinable_at(kernels, None))", f"precision {_ON}"),
    Feature("modelled time", "al.predict_time(run)", f"knowledge predict {_ON}"),
    Feature("plan", "al.plan(touched.run)", f"plan {_ON}"),
    Feature("overview", "al.overview(kernels)", f"overview {_ON}"),
    Feature(
        "sweep, 100 points",
        "al.sweep(partial(coverage, run), {'hot': range(100, 10_100, 100)}, plot=False)",
        f"sweep --vary hot=100:10000:100 {_ON}",
    ),
    Feature(
        "tune for 3 s",
        "al.autotune(outlinable_at(kernels, None), seconds=3, knowledge=False)",
        f"tune --seconds 3 --no-knowledge {_ON}",
    ),
    Feature(
        "synthesize",
        f"dot = al.synthesize('libopenblas.so.0', '{DOT}'); dot",
        f"synthesize libopenblas.so.0 '{DOT}' --save dot.json",
    ),
    Feature("match", "al.match(kernels, [dot])", f"match --model dot.json {_ON}"),
)
