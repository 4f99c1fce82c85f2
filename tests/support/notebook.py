"""A small plugin, written as a third party would, for testing the core on its own."""

import textwrap
import time
import uuid

from pydantic import BaseModel, Field

from agent_memory import MemoryPlugin, Migration, hookimpl


class Notebook:
    def __init__(self, db):
        self.db = db
        self.index = db.index("notebook")

    def add(self, user_id, body, expires_at=None):
        text, note_id = self.index.prepare(body), uuid.uuid4().hex
        self.db.write(
            lambda tx: self.insert(tx, user_id, note_id, text, expires_at), user_id=user_id
        )

    def insert(self, tx, user_id, note_id, text, expires_at=None):
        tx.execute(
            "INSERT INTO pages VALUES (?, ?, ?, ?)", (note_id, user_id, str(text), expires_at)
        )
        self.index.put(tx, user_id, note_id, text, user_id=user_id)

    def all(self, user_id):
        return self.db.read(lambda tx: sorted(pages(tx, user_id).values()))

    def find(self, user_id, question):
        query = self.index.prepare(question, query=True)
        return self.db.read(lambda tx: self.matching(tx, user_id, query))

    def matching(self, tx, user_id, query):
        bodies = pages(tx, user_id)
        return [bodies[note_id] for note_id, _ in self.index.search(tx, user_id, query)]


def pages(tx, user_id):
    # The column is not named user_id, so a restore must learn of the user from their writes.
    return dict(tx.execute("SELECT id, body FROM pages WHERE owner = ?", (user_id,)).fetchall())


class NotebookPlugin(MemoryPlugin):
    name, version, description = "notebook", "1.0", "Pages about each user"
    tables = ("pages",)
    sweep_batch = 3

    class Settings(BaseModel):
        sweep_interval: float = Field(3600, gt=0)
        colour: str = "blue"

    @hookimpl
    def memory_migrations(self):
        return [
            Migration("create", "CREATE TABLE pages (id TEXT, owner TEXT, body TEXT, until REAL)")
        ]

    @hookimpl
    def memory_setup(self, db):
        return Notebook(db)

    @hookimpl
    def memory_health(self, tx):
        return {"pages_count": tx.execute("SELECT COUNT(*) FROM pages").fetchone()[0]}

    @hookimpl
    def memory_context(self, tx, user_id, query):
        return "\n".join(self.service.matching(tx, user_id, query))

    @hookimpl
    def memory_export(self, tx, user_id):
        return pages(tx, user_id)

    @hookimpl
    def memory_import(self, tx, user_id, data):
        for note_id, body in data.items():
            self.service.insert(tx, user_id, note_id, self.service.index.prepare(body))

    @hookimpl
    def memory_erase(self, tx, user_id):
        return tx.execute("DELETE FROM pages WHERE owner = ?", (user_id,)).rowcount

    @hookimpl
    def memory_sweep(self, tx, now):
        due = "SELECT id FROM pages WHERE until < ? LIMIT 3"
        gone = tx.execute(
            f"DELETE FROM pages WHERE id IN ({due}) RETURNING owner, id", (now.timestamp(),)
        ).fetchall()
        for owner, note_id in gone:
            self.service.index.delete(tx, owner, note_id)
        return len(gone)


def past():
    return time.time() - 1


def install(site, name, source=None, target=None):
    """Lay a distribution in the folder `site`, as pip would."""
    module = f"plugin_{uuid.uuid4().hex}"
    (site / f"{module}.py").write_text(textwrap.dedent(source or ""), encoding="utf-8")
    info = site / f"{module}-1.0.dist-info"
    info.mkdir()
    (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {module}\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text(
        f"[agent_memory.plugins]\n{name} = {target or module + ':Plugin'}\n"
    )
    return info
