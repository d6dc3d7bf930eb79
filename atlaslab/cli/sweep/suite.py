"""A list of programs in a text file. Each line is a name, a colon, and a command line's words."""

import dataclasses
import glob
from pathlib import Path

import click

from atlaslab.cli.options import ProgramCommand, Source, run_options
from atlaslab.errors import AtlasError
from atlaslab.toolchain.flags import split_words


def is_suite(source: Source) -> bool:
    return [file.suffix.lower() for file in source.files] == [".txt"]


def read_suite(shared: Source) -> dict[str, Source]:
    """Each program of the file that `shared` names, with its options as their defaults."""
    path, sources = shared.files[0], {}
    try:
        text = path.read_text("utf-8-sig", errors="surrogateescape")
    except OSError as error:
        raise AtlasError(f"Cannot read {path}: {error.strerror}. Check its name.") from None
    for number, line in enumerate(text.splitlines(), 1):
        if not line.strip() or line.lstrip().startswith("#"):
            continue
        name, colon, words = (part.strip() for part in line.partition(":"))
        try:
            if not (name and colon) or name in sources:
                raise AtlasError("Start it with a name of its own, as in `blur: blur.c -- 512`.")
            sources[name] = _source(split_words(words), shared)
        except (AtlasError, click.UsageError) as error:
            said = error.format_message() if isinstance(error, click.UsageError) else error
            raise AtlasError(f"{path}, line {number}: {said}") from None
    if not sources:
        raise AtlasError(f"{path} lists no program. Give it lines such as `blur: blur.c -- 512`.")
    return sources


def _source(words: list[str], shared: Source) -> Source:
    found: list[Source] = []
    parser = click.command(cls=ProgramCommand, add_help_option=False)(
        run_options(lambda source: found.append(source))
    )
    defaults = {k: v for k, v in vars(shared).items() if v is not None and not isinstance(v, tuple)}
    with parser.make_context("line", words, default_map=defaults) as context:
        parser.invoke(context)
    own = found[0]
    # The shell would have expanded these.
    patterns = [str(file.expanduser()) for file in own.files]
    files = (sorted(glob.glob(each)) or [each] for each in patterns)  # noqa: PTH207
    return dataclasses.replace(
        own,
        files=tuple(Path(file) for matches in files for file in matches),
        flags=shared.flags + own.flags,
        env=shared.env + own.env,
        args=own.args or shared.args,
    )
