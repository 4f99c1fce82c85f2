"""That the resolver did take the lowest versions, without which the session would prove nothing."""

from importlib.metadata import requires, version

from packaging.requirements import Requirement
from packaging.version import Version


def test_each_dependency_of_the_core_is_at_its_lower_bound():
    needs = [need for need in map(Requirement, requires("agent-memory-host")) if not need.marker]
    bounds = {n.name: Version(s.version) for n in needs for s in n.specifier if s.operator == ">="}
    assert {need.name: Version(version(need.name)) for need in needs} == bounds
