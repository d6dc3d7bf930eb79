"""Reading the JSON files that describe graphs and arrays."""

import json
import os
from typing import Any

from ..errors import AtlasError, path_from


def read_json(path: str | os.PathLike[str]) -> dict[str, Any]:
    """The one JSON object in a file."""
    try:
        content = json.loads(path_from(path).read_bytes(), parse_float=_number)
    except OSError as error:
        raise AtlasError(f"Cannot read {path}: {error.strerror}. Check the path.") from None
    except (ValueError, RecursionError) as error:
        raise AtlasError(f"{path} is not JSON: {error}. Fix it and save it as UTF-8.") from None
    if not isinstance(content, dict):
        raise AtlasError(f"{path} must hold one JSON object, in braces.")
    return content


def _number(text: str) -> int | float:
    """Tables are often exported with 3.0 for 3."""
    return int(number) if (number := float(text)).is_integer() else number
