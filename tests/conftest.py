"""Settings and fixtures that all tests share."""

import os
import signal
import tempfile
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

pytest_plugins = ["tests.browser.fixtures"]

# Builds are kept between test sessions, but apart from the user's own.
os.environ["ATLASLAB_CACHE"] = str(Path(__file__).parents[1] / ".build_cache")

_knowledge = tempfile.TemporaryDirectory(prefix="atlaslab-tests-")
os.environ["ATLASLAB_KNOWLEDGE"] = str(Path(_knowledge.name, "knowledge.sqlite"))

# A shell's background job ignores Ctrl-C, and so would the children that tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)

_patient = settings(deadline=None, database=None, suppress_health_check=[HealthCheck.too_slow])
settings.register_profile("quick", _patient, max_examples=50, derandomize=True)
settings.register_profile("thorough", _patient, max_examples=2000, derandomize=False)
settings.register_profile("stress", _patient, max_examples=10_000, derandomize=False)
settings.load_profile("quick")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Mark the browser tests, and keep them on one worker so that they share one browser."""
    for item in items:
        if "chromium" in getattr(item, "fixturenames", ()):
            item.add_marker(pytest.mark.browser)
            item.add_marker(pytest.mark.xdist_group("browser"))
