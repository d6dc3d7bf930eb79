import os

import pytest

from atlaslab.errors import AtlasError
from atlaslab.files import write_file, writing


def test_an_interrupted_write_leaves_the_old_file(tmp_path):
    file = write_file(tmp_path / "page.html", b"old")
    with pytest.raises(KeyboardInterrupt), writing(file) as stream:
        stream.write(b"new")
        raise KeyboardInterrupt
    assert list(tmp_path.iterdir()) == [file] and file.read_bytes() == b"old"


def test_a_link_and_permissions_are_kept(tmp_path):
    file = write_file(tmp_path / "private", b"old")
    file.chmod(0o600)
    (link := tmp_path / "link").symlink_to(file)
    write_file(link, b"new")
    assert link.is_symlink() and file.read_bytes() == b"new"
    assert file.stat().st_mode & 0o777 == 0o600


def test_a_pipe_is_written_to():
    out, into = os.pipe()
    with os.fdopen(out, "rb") as reader:
        with os.fdopen(into, "wb"):
            write_file(f"/dev/fd/{into}", b"text")
        assert reader.read() == b"text"


@pytest.mark.parametrize("name", [".", "gone/file", "x" * 300])
def test_a_place_that_cannot_be_written(tmp_path, name):
    with pytest.raises(AtlasError, match="Cannot write"):
        write_file(tmp_path / name, b"")
    assert not list(tmp_path.iterdir())
