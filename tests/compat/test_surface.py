"""Programs and plugins that were written by the last release's manual keep working."""

import os
import subprocess
import sys
import tomllib
from importlib.metadata import version

import pytest

from tests.compat import surface
from tests.compat.recorded import recorded
from tests.support.notebook import install

pytestmark = pytest.mark.sqlite_only

RELEASED = recorded("surface", 2)

CHANGED_ON_PURPOSE = (
    "changed the default of budget_tokens",
    "export lost answer.left_out",
    "Engine.defer needs committed",
    # A message may now have any library's form, so the schema no longer lists its fields.
    "lost body.messages.role",
    "lost body.messages.content",
)


def breaks(then, now):
    """The ways in which a use of `then` could fail on `now`. Both are results of `shape`."""
    if then["kind"] not in ("value", now["kind"]):
        yield f"is {now['kind']}, and was {then['kind']}"
        return
    yield from (f"is no {base}" for base in then.get("bases", []) if base not in now["bases"])
    if not then.get("parameters"):
        return
    old, new = ({p[0]: (at, *p[1:]) for at, p in enumerate(s["parameters"])} for s in (then, now))
    kinds = {kind for _, kind, _ in new.values()}
    for name, (at, kind, default) in old.items():
        if kind.startswith("var_"):
            yield from [f"lost *{name}"] * (kind not in kinds)
        elif name not in new:
            yield f"lost {name}"
        elif kind != "keyword_only" and new[name][:2] not in {(at, kind), (at, _EITHER)}:
            yield f"moved {name}"
        elif default not in ("required", new[name][2]):
            yield f"changed the default of {name}"
    for name, (_, kind, default) in new.items():
        if name not in old and default == "required" and not kind.startswith("var_"):
            yield f"needs {name}"


_EITHER = "positional_or_keyword"


def test_every_name_is_there_and_takes_the_same_calls():
    broken = []
    for name, then in RELEASED["names"].items():
        try:
            broken += [
                f"{name} {how}" for how in breaks(then, surface.shape(surface.resolve(name)))
            ]
        except (AttributeError, ImportError):
            broken.append(f"{name} is gone")
    assert [each for each in broken if not each.endswith(CHANGED_ON_PURPOSE)] == []


async def _awaited(a, b=1, *, c=2): ...


@pytest.mark.parametrize(
    ("now", "expected"),
    [
        (lambda a, b=1, d=0, *, c=2, e=3: None, []),
        (lambda a=0, b=1, c=2: None, []),
        (lambda a, b=1: None, ["lost c"]),
        (lambda a, d=0, b=1, *, c=2: None, ["moved b"]),
        (lambda a, *, b=1, c=2: None, ["moved b"]),
        (lambda a, b=5, *, c=2: None, ["changed the default of b"]),
        (lambda a, b=1, *, c=2, d: None, ["needs d"]),
        (_awaited, ["is async, and was sync"]),
    ],
)
def test_the_comparison_tells_a_break_from_an_addition(now, expected):
    then = surface.shape(lambda a, b=1, *, c=2: None)
    assert list(breaks(then, surface.shape(now))) == expected


def test_every_hook_setting_command_flag_and_route_is_there_and_needs_nothing_new():
    broken = []
    for part, entries in surface.outer().items():
        for name, then in RELEASED[part].items():
            now = entries.get(name)
            if now is None:
                broken.append(f"{name} is gone")
                continue
            broken += [f"{name} lost {x}" for x in then if x not in now and "needs " not in x]
            broken += [f"{name} {x}" for x in now if x not in then and "needs " in x]
    assert [each for each in broken if not each.endswith(CHANGED_ON_PURPOSE)] == []


def test_no_released_migration_is_edited_or_overtaken():
    released = recorded("migrations", 2)
    now = surface.migrations({plugin: len(then) for plugin, then in released.items()})
    for plugin, then in released.items():
        assert list(now[plugin].items()) == list(then.items())


def test_a_plugin_from_the_released_scaffold_passes_its_tests(tmp_path):
    for name, lines in recorded("scaffold", 2).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text("\n".join([*lines, ""]), encoding="utf-8")
    project = tomllib.loads((tmp_path / "pyproject.toml").read_text("utf-8"))["project"]
    assert f"agent-memory-host=={version('agent-memory-host')}" in project["dependencies"]
    ((name, target),) = project["entry-points"]["agent_memory.plugins"].items()
    install(tmp_path / "src", name, target=target)
    paths = [str(tmp_path / "src"), *filter(None, [os.environ.get("PYTHONPATH")])]
    done = subprocess.run(
        [sys.executable, "-m", "pytest", "-q", "-p", "asyncio"],
        env={
            **os.environ,
            "PYTHONPATH": os.pathsep.join(paths),
            "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
        },
        capture_output=True,
        encoding="utf-8",
    )
    assert done.returncode == 0, done.stdout + done.stderr
