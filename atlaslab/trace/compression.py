"""Compressing a trace's chunks as fast as the program writes them."""

from zstandard import ZstdCompressionParameters, ZstdCompressor

_CHUNKS_BETWEEN_TRIALS = 48
# A chunk that shrinks more than this was quick to compress as it is.
_WELL_COMPRESSED = 50


class Compressor:
    """For one thread. It looks far back for long repeats, where a trial shows that this pays.

    A recursion or a sort repeats whole passes, which the usual search finds only piece by piece.
    Elsewhere looking far costs a third more.
    """

    def __init__(self, chunk_bytes: int) -> None:
        def made(**options: int) -> ZstdCompressor:
            # Skipping short matches makes a trace smaller, and quicker to write and to read.
            parameters = ZstdCompressionParameters.from_level(
                1, source_size=chunk_bytes, min_match=7, **options
            )
            return ZstdCompressor(compression_params=parameters)

        self._near, self._far = made(), made(enable_ldm=1, ldm_min_match=192)
        self._chosen, self._chunks = self._near, 0

    def compress(self, chunk: memoryview) -> bytes:
        self._chunks += 1
        if self._chunks % _CHUNKS_BETWEEN_TRIALS != 4:
            return self._chosen.compress(chunk)
        near, self._chosen = self._near.compress(chunk), self._near
        if len(near) * _WELL_COMPRESSED > len(chunk):
            far = self._far.compress(chunk)
            if 3 * len(far) < len(near):
                self._chosen = self._far
        return near
