"""Reads a loop nest of a run into one graph of scalar terms, the same however it was compiled.

Calls are inlined, vectors and structs are split, and variables that live in memory become
registers. Only what ran is read, and addresses that are spelt differently are taken to differ:
the result describes a nest, and proves nothing about it.
"""
