"""Each package says what it is and what it needs, and the checks leave none out."""

import ast
import re
import sys
import tomllib
from importlib.metadata import packages_distributions

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from agent_memory._extras import BUNDLED
from agent_memory._version import VERSION
from tests import selections
from tests.support.programs import ROOT

FOLDERS = sorted(path.parent for path in ROOT.glob("packages/*/pyproject.toml"))
IF_INSTALLED = {"sentence_transformers"}
"""Used only where the application has installed it for itself."""

each_package = pytest.mark.parametrize("folder", FOLDERS, ids=lambda folder: folder.name)


def pyproject(folder):
    return tomllib.loads((folder / "pyproject.toml").read_text(encoding="utf-8"))


def requirements(folder):
    project = pyproject(folder)["project"]
    groups = project["dependencies"], *project.get("optional-dependencies", {}).values()
    return [Requirement(line) for group in groups for line in group]


def module(folder):
    return next(folder.glob("src/*/py.typed")).parent.name


def imported(folder):
    for file in folder.glob("src/**/*.py"):
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.Import):
                yield from (alias.name.partition(".")[0] for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and not node.level:
                yield node.module.partition(".")[0]


@pytest.fixture(scope="module")
def providers():
    return packages_distributions() | {
        module(f): [pyproject(f)["project"]["name"]] for f in FOLDERS
    }


@each_package
def test_it_has_a_readme_and_classifiers(folder):
    project = pyproject(folder)["project"]
    assert (folder / project["readme"]).read_text(encoding="utf-8").startswith("# ")
    assert "Typing :: Typed" in project["classifiers"]


@each_package
def test_it_declares_all_that_it_imports(folder, providers):
    declared = {canonicalize_name(need.name) for need in requirements(folder)}
    outside = set(imported(folder)) - sys.stdlib_module_names - {module(folder)} - IF_INSTALLED
    assert "agent_memory" in outside | {module(folder)}
    assert {
        name
        for name in outside
        if declared.isdisjoint(map(canonicalize_name, providers.get(name, [name])))
    } == set()


@each_package
def test_its_version_is_the_cores_and_so_are_its_pins(folder):
    source = folder / pyproject(folder)["tool"]["hatch"]["version"]["path"]
    assert source.samefile(sys.modules["agent_memory._version"].__file__)
    ours = [need for need in requirements(folder) if need.name.startswith("agent-memory-")]
    assert {str(need.specifier) for need in ours} <= {f"=={VERSION}"}


def test_the_root_offers_and_checks_every_package():
    root = pyproject(ROOT)
    extras = root["project"]["optional-dependencies"]
    plugins = [folder for folder in FOLDERS if "entry-points" in pyproject(folder)["project"]]
    assert {f"agent-memory-{extra}" for extra in BUNDLED.values() if extra in extras} == {
        folder.name for folder in plugins
    }
    adapters = pyproject(ROOT / "packages" / "agent-memory-adapters")["project"]
    assert set(adapters["optional-dependencies"]) < set(extras)
    in_all = {re.match(r"[\w-]+", line)[0] for line in extras["all"]}
    assert {folder.name for folder in plugins} - in_all == {"agent-memory-postgres"}
    assert set(root["tool"]["importlinter"]["root_packages"]) == set(map(module, FOLDERS))
    assert set(root["tool"]["uv"]["sources"]) == {pyproject(f)["project"]["name"] for f in FOLDERS}


def test_the_selections_name_files_that_exist():
    paths = selections.SMOKE + selections.POSTGRES + selections.ENCRYPTED
    assert [path for path in paths if not (ROOT / path).exists()] == []
