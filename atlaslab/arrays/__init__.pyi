from .optimized import Optimized as Optimized
from .optimized import optimize as optimize
from .runtime import pfor as pfor
