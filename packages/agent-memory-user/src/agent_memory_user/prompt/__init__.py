"""What is known of a user, as text for a model or for people."""

from .changes import still_true
from .compose import compose, preview, whole
from .occasion import Occasion, Reader
from .plugins import PLUGIN

__all__ = ["PLUGIN", "Occasion", "Reader", "compose", "preview", "still_true", "whole"]
