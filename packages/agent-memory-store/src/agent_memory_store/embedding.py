"""The store's own embedder, in the forms that `langgraph.json` adds to the core's."""

import runpy

from agent_memory import ConfigError, Database, Index

from .schema import INDEX


def open_index(db: Database, embed: object) -> Index:
    if isinstance(embed, str) and ".py:" in embed:
        return db.index(INDEX, embed=_from_file(embed))
    try:
        return db.index(INDEX, embed=embed)
    except ConfigError as error:
        if not isinstance(embed, str) or embed.partition(":")[0] == "local":
            raise
        return db.index(INDEX, embed=_from_provider(embed, error))


def _from_file(name: str) -> object:
    file, _, attribute = name.rpartition(":")
    try:
        return runpy.run_path(file, run_name="agent_memory_store_embedder")[attribute]
    except Exception as error:
        raise ConfigError(
            f"Invalid setting store.embed: cannot load {name}. {type(error).__name__}: {error}"
        ) from error


def _from_provider(name: str, as_module: ConfigError) -> object:
    from langchain.embeddings import init_embeddings

    try:
        return init_embeddings(name)
    except Exception as error:
        raise ConfigError(
            f'{as_module} Nor does it work as "provider:model": {" ".join(str(error).split())}'
        ) from error
