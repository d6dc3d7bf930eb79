"""The surrogate: from what a run counted to time and energy on a described machine."""
