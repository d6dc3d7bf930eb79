"""Compressing a trace's chunks as fast as the program writes them."""

from zstandard import STRATEGY_GREEDY, ZstdCompressionParameters, ZstdCompressor

_CHUNKS_BETWEEN_TRIALS = 96  # at most; the first come sooner
# A chunk that shrinks more than the first was quick to compress as it is. One that shrinks more
# than the second has so few matches that the best of each is worth a search.
_WELL_COMPRESSED, _FEW_MATCHES = 50, 300


class Compressor:
    """For one thread. It changes its search for repeats where a trial shows that this pays.

    A recursion or a sort repeats whole passes, which the usual search finds only piece by piece.
    Looking far back finds them, but elsewhere costs a third more. A thorough search spends time on
    each match and hardly any on each byte, so it is the quickest where matches are very long.
    """

    def __init__(self, chunk_bytes: int) -> None:
        def made(**options: int) -> ZstdCompressor:
            # Skipping short matches makes a trace smaller, and quicker to write and to read.
            parameters = ZstdCompressionParameters.from_level(
                1, source_size=chunk_bytes, min_match=7, **options
            )
            return ZstdCompressor(compression_params=parameters)

        self._near = made()
        self._far = made(enable_ldm=1, ldm_min_match=192)
        self._thorough = made(strategy=STRATEGY_GREEDY, search_log=6, hash_log=12)
        self._chosen, self._chunks, self._next_trial = self._near, 0, 4

    def compress(self, chunk: bytes) -> bytes:
        compressed = self._chosen.compress(chunk)
        ratio = len(chunk) / len(compressed)
        self._chunks += 1
        if self._chosen is self._thorough:
            self._chosen = self._thorough if ratio > _FEW_MATCHES / 2 else self._far
        elif self._chunks >= self._next_trial:
            self._next_trial = self._chunks + min(2 * self._chunks, _CHUNKS_BETWEEN_TRIALS)
            self._chosen = self._trial(chunk, len(compressed), ratio)
        return compressed

    def _trial(self, chunk: bytes, size: int, ratio: float) -> ZstdCompressor:
        if self._chosen is self._far and ratio > _FEW_MATCHES:
            return self._thorough if len(self._thorough.compress(chunk)) < 2 * size else self._far
        if self._chosen is self._far:
            near, far = len(self._near.compress(chunk)), size
        elif ratio < _WELL_COMPRESSED:
            near, far = size, len(self._far.compress(chunk))
        else:
            return self._near
        return self._far if 3 * far < near else self._near
