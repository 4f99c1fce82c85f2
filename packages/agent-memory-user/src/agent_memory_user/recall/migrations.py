"""What recall adds to the tables."""

from agent_memory import Migration, Text, Transaction, clock
from agent_memory.sql import chunks, marks

from ..language import Languages
from ..results import Turn
from ..tables import documents
from ..tables.documents import Passage

_INDEX = "user_turns"


def _index_passages(tx: Transaction) -> None:
    """Turns used to be indexed whole. One of several passages gets their vectors from `reindex`."""
    for (user_id,) in tx.execute("SELECT DISTINCT user_id FROM user_turns").fetchall():
        _index_passages_of(tx, user_id)


def _index_passages_of(tx: Transaction, user_id: str) -> None:
    from agent_memory.search import Documents, terms

    from ..language.built_in import BUILT_IN

    index, languages = Documents(_INDEX), Languages(BUILT_IN)
    # From the last id down, so that no new id meets an old one, which it would follow.
    ids = tx.execute("SELECT id FROM user_turns WHERE user_id = ? ORDER BY id DESC", (user_id,))
    for some in chunks([id_ for (id_,) in ids]):
        vectors, turns = index.vectors(tx, user_id, some), []
        index.delete(tx, user_id, *some)
        for id_, session_id, speaker, body, said_at, agent, ordinal in tx.execute(
            "SELECT id, session_id, speaker, body, said_at, agent, ordinal FROM user_turns"
            f" WHERE user_id = ? AND id IN ({marks(some)})",
            (user_id, *some),
        ).fetchall():
            turn = Turn(id_, session_id, speaker, body, clock.moment(said_at), agent or None)
            parts = documents.split(speaker, body, languages)
            vector = vectors[id_] if id_ in vectors and len(parts) == 1 else (None, None)
            own = [Passage(Text(text, terms(text), *vector), traits) for text, traits in parts]
            turns.append((turn, ordinal, own))
        # A pack would hold old documents, and be dropped again with the next of them.
        documents.put_turns(tx, index, user_id, turns, packing=False)
    while index.pack(tx, user_id):
        pass


MIGRATIONS = [Migration("passages", _index_passages)]
TABLES: tuple[str, ...] = ()
