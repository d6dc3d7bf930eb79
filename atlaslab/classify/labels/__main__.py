"""Retrains the shipped model from the corpus."""

from atlaslab.classify.labels.training import retrain

print(retrain())
