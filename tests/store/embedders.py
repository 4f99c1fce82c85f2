"""Small embedders that know a few topics."""

from langchain_core.embeddings import Embeddings

TOPICS = (
    ("coffee", "espresso", "drink", "咖啡"),
    ("dog", "puppy", "pet", "狗"),
    ("train", "railway", "travel", "火车"),
)


def by_topic(texts):
    return [[float(sum(word in text for word in topic)) for topic in TOPICS] for text in texts]


def by_topic_reversed(texts):
    """Another model of the same size, whose vectors mean something else."""
    return [[-number for number in reversed(vector)] for vector in by_topic(texts)]


def broken(texts):
    raise ConnectionError(f"Cannot embed {texts}")


class Recording(Embeddings):
    def __init__(self):
        self.calls = []

    def embed_documents(self, texts):
        self.calls.append(list(texts))
        return by_topic(texts)

    def embed_query(self, text):
        return by_topic([text])[0]
