import click
import pytest
from click.testing import CliRunner

import atlaslab as al
from atlaslab.cli import main
from atlaslab.cli.options import ProgramCommand
from atlaslab.errors import worded
from tests.synth.boxes import library


def advice():
    return worded("memory=True", shell="--memory")


def test_advice_is_in_flags_only_while_a_verb_runs():
    verb = click.command(cls=ProgramCommand)(lambda: click.echo(advice()))
    assert CliRunner().invoke(verb).output == "--memory\n"
    assert advice() == "memory=True"


@pytest.mark.parametrize("limit", ["inf", "nan", "-1"])
def test_a_limit_that_is_no_size_is_refused_by_its_flag(limit):
    result = CliRunner().invoke(main, ["kernels", str(al.examples.path("fir")), "--limit", limit])
    assert result.exit_code == 1 and "--limit is" in result.output


def test_synthesize_advises_its_own_flags():
    signature = "double last(int n, double *x)"
    box = str(library(signature, "return x[n];"))
    result = CliRunner().invoke(main, ["synthesize", box, signature, "--size", "x=n"])
    assert "--range or --fixed" in result.output


def test_a_compilers_flag_is_pointed_to_its_option():
    result = CliRunner().invoke(main, ["kernels", "a.c", "-Iinclude"])
    assert result.exit_code == 2 and "flags with -f" in result.output
