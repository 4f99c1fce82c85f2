"""A user's profile and preferences, and clearing all that is known of them."""

from typing import Any

from starlette.responses import Response

from agent_memory import InvalidInput
from agent_memory_user import UserMemory

from ..forms import Form
from ..rendering import as_json
from ..visit import Visit
from .users import inspection, user_of

_PROFILE = ("name", "context", "summary")
_BUILT_IN = ("language", "timezone", "response_style", "max_response_length", "preferred_formats")


async def show(visit: Visit, error: InvalidInput | None = None) -> Response:
    user = await user_of(visit)
    theirs = UserMemory(visit.memory, user.id)
    profile, in_force = await theirs.aget_profile(), await theirs.aload_preferences()
    own = await inspection(visit).apreferences(user.id)
    fields = {
        "name": _text(profile and profile.name),
        "context": _text(profile and profile.context),
        "summary": _text(profile and profile.summary),
        "others": _text(_others(own)),
        **{name: _text(own.get(name)) for name in _BUILT_IN},
    }
    defaults = {name: "" if name in own else _text(getattr(in_force, name)) for name in _BUILT_IN}
    return visit.show_form(
        "profile", error, user=user, profile=profile, fields=fields, defaults=defaults
    )


async def save(visit: Visit) -> Response:
    user, form = await user_of(visit), visit.form
    theirs = UserMemory(visit.memory, user.id)
    try:
        changes = {name: _value(form, name) for name in _PROFILE if form.changed(name)}
        if isinstance(changes.get("context"), dict) and form["was.context"].startswith("{"):
            stored = (await theirs.aget_or_create_profile()).context
            changes["context"] = form.merged("context", stored if isinstance(stored, dict) else {})
        chosen = {name: _value(form, name) or None for name in _BUILT_IN if form.changed(name)}
        if preferences := form.changed_keys("others") | chosen:
            changes["preferences"] = preferences
        if changes:
            await theirs.aupdate_profile(**changes)
    except InvalidInput as error:
        return await show(visit, error)
    return visit.go("/user/profile", user=user.id, done="saved" if changes else "unchanged")


async def ask_to_clear(visit: Visit) -> Response:
    user, saver = await user_of(visit), visit.has("checkpointer") and visit.memory.checkpointer
    threads = await saver.alist_threads(user.id) if saver else []
    return visit.show("clear_user", user=user, threads=len(threads))


async def clear(visit: Visit) -> Response:
    user = await user_of(visit)
    visit.form.require_confirmation()
    await UserMemory(visit.memory, user.id).aclear()
    return visit.go("/user/memories", user=user.id, done="cleared")


def _others(preferences: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in preferences.items() if name not in _BUILT_IN}


def _text(value: object) -> str:
    if not value:
        return ""
    if isinstance(value, list):
        return ", ".join(value)
    return as_json(value) if isinstance(value, dict) else str(value)


def _value(form: Form, name: str) -> Any:
    text = form[name].strip()
    if name == "preferred_formats":
        return form.words(name)
    return form.json_object(name) if name == "context" and text.startswith("{") else text


ROUTES = {
    "GET /user/profile": show,
    "POST /user/profile": save,
    "GET /user/clear": ask_to_clear,
    "POST /user/clear": clear,
}
