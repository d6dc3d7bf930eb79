from .result import Tuning as Tuning
from .session import autotune as autotune
