"""A turn, for every framework. Start with `life`, which each adapter calls."""

from .call import ModelCall
from .exchange import Exchange
from .life import prepare, record_reply
from .options import Options
from .replies import Reply

__all__ = ["Exchange", "ModelCall", "Options", "Reply", "prepare", "record_reply"]
