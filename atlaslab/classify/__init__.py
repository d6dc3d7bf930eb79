"""What a kernel or a run is: labels, phases, domain, widths and precision."""
