"""Strategies that damage a file: as text, as bytes, or inside its container."""

import contextlib
import functools
import io
import re
import sqlite3
import zipfile

from hypothesis import strategies as st

ODD = [b"", b"-1", b"0", b"1e999", b"9" * 30, b"null", b"true", b"[]", b"{}", b'""', b"\xff", b"\n"]
_TOKEN = re.compile(rb'"[^"\n]*"|[-\w.%@!#]+|.', re.S)
_CELLS = st.sampled_from([None, -1, 0, 1e300, "", "{", "[]", "{}", "null", b"\xff"])


@functools.lru_cache(64)
def _tokens(content):
    tokens = _TOKEN.findall(content)
    # Values are chosen more often than the marks between them, which any parser checks.
    values = [at for at, token in enumerate(tokens) if len(token) > 1 or token.isalnum()]
    return tokens, 3 * values + [at for at, token in enumerate(tokens) if token.strip()]


@st.composite
def damaged(draw, content):
    """A few tokens replaced by others of the file or by odd ones, and sometimes the end cut."""
    tokens, places = _tokens(content)
    tokens, random = list(tokens), draw(st.randoms(use_true_random=True))
    for _ in range(random.randint(1, 3)):
        at, other = random.choices(places, k=2)
        tokens[at] = random.choice([random.choice(ODD), tokens[other]])
    return b"".join(tokens[: at if random.random() < 0.1 else None])


@st.composite
def damaged_member(draw, content):
    """A ZIP file with a damaged member and the right checksum, which alone would refuse it."""
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    names = [name for name in members if members[name].strip() and not name.startswith("std")]
    name = draw(st.sampled_from(names))
    members[name] = draw(damaged(members[name]))
    with zipfile.ZipFile(written := io.BytesIO(), "w") as archive:
        for name, member in members.items():
            archive.writestr(name, member)
    return written.getvalue()


@st.composite
def damaged_cell(draw, content):
    """An SQLite file in which one column of one row holds something else."""
    with contextlib.closing(sqlite3.connect(":memory:", isolation_level=None)) as db:
        db.deserialize(content)
        columns = db.execute(
            "SELECT t.name, c.name FROM sqlite_master t, pragma_table_info(t.name) c WHERE NOT pk"
        )
        table, column = draw(st.sampled_from(columns.fetchall()))
        change = f"UPDATE OR IGNORE {table} SET {column} = ? WHERE rowid = ?"
        db.execute(change, (draw(_CELLS), draw(st.integers(1, 3))))
        return db.serialize()
