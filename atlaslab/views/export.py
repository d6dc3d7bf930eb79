"""Views as files: PNG pictures, and interactive pages that need no Python and no network."""

import base64
import gzip
import html
import tempfile
from importlib.resources import files
from pathlib import Path
from typing import Any

import orjson

from atlaslab.errors import AtlasError

# The policy holds the page to its promise: it can load nothing from anywhere.
_PAGE = """<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data: blob:; \
style-src 'unsafe-inline'; script-src 'unsafe-inline' blob:; worker-src blob:">
<title>{title}</title>
<link rel="icon" href="data:,">
<style>
html {{ color-scheme: light dark; }}
body {{ margin: 0; }}
main {{ --al-height: 100vh; }}
#picture {{ max-width: 100%; }}
</style>
</head>
<body>
<main></main>
<img id="picture" alt="{title}" src="data:image/svg+xml;base64,{picture}">
<script id="views" type="application/gzip">{views}</script>
<script type="module">{script}</script>
</body>
</html>
"""


def read_bundle(name: str) -> str:
    """A file that extension/build.mjs made."""
    try:
        return (files(__package__) / "static" / name).read_text(encoding="utf-8")
    except FileNotFoundError:
        raise AtlasError(
            f"This copy of AtlasLab lacks its built front end ({name}). "
            "Run ./scripts/setup in the checkout, or install AtlasLab again."
        ) from None


def to_base64(data: bytes) -> str:
    return base64.b64encode(data).decode()


def offline_page(title: str, picture: str, views: list[dict[str, Any]]) -> str:
    """A page that shows the first of `views`, or `picture` where scripts may not run."""
    return _PAGE.format(
        title=html.escape(title),
        picture=to_base64(picture.encode()),
        views=to_base64(gzip.compress(orjson.dumps(views), compresslevel=6, mtime=0)),
        script=read_bundle("offline.js"),
    )


def svg_to_png(picture: str, scale: float = 2) -> bytes:
    import resvg_py
    from PIL import ImageFont

    # resvg sets text whose font is missing in its serif family, and drops it if that is missing
    # too. Pillow's own font takes that place, so that a machine with no fonts still shows text.
    spare: Any = ImageFont.load_default()
    with tempfile.NamedTemporaryFile() as font:
        Path(font.name).write_bytes(spare.font_bytes)
        return resvg_py.svg_to_bytes(
            picture,
            zoom=scale,
            background="white",
            font_files=[font.name],
            serif_family=spare.getname()[0],
        )
