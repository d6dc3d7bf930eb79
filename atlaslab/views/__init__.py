"""Widgets and figures. They draw results and hold no analysis."""
