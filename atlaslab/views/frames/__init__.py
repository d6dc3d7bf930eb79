"""The Frames view, and how frames and their results look in a notebook."""

from atlaslab.views.frames.view import FramesView, explore_frames, tab

__all__ = ["FramesView", "explore_frames", "tab"]
