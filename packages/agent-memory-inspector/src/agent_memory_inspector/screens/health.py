"""The plugins, `doctor`'s findings, the learning backlog and the sizes."""

import asyncio
from dataclasses import dataclass
from datetime import datetime, timedelta

from starlette.responses import Response

from agent_memory import AgentMemory, Finding, PluginStats, clock

from ..visit import Visit

_FRESH_FOR = timedelta(minutes=5)
_WORST_FIRST = ("problem", "warning", "ok")


@dataclass(frozen=True)
class Report:
    """The checks read the whole database, so their result is kept, and shown with its time."""

    at: datetime
    findings: list[Finding]
    stats: list[PluginStats]


async def _examine(memory: AgentMemory) -> Report:
    stats, findings = await asyncio.gather(memory.astats(), memory.adoctor())
    findings.sort(key=lambda finding: _WORST_FIRST.index(finding.status))
    return Report(clock.now(), findings, stats)


async def show(visit: Visit) -> Response:
    await visit.memory.alist_users(limit=1)  # A kept report must not hide that it is down now.
    report = visit.kept.get("health")
    if report is None or clock.now() - report.at > _FRESH_FOR:
        report = visit.kept["health"] = await _examine(visit.memory)
    return visit.show(
        "health",
        report=report,
        findings=visit.window().cut(report.findings),
        plugins=visit.memory.plugins.list_plugins(),
        counts={each.plugin: each.counts for each in report.stats},
    )


async def check_again(visit: Visit) -> Response:
    visit.kept.pop("health", None)
    return visit.go("/health")


ROUTES = {"GET /health": show, "POST /health": check_again}
