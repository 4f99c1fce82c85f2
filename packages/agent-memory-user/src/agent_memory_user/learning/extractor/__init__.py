"""Learning with a chat model: the question, the call, its failures and the answer."""

from .model import Extractor, extractor_of

__all__ = ["Extractor", "extractor_of"]
