import json
from pathlib import Path

import click

import atlaslab as al
from atlaslab.cli.common import named_numbers, pairs


@click.command("synthesize")
@click.argument("library")
@click.argument("signature")
@click.option(
    "--size",
    "sizes",
    multiple=True,
    metavar="ARRAY=FORMULA",
    help="An array's length, such as a=m*n.",
)
@click.option(
    "--output", "outputs", multiple=True, metavar="ARRAY", help="An array that is written."
)
@click.option("--fixed", multiple=True, metavar="NAME=VALUE", help="Hold an argument at one value.")
@click.option(
    "--range",
    "ranges",
    multiple=True,
    metavar="NAME=LOW:HIGH",
    help="Keep values between two, inclusive.",
)
@click.option("--ascending", multiple=True, metavar="ARRAY", help="An array of row pointers.")
@click.option("--seconds", type=float, default=60, show_default=True, help="The time limit.")
@click.option("--seed", type=int, default=0, show_default=True, help="Of the random inputs.")
@click.option("--llvm", is_flag=True, help="Print LLVM IR in place of C.")
@click.option(
    "--json", "as_json", is_flag=True, help="Print both, with what was inferred, as JSON."
)
@click.option(
    "--save", type=Path, metavar="FILE.json", help="Also save the model, for `atlaslab match`."
)
def command(
    library: str,
    signature: str,
    sizes: tuple[str, ...],
    outputs: tuple[str, ...],
    fixed: tuple[str, ...],
    ranges: tuple[str, ...],
    ascending: tuple[str, ...],
    seconds: float,
    seed: int,
    llvm: bool,
    as_json: bool,
    save: Path | None,
) -> None:
    """Learn what a function of a shared library computes, and print it as C.

    \b
    atlaslab synthesize libblack.so "double dot(int n, double *x, double *y)"

    Sizes and outputs that are left out are found by probing.
    """
    if llvm and as_json:
        raise click.UsageError("Give --llvm or --json, not both.")
    if save and save.suffix.lower() != ".json":
        raise click.BadParameter(f"{save} must end in .json.", param_hint="--save")
    bounds = pairs("--range", ranges, "NAME=LOW:HIGH")
    model = al.synthesize(
        library,
        signature,
        pairs("--size", sizes, "ARRAY=FORMULA"),
        outputs or None,
        seconds,
        fixed=named_numbers("--fixed", fixed),
        ranges={name: [end or None for end in text.split(":")] for name, text in bounds.items()},
        ascending=ascending,
        seed=seed,
    )
    keys = ("c", "llvm", "sizes", "outputs", "requires", "ranges", "tests", "seconds")
    facts = json.dumps({key: getattr(model, key) for key in keys}, indent=2)
    click.echo(facts if as_json else (model.llvm if llvm else model.c).rstrip())
    if save:
        model.save(save)
