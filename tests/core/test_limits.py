import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agent_memory import InvalidInput, LimitExceeded
from agent_memory.limits import MAX_DEPTH, json_text

scalars = st.none() | st.booleans() | st.integers() | st.floats(-1e300, 1e300) | st.text()
values = st.recursive(scalars, lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner))


def nested(depth):
    value = 0
    for _ in range(depth):
        value = [value]
    return value


@settings(derandomize=True, deadline=None, database=None)
@given(values)
def test_json_reads_back_equal_and_the_size_limit_is_exact(value):
    text = json_text(value, "The value", 2**20)
    assert json.loads(text) == value
    assert json_text(value, "The value", len(text.encode())) == text
    with pytest.raises(LimitExceeded):
        json_text(value, "The value", len(text.encode()) - 1)


@pytest.mark.parametrize(
    "bad", [{1: "a"}, {"a": {1}}, [b"x"], [float("nan")], ["\udc00"], [10**5000]]
)
def test_what_is_not_json_is_named(bad):
    with pytest.raises(InvalidInput, match="The value is not JSON"):
        json_text(bad, "The value", 2**20)


def test_nesting_has_a_limit():
    assert json_text(nested(MAX_DEPTH), "The value", 2**20)
    cycle = []
    cycle.append(cycle)
    for value in (nested(MAX_DEPTH + 1), nested(100_000), cycle):
        with pytest.raises(LimitExceeded, match="100 levels"):
            json_text(value, "The value", 2**20)


def test_a_value_that_is_huge_only_when_written_out_is_refused():
    value = ["ha"]
    for _ in range(60):
        value = [value, value]
    with pytest.raises(LimitExceeded, match="10,000 bytes"):
        json_text(value, "The value", 10_000)
