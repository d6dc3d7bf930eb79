from atlaslab.cli import main

main(prog_name="atlaslab")
