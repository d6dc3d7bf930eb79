import click

from atlaslab.toolchain import cache


@click.command("cache")
@click.option("--clear", is_flag=True, help="Empty it. What is needed again is built again.")
def command(clear: bool) -> None:
    """Show where the build cache is and how full, or empty it."""
    before = cache.size()
    if clear:
        cache.clear()
        click.echo(f"Freed {(before - cache.size()) / 2**20:,.1f} MB in {cache.root()}.")
    else:
        click.echo(f"{cache.root()}: {before / 2**20:,.1f} of {cache.limit() / 2**20:,.0f} MB")
