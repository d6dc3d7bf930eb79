"""Programs that others wrote, from Debian's packages, with small drivers of ours."""

import io
from pathlib import Path
from typing import NamedTuple

from PIL import Image

HERE = Path(__file__).parent


class Real(NamedTuple):
    sources: list[Path]
    flags: list[str]
    stdin: bytes


def _jpeg():
    red = Image.effect_mandelbrot((640, 480), (-2, -1, 1, 1), 60)
    others = (each("L").resize(red.size) for each in (Image.linear_gradient, Image.radial_gradient))
    Image.merge("RGB", (red, *others)).save(file := io.BytesIO(), "JPEG", quality=90)
    return file.getvalue()


PROGRAMS = {
    "duktape": Real(
        [HERE / "duktape_main.c", Path("/usr/share/duktape/duktape.c")],
        ["-I/usr/share/duktape"],
        (HERE / "workload.js").read_bytes(),
    ),
    "stb_image": Real([HERE / "decode_jpeg.c"], [], _jpeg()),
    "eigen": Real([HERE / "solve.cpp"], ["-I/usr/include/eigen3"], b""),
}
