"""The filter language of the store and of user memory, compiled to predicates over JSON."""

import math
import operator
from collections.abc import Callable, Mapping
from typing import Any

from ._errors import InvalidInput

__all__ = ["Predicate", "as_number", "compile_filter"]

Predicate = Callable[[Any], bool]

_ORDERINGS = {"$gt": operator.gt, "$gte": operator.ge, "$lt": operator.lt, "$lte": operator.le}
_GROUPS = {"$and": all, "$or": any}


def compile_filter(fields: Mapping[str, Any]) -> Predicate:
    """Return the test that a filter of plain JSON describes, refusing a malformed one."""
    tests = [
        _group(name, wanted) if name in _GROUPS else _field(name, wanted)
        for name, wanted in fields.items()
    ]
    return lambda value: isinstance(value, dict) and all(test(value) for test in tests)


def _group(name: str, filters: Any) -> Predicate:
    if not isinstance(filters, list) or not all(isinstance(each, dict) for each in filters):
        raise InvalidInput(f"The filter operator {name} takes a list of filters.")
    tests = [compile_filter(each) for each in filters]
    return lambda value: _GROUPS[name](test(value) for test in tests)


def _field(name: str, wanted: Any) -> Predicate:
    test = _condition(wanted)
    return lambda value: test(value[name] if name in value else _at(value, name.split(".")))


def _at(value: Any, path: list[str]) -> Any:
    for name in path:
        value = value.get(name) if isinstance(value, dict) else None
    return value


def _condition(wanted: Any) -> Predicate:
    if isinstance(wanted, list):
        each = [_condition(element) for element in wanted]
        return lambda found: (
            isinstance(found, list)
            and len(found) == len(each)
            and all(test(element) for test, element in zip(each, found, strict=True))
        )
    if not isinstance(wanted, dict):
        return lambda found: _equal(found, wanted)
    if not any(name.startswith("$") for name in wanted):
        return compile_filter(wanted)
    tests = [_operator(name, operand) for name, operand in wanted.items()]
    return lambda found: all(test(found) for test in tests)


def _operator(name: str, operand: Any) -> Predicate:
    if name == "$eq":
        return lambda found: _equal(found, operand)
    if name == "$ne":
        return lambda found: not _equal(found, operand)
    if name == "$contains":
        needed = operand if isinstance(operand, list) else [operand]
        return lambda found: (
            isinstance(found, list) and all(any(_equal(a, b) for a in found) for b in needed)
        )
    if name in _ORDERINGS:
        return _ordering(name, operand)
    raise InvalidInput(
        f"Unsupported operator: {name!r}. Use $eq, $ne, $gt, $gte, $lt, $lte or $contains."
    )


def _ordering(name: str, operand: Any) -> Predicate:
    compare, bound = _ORDERINGS[name], as_number(operand)
    if bound is None and not isinstance(operand, str):
        raise InvalidInput(f"The filter operator {name} takes a number or a string.")

    def test(found: Any) -> bool:
        if bound is not None and (number := as_number(found)) is not None:
            return bool(compare(number, bound))
        return isinstance(found, str) and isinstance(operand, str) and compare(found, operand)

    return test


def as_number(value: Any) -> float | None:
    """Read a number as `InMemoryStore` does, which takes "10" for one."""
    if isinstance(value, str):
        try:
            number = float(value)
        except ValueError:
            return None
        return number if math.isfinite(number) else None
    return value if type(value) in (int, float) else None


def _equal(a: Any, b: Any) -> bool:
    """Compare as JSON does: unlike in Python, `true` is not `1`, at any depth."""
    if isinstance(a, dict) and isinstance(b, dict):
        return a.keys() == b.keys() and all(_equal(a[name], b[name]) for name in a)
    if isinstance(a, list) and isinstance(b, list):
        return len(a) == len(b) and all(map(_equal, a, b))
    return a == b and isinstance(a, bool) == isinstance(b, bool)
