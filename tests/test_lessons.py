import pytest

from atlaslab import lessons
from atlaslab.errors import AtlasError


def test_copying_keeps_the_users_edits_and_restores_what_is_missing(tmp_path):
    welcome = tmp_path / lessons.WELCOME
    welcome.write_text("mine")
    lessons.copy_to(tmp_path)
    assert welcome.read_text() == "mine"
    welcome.unlink()
    lessons.copy_to(tmp_path)
    assert welcome.read_bytes() == lessons.catalog()[0].path.read_bytes()


def test_a_folder_that_cannot_be_made_is_a_clear_error(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(AtlasError, match="--dir"):
        lessons.copy_to(tmp_path / "file" / "lessons")


def test_enough_is_taken_from_the_package_and_never_overwritten(tmp_path):
    assert lessons.fetch_enough(tmp_path)
    assert "Huffman" in (tmp_path / "enough.c").read_text()
    (tmp_path / "enough.c").write_text("mine")
    assert lessons.fetch_enough(tmp_path)
    assert (tmp_path / "enough.c").read_text() == "mine"


def test_without_the_package_or_apt_there_is_no_enough(tmp_path, monkeypatch):
    monkeypatch.setattr(lessons, "_ENOUGH", tmp_path / "absent" / "enough.c")
    monkeypatch.setenv("PATH", str(tmp_path))
    assert not lessons.fetch_enough(tmp_path)
    assert not (tmp_path / "enough.c").exists()
