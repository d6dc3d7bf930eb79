"""Run the benchmarks that docs/performance.md names, and write their tables into it.

python -m benchmarks [NAME...] [--cgra FOLDER]

Run nothing else meanwhile. A table's command is in the comment above it.
"""

import argparse
import re
import shlex
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[1]
PAGE = ROOT / "docs" / "performance.md"
_TABLE = re.compile(r"(<!-- python -m benchmarks\.(\w+)(.*?) -->\n)(.*?)(<!-- end -->)", re.S)


def main() -> None:
    tables = _TABLE.findall(PAGE.read_text())
    parser = argparse.ArgumentParser(description=__doc__)
    known = ", ".join(dict.fromkeys(name for _, name, *_ in tables))
    parser.add_argument("names", nargs="*", help=f"by default all: {known}")
    parser.add_argument(
        "--cgra", help="the folder of reference graphs; without it they are skipped"
    )
    options = parser.parse_args()
    if unknown := set(options.names) - {name for _, name, *_ in tables}:
        parser.error(f"there is no benchmark {unknown.pop()}; choose from {known}")
    failed = []
    for opening, name, words, *_ in tables:
        if (options.names and name not in options.names) or (
            "FOLDER" in words and not options.cgra
        ):
            continue
        arguments = [options.cgra if word == "FOLDER" else word for word in shlex.split(words)]
        print(f"## {name}{words}", flush=True)
        command = [sys.executable, "-m", f"benchmarks.{name}", *arguments]
        done = subprocess.run(command, cwd=ROOT, stdout=subprocess.PIPE, text=True)
        print(done.stdout, flush=True)
        if done.returncode:
            failed.append(name)
            continue
        before, _, rest = PAGE.read_text().partition(opening)
        after = rest[rest.index("<!-- end -->") :]
        PAGE.write_text(f"{before}{opening}\n{done.stdout.strip()}\n\n{after}")
    sys.exit(f"These failed, and their tables are as they were: {failed}" if failed else 0)


if __name__ == "__main__":
    main()
