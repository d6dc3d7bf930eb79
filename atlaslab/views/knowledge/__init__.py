"""The knowledge base, its models and its plans, with what is modelled marked as such."""

from atlaslab.views.knowledge.cards import show_base, show_machine, show_plan, show_prediction
from atlaslab.views.knowledge.figures import show_layers, show_size_model

__all__ = [
    "show_base",
    "show_layers",
    "show_machine",
    "show_plan",
    "show_prediction",
    "show_size_model",
]
