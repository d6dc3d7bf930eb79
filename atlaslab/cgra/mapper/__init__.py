"""The search for a mapping: bounds, placement by annealing, and negotiated routing."""
