"""Real work for the installed PostgreSQL engine."""

from tests.support.notebook import NotebookPlugin


async def test_a_plugin_stores_searches_and_erases_on_a_server(open_memory, postgres_server):
    memory = open_memory(postgres_server.new_database())
    memory.plugins.register(NotebookPlugin)
    assert await memory.plugins.enable_plugin("notebook")
    memory.notebook.add("alice", "每天早上喝咖啡")
    assert await memory.acontext("alice", "咖啡") == "每天早上喝咖啡"
    async with memory.db.aconnect() as connection:
        assert [row async for row in await connection.execute("SELECT owner FROM pages")] == [
            ("alice",)
        ]
    assert memory.erase_user("alice")["notebook"] == 1
    assert {report["status"] for report in memory.health().values()} == {"healthy"}
