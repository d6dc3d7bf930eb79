import json

import click

from atlaslab.cli.common import json_option
from atlaslab.toolchain import cache
from atlaslab.units import format_bytes


@click.command("cache")
@click.option("--clear", is_flag=True, help="Empty it. What is needed again is built again.")
@json_option
def command(clear: bool, as_json: bool) -> None:
    """Show where the build cache is and how full, or empty it."""
    limit = cache.limit()
    freed = cache.clear() if clear else 0
    size = cache.size()
    if as_json:
        facts = {"folder": str(cache.root()), "bytes": size, "limit": limit, "freed": freed}
        click.echo(json.dumps(facts, indent=2))
    elif clear:
        kept = f" Kept {format_bytes(size)} that a running notebook or command may be using."
        click.echo(f"Freed {format_bytes(freed)} in {cache.root()}." + kept * bool(size))
    else:
        click.echo(f"{cache.root()}: {format_bytes(size)} of {format_bytes(limit)}")
