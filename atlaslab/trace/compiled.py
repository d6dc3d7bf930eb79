"""How the loops over traces and graphs are compiled."""

from numba import njit

# They allocate nothing, so they can do without numba's reference counts, which would otherwise
# be updated, atomically, for each array at each call and at many branches.
compiled = njit(cache=True, nogil=True, error_model="numpy", _nrt=False)
