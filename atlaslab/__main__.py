from atlaslab.cli import console

console()
