"""A user's profile and preferences."""

from typing import Any

from starlette.responses import Response

from agent_memory import InvalidInput
from agent_memory_user import UserMemory

from ..forms import Form
from ..rendering import as_json
from ..visit import Visit
from .users import inspection, user_of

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
        if changes := {key: _value(form, key) for key in ("name", "context") if form.changed(key)}:
            await theirs.aupdate_profile(**changes)
        if form.changed("summary"):
            await theirs.aset_summary(form["summary"].strip())
        if changes := await _changed_preferences(visit, user.id):
            # Under this key many are set at once: all of them, or none.
            await theirs.aupdate_preference("custom_settings", changes)
    except InvalidInput as error:
        return await show(visit, error)
    return visit.go("/user/profile", user=user.id, done="saved")


async def _changed_preferences(visit: Visit, user_id: str) -> dict[str, Any]:
    """`None` takes a preference away."""
    form = visit.form
    changes = {name: _value(form, name) or None for name in _BUILT_IN if form.changed(name)}
    if not form.changed("others"):
        return changes
    before = _others(await inspection(visit).apreferences(user_id))
    return dict.fromkeys(before) | form.json_object("others") | changes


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


ROUTES = {"GET /user/profile": show, "POST /user/profile": save}
