"""Assigning the steps of a pipeline to the CPU, a GPU or a CGRA."""
