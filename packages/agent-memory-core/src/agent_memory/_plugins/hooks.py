"""Which hooks there are, who implements them, and how they are called."""

import inspect
import threading
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import pluggy

from .. import hookspecs
from .._errors import PluginFailed
from .base import MemoryPlugin


@dataclass(frozen=True)
class _Method:
    """A plugin's method that is marked with `hookimpl`."""

    hook: str
    function: Callable[..., Any]
    parameters: tuple[inspect.Parameter, ...]
    options: Mapping[str, Any]

    @property
    def wraps(self) -> bool:
        return bool(self.options.get("wrapper") or self.options.get("hookwrapper"))

    @property
    def priority(self) -> int:
        return bool(self.options.get("tryfirst")) - bool(self.options.get("trylast"))

    def given(self, arguments: Mapping[str, object]) -> Callable[[], Any]:
        """pluggy would leave out a parameter that has a default, such as `user_id=None`."""
        taken = [each for each in self.parameters if each.name in arguments]
        places = [arguments[each.name] for each in taken if each.kind is each.POSITIONAL_ONLY]
        names = {each.name: arguments[each.name] for each in taken[len(places) :]}
        return lambda: self.function(*places, **names)


class _Wrappers:
    """The wrappers of one plugin, without its other methods."""

    def __init__(self, methods: Iterable[_Method]) -> None:
        vars(self).update((method.function.__name__, method.function) for method in methods)


class Hooks:
    """Plugins call all who are enabled, through `relay`. The core calls one plugin at a time,
    enabled or not, so that it knows whose each answer or error is.
    """

    def __init__(self) -> None:
        self._enabled = _manager_for(hookspecs)
        self._wrappers = _manager_for(hookspecs)
        self._arguments = _arguments_in(self._enabled)
        self._declared_by: dict[str, str] = {}
        self._methods: dict[str, list[_Method]] = {}
        self._faults: dict[str, str | None] = {}
        self._switching = threading.RLock()

    @property
    def relay(self) -> Any:
        return self._enabled.hook

    def add(self, plugin: MemoryPlugin) -> None:
        """Learn a plugin's methods, and the hooks that it declares. Then ask for its `fault`."""
        methods = [
            _Method(
                options.get("specname") or attribute,
                function := getattr(plugin, attribute),
                tuple(inspect.signature(function).parameters.values()),
                options,
            )
            for attribute in dir(plugin)
            if (options := self._enabled.parse_hookimpl_opts(plugin, attribute)) is not None
        ]
        if not methods:
            raise PluginFailed(
                "It has no hooks. Mark its hook methods with @agent_memory.hookimpl."
            )
        for method in methods:
            if method.hook == "memory_hookspecs" and not (method.wraps or self._fault_of(method)):
                self._declare(plugin, method.given({})())
        self._methods[plugin.name] = methods
        self._verify(plugin.name)

    def remove(self, plugin: MemoryPlugin) -> None:
        """Forget a plugin's methods. The hooks that it declared stay known."""
        self.switch_off(plugin.name)
        self._methods.pop(plugin.name, None)
        self._faults.pop(plugin.name, None)

    def fault(self, plugin: MemoryPlugin) -> str | None:
        """Why its methods do not fit the hooks that have been declared so far."""
        return self._faults.get(plugin.name)

    def declared_by(self, plugin: MemoryPlugin) -> list[str]:
        return [hook for hook, name in self._declared_by.items() if name == plugin.name]

    def usable(self, plugin: MemoryPlugin) -> bool:
        return plugin.name in self._methods and not self.fault(plugin)

    def has(self, plugin: MemoryPlugin, hook: str) -> bool:
        """Whether the plugin answers this hook. To wrap it is not to answer."""
        return bool(self._own(plugin, hook))

    def switch_on(self, plugin: MemoryPlugin) -> None:
        with self._switching:
            if self._enabled.has_plugin(plugin.name):
                return
            self._enabled.register(plugin, plugin.name)
            methods = self._methods[plugin.name]
            wrappers = (each for each in methods if each.wraps and _is_the_cores(each.hook))
            self._wrappers.register(_Wrappers(wrappers), plugin.name)

    def switch_off(self, name: str) -> None:
        with self._switching:
            for manager in (self._enabled, self._wrappers):
                if manager.has_plugin(name):
                    manager.unregister(name=name)

    def call(self, plugin: MemoryPlugin, hook: str, **arguments: object) -> list[Any]:
        """Call a hook of the core on one plugin, inside the wrappers of all that are enabled."""
        calls = [method.given(arguments) for method in self._own(plugin, hook)]
        return list(getattr(self._wrappers.hook, hook).call_extra(calls, arguments) or ())

    def is_wrapped(self, hook: str) -> bool:
        return bool(getattr(self._wrappers.hook, hook).get_hookimpls())

    def wrap(self, hook: str, answer: object, **arguments: object) -> list[Any]:
        """Pass an answer through the wrappers of all plugins that are enabled."""
        return list(
            getattr(self._wrappers.hook, hook).call_extra([lambda: answer], arguments) or ()
        )

    def first(self, plugins: Iterable[MemoryPlugin], hook: str, **arguments: object) -> Any:
        """The first answer of these plugins. An error counts only if none of them has one."""
        methods = [method for plugin in plugins for method in self._own(plugin, hook)]
        errors = []
        for method in sorted(methods, key=lambda method: method.priority)[::-1]:
            try:
                caller = getattr(self._wrappers.hook, hook)
                if (answer := caller.call_extra([method.given(arguments)], arguments)) is not None:
                    return answer
            except Exception as error:
                errors.append(error)
        if errors:
            raise errors[0]
        return None

    def _own(self, plugin: MemoryPlugin, hook: str) -> list[_Method]:
        methods = () if self.fault(plugin) else self._methods.get(plugin.name, ())
        return [method for method in methods if method.hook == hook and not method.wraps]

    def _declare(self, plugin: MemoryPlugin, namespace: Any) -> None:
        if namespace is None:
            return
        try:
            new = _arguments_in(_manager_for(namespace))
        except ValueError:
            raise PluginFailed(
                "memory_hookspecs must return a module or a class whose functions are marked "
                "with @agent_memory.hookspec."
            ) from None
        if all(self._declared_by.get(hook) == plugin.name for hook in new):
            return  # It was registered before.
        for hook in new:
            if hook in self._arguments:
                owner = self._declared_by.get(hook, "the core")
                raise PluginFailed(f"The hook {hook} is declared by {owner}. Name yours otherwise.")
        self._arguments |= new
        self._declared_by |= dict.fromkeys(new, plugin.name)
        for name in self._methods:
            self._verify(name)
        self._enabled.add_hookspecs(namespace)

    def _verify(self, name: str) -> None:
        self._faults[name] = next(filter(None, map(self._fault_of, self._methods[name])), None)
        if self._faults[name]:
            self.switch_off(name)

    def _fault_of(self, method: _Method) -> str | None:
        hook, function = method.hook, method.function
        if method.wraps and not inspect.isgeneratorfunction(function):
            return f"The wrapper of {hook} must yield once: `results = yield`."
        if (offered := self._arguments.get(hook)) is None:
            if method.options.get("optionalhook"):
                return None
            return (
                f"Unknown hook {hook}. If another plugin declares it, install that one, or mark "
                f"it with optionalhook=True. The hooks are {', '.join(sorted(self._arguments))}."
            )
        if _is_the_cores(hook) and (
            inspect.iscoroutinefunction(function) or inspect.isasyncgenfunction(function)
        ):
            return f"The hook {hook} is async def. Hooks are plain functions."
        for each in method.parameters:
            required = each.default is each.empty and each.kind is not each.VAR_KEYWORD
            if required and each.name not in offered:
                return (
                    f"The hook {hook} has no argument {each.name!r}. "
                    f"It offers: {', '.join(offered) or 'none'}."
                )
        return None


def _is_the_cores(hook: str) -> bool:
    return hook.startswith("memory_") and hasattr(hookspecs, hook)


def _manager_for(namespace: Any) -> pluggy.PluginManager:
    manager = pluggy.PluginManager(hookspecs.PROJECT)
    manager.add_hookspecs(namespace)
    return manager


def _arguments_in(manager: pluggy.PluginManager) -> dict[str, tuple[str, ...]]:
    return {
        hook: (*caller.spec.argnames, *caller.spec.kwargnames)
        for hook, caller in vars(manager.hook).items()
    }
