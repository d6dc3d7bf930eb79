"""PyTorch is gigabytes, so it is an extra, and only training needs it."""

from typing import Any

from atlaslab.errors import AtlasError


def require_torch(purpose: str) -> Any:
    try:
        import torch
    except ImportError:
        raise AtlasError(f"{purpose} needs PyTorch. Install it with `pip install torch`.") from None
    return torch
