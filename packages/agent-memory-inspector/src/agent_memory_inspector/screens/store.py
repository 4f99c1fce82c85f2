"""The store: its namespaces as a tree, and their items."""

from typing import TYPE_CHECKING

from starlette.responses import Response

from agent_memory_store import user_namespace

from ..errors import Problem
from ..language import N_
from ..visit import Visit, download

if TYPE_CHECKING:
    from langgraph.store.base import Item


async def browse(visit: Visit) -> Response:
    store, namespace, window = visit.memory.store, _namespace(visit), visit.window()
    if visit.phrase:
        query = visit.param("q").strip()
        page = await window.found(
            lambda most: store.afind(namespace, query, limit=most),
            lambda most: store.abrowse(namespace, query, nested=True, limit=most),
            lambda item: (item.namespace, item.key),
        )
        return visit.show("store", namespace=namespace, below=None, page=page)
    page = window.page(await store.abrowse(namespace, limit=window.limit, offset=window.offset))
    branches = visit.window("branch_page")
    below = await store.alist_namespaces(
        prefix=(*namespace, "*"),
        max_depth=len(namespace) + 1,
        limit=branches.limit,
        offset=branches.offset,
    )
    return visit.show("store", namespace=namespace, below=branches.page(below), page=page)


async def show(visit: Visit) -> Response:
    return visit.show("store_item", item=await _item(visit))


async def export(visit: Visit) -> Response:
    item = await _item(visit)
    return await download(f"item-{item.key}", item.value)


async def _item(visit: Visit) -> "Item":
    item: Item | None = await visit.memory.store.apeek(_namespace(visit), visit.param("key"))
    if item is None:
        raise Problem(
            404,
            N_("There is no such item"),
            N_("It was deleted, or it expired. Look for it under Store."),
        )
    return item


def _namespace(visit: Visit) -> tuple[str, ...]:
    """No stored label has a period. One that does is an id, such as an e-mail address, as typed."""
    labels = visit.params("ns")
    return tuple(user_namespace(label)[1] if "." in label else label for label in labels)


ROUTES = {"GET /store": browse, "GET /store/item": show, "GET /store/item/export": export}
