"""Models that predict the next frame from the paths so far."""
