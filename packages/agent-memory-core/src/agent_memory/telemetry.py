"""OpenTelemetry spans. They hold counts and times, never text or a user's id."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

__all__ = ["span"]


@contextmanager
def span(operation: str, step: str) -> Iterator[dict[str, int]]:
    """A span for one of the GenAI conventions' operations, such as `search_memory`.

    `step` tells apart the uses of one operation. Put counts in the dict that is given.
    """
    counts: dict[str, int] = {}
    # An application that has not imported it has set up no tracing, and need not pay for it.
    if "opentelemetry.trace" not in sys.modules:
        yield counts
        return
    from opentelemetry import trace

    with trace.get_tracer("agent_memory").start_as_current_span(
        operation,
        attributes={"gen_ai.operation.name": operation, "agent_memory.step": step},
        # An error's message may quote what the user wrote.
        record_exception=False,
        set_status_on_exception=False,
    ) as current:
        try:
            yield counts
        except Exception as error:
            current.set_status(trace.StatusCode.ERROR)
            current.set_attribute("error.type", type(error).__name__)
            raise
        finally:
            current.set_attributes({f"agent_memory.{name}": n for name, n in counts.items()})
