"""The source line of a machine address in a traced executable."""

import os
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path

from atlaslab.trace.code import Code, Line


def crash_line(executable: Path, addresses: Sequence[int], code: Code) -> Line | None:
    """The line of the first of `addresses` that lies in the program's own sources."""
    from elftools.elf.elffile import ELFFile

    found: dict[int, Line] = {}
    with executable.open("rb") as file:
        dwarf = ELFFile(file).get_dwarf_info()
        for unit in dwarf.iter_CUs():
            attributes = unit.get_top_DIE().attributes
            producer = attributes.get("DW_AT_producer")
            table = dwarf.line_program_for_CU(unit)
            if table is None or producer is None or b"clang" not in producer.value:
                continue
            root = attributes["DW_AT_comp_dir"].value if "DW_AT_comp_dir" in attributes else b""
            # Before DWARF 5 the tables count from 1, and folder 0 is the compiler's.
            shift = int(table["version"] < 5)
            folders = [b""] * shift + list(table["include_directory"])
            paths = [b""] * shift + [
                os.path.join(root, folders[entry.dir_index], entry.name)  # noqa: PTH118
                for entry in table["file_entry"]
            ]
            files = [os.path.normpath(os.fsdecode(path)) for path in paths]
            if code.sources.keys().isdisjoint(files):
                continue
            rows = (entry.state for entry in table.get_entries() if entry.state)
            for row, following in pairwise(rows):
                if row.line and not row.end_sequence:
                    inside = (a for a in addresses if row.address <= a < following.address)
                    found.update(dict.fromkeys(inside, (files[row.file], row.line)))
    return next((found[address] for address in addresses if address in found), None)
