"""Values on their way to the browser: JSON, with numpy arrays as binary buffers beside it."""

from typing import Any

import numpy as np
import orjson


def pack(value: Any) -> tuple[str, list[bytes]]:
    """Arrays arrive flat, as typed arrays. NaN outside an array arrives as null."""
    buffers: list[bytes] = []

    def convert(item: Any) -> Any:
        if isinstance(item, np.generic):
            return item.item()
        if not isinstance(item, np.ndarray):
            raise TypeError
        if item.dtype.kind == "b":
            item = item.astype(np.uint8)
        elif item.dtype.itemsize == 8:
            # JavaScript's numbers hold counts exactly up to 2**53, and BigInt does not mix in.
            item = item.astype(np.float64)
        buffers.append(item.tobytes())
        return {"$array": item.dtype.name, "buffer": len(buffers) - 1}

    return orjson.dumps(value, convert, orjson.OPT_NON_STR_KEYS).decode(), buffers
