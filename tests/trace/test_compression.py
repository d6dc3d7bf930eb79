import numpy as np
import zstandard

from atlaslab.trace.compression import Compressor

CHUNK = 1 << 18


def test_chunks_survive_each_change_of_search():
    shorter, nested = b"\x08\0", b"\x02\0\x07\0"
    while len(nested) < 60 * CHUNK:  # the trace of a naive Fibonacci has this shape
        shorter, nested = nested, b"\x02\0\x07\0" + nested + b"\x03\0" + shorter
    noise = np.random.default_rng(0).integers(2, 6, 5 * CHUNK, np.uint16).tobytes()
    data = nested[: 60 * CHUNK] + noise
    compressor, sizes = Compressor(CHUNK), []
    for start in range(0, len(data), CHUNK):
        compressed = compressor.compress(chunk := data[start : start + CHUNK])
        assert zstandard.decompress(compressed) == chunk
        sizes.append(len(compressed))
    assert max(sizes[40:60]) < min(sizes[:3]) / 3
