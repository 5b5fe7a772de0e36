"""So that `from fitwire.errors import Separation` works."""

from app.client.errors import *  # noqa: F403
