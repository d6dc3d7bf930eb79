import pytest


@pytest.fixture
def write(tmp_path, monkeypatch):
    """Writes a file below the current folder, which is empty at first, and gives its path."""
    monkeypatch.chdir(tmp_path)

    def write(name, text):
        file = tmp_path / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(text if isinstance(text, bytes) else text.encode())
        return file

    return write
