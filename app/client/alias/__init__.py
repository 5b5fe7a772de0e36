"""The Python client of fitwire. The build installs this folder as the package `fitwire`."""

from app.client import *  # noqa: F403
