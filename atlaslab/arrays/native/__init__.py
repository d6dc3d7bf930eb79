"""From typed nodes to machine code, through Numba's code generator and runtime."""
