"""The manual's examples run, its links lead somewhere, and it leaves nothing out."""

import re
from pathlib import Path

import click
import pytest

import agent_memory
from agent_memory import MemoryPluginConfig, MemoryPluginManager, hookspecs
from agent_memory._commands import build
from tests.support.programs import ROOT, run

PAGES = [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/*.md"))]
PLUGIN_PAGES = {"checkpointer": "checkpointer", "store": "store", "user_memory": "user-memory"}

PRELUDE = """
import sys
from agent_memory_user.demo.scripted import ScriptedModel
names = {"__name__": "__main__", "model": ScriptedModel()}
exec(compile(open("page.txt", encoding="utf-8").read(), sys.argv[1], "exec"), names)
"""


def text(page):
    return page.read_text(encoding="utf-8")


def docs(name):
    return text(ROOT / "docs" / f"{name}.md")


@pytest.mark.clear_only
@pytest.mark.parametrize("page", [p for p in PAGES if "```python" in text(p)], ids=lambda p: p.name)
def test_the_examples_of_a_page_run_in_order(page):
    """A block that begins with `# file: NAME` is written to that file, and only compiled."""
    program = ""
    for block in re.finditer(r"(?ms)^```python\n(.*?)^```", text(page)):
        if name := re.match(r"# file: (\S+)", block[1]):
            compile(block[1], name[1], "exec")
            Path(name[1]).parent.mkdir(parents=True, exist_ok=True)
            Path(name[1]).write_text(block[1], encoding="utf-8")
        else:
            # Padded, so that a traceback gives the line of the page.
            line = text(page).count("\n", 0, block.start(1))
            program += "\n" * (line - program.count("\n")) + block[1]
    Path("page.txt").write_text(program, encoding="utf-8")
    run(PRELUDE, page)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_a_file_and_a_heading(page):
    prose = re.sub(r"(?ms)^```.*?^```|`[^`\n]*`", "", text(page))
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", text(target))
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


def test_the_readme_lists_every_page():
    listed = re.findall(r"\(docs/([\w-]+\.md)", text(ROOT / "README.md"))
    assert {page.name for page in ROOT.glob("docs/*.md")} == set(listed)


def test_every_hook_has_an_entry():
    hooks = [name for name in vars(hookspecs) if name.startswith("memory_")]
    assert len(hooks) >= 11
    assert [hook for hook in hooks if f"`{hook}" not in docs("hooks")] == []


def test_every_setting_has_an_entry():
    manager = MemoryPluginManager()
    manager.discover()
    models = {"settings": MemoryPluginConfig}
    models |= {page: manager.get(name).Settings for name, page in PLUGIN_PAGES.items()}
    for page, model in models.items():
        assert [name for name in model.model_fields if f"| `{name}`" not in docs(page)] == [], page


def test_every_table_has_an_entry(memory):
    assert set(re.findall(r"(?m)^\| `(\w+)`", docs("format"))) == set(
        memory.db.read(memory.db.tables)
    )


def leaves(command, path=()):
    if not isinstance(command, click.Group):
        yield " ".join(path), command
    for name, subcommand in getattr(command, "commands", {}).items():
        yield from leaves(subcommand, (*path, name))


def test_every_command_and_option_has_an_entry():
    for name, command in leaves(build()):
        pages = [
            text(page) for page in PAGES if re.search(rf"(agent-memory |`){name}\b", text(page))
        ]
        options = [max(p.opts, key=len) for p in command.params if isinstance(p, click.Option)]
        needed = {option.removeprefix("--") for option in options} - {"json", "yes"}
        assert any(all(f"-{option}" in page for option in needed) for page in pages), (name, needed)


def test_every_public_name_of_the_core_has_an_entry():
    manual = "\n".join(map(text, PAGES))
    assert [name for name in agent_memory.__all__ if not re.search(rf"\b{name}\b", manual)] == []
