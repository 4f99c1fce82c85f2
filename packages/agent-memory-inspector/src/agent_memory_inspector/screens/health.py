"""The plugins, `doctor`'s findings, the learning backlog and the sizes."""

import asyncio
from dataclasses import dataclass
from datetime import datetime

from starlette.responses import Response

from agent_memory import AgentMemory, Finding, PluginStats, clock

from ..visit import Visit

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
    report = await visit.kept.get("health", lambda: _examine(visit.memory))
    return visit.show(
        "health",
        report=report,
        findings=visit.window().cut(report.findings),
        plugins=visit.memory.plugins.list_plugins(),
        counts={each.plugin: each.counts for each in report.stats},
    )


async def check_again(visit: Visit) -> Response:
    """Like every change that is made here, this request drops what was kept."""
    return visit.go("/health")


ROUTES = {"GET /health": show, "POST /health": check_again}
