"""Which hooks there are, who implements them, and which of those a call reaches."""

import inspect
from collections.abc import Callable, Container, Iterable, Mapping
from typing import Any

import pluggy

from .. import hookspecs
from .._errors import PluginFailed, reason
from .base import MemoryPlugin


class _Method:
    """A method that is marked with `hookimpl`. pluggy takes each for a plugin of its own, so that
    a call can include a plugin's wrapper and leave out its answer.
    """

    def __init__(self, owner: str, name: str, function: Any, options: Mapping[str, Any]) -> None:
        self.owner, self.function = owner, function
        self.hook: str = options.get("specname") or name
        self.wraps = bool(options.get("wrapper") or options.get("hookwrapper"))
        self.optional = bool(options.get("optionalhook"))
        setattr(self, self.hook, function)

    def __dir__(self) -> list[str]:
        """Where pluggy looks for implementations."""
        return [self.hook]


class Hooks:
    """Plugins call all who are enabled, through `relay`. The core calls one plugin at a time,
    enabled or not, so that it knows whose each answer or error is.
    """

    def __init__(self) -> None:
        self._manager = _manager_for(hookspecs)
        self._arguments = _arguments_in(self._manager)
        self._declared_by: dict[str, str] = {}
        self._methods: dict[str, list[_Method]] = {}
        self._faults: dict[str, str | None] = {}
        self._enabled: set[str] = set()
        self._callers: dict[str, pluggy.HookCaller] = {}
        self._heard: dict[str, bool] = {}
        self.relay: Any = _Relay(self._of_enabled)

    def add(self, plugin: MemoryPlugin) -> None:
        """Learn a plugin's methods, and the hooks that it declares. Then ask for its `fault`."""
        methods = [
            _Method(plugin.name, name, getattr(plugin, name), options)
            for name in dir(plugin)
            if (options := self._manager.parse_hookimpl_opts(plugin, name)) is not None
        ]
        if not methods:
            raise PluginFailed(
                "It has no hooks. Mark its hook methods with @agent_memory.hookimpl."
            )
        for method in methods:
            if method.hook == "memory_hookspecs" and not (method.wraps or self._fault_of(method)):
                self._declare(plugin, method.function())
        self._methods[plugin.name] = methods
        self._verify(plugin.name)

    def remove(self, plugin: MemoryPlugin) -> None:
        """Forget a plugin's methods. The hooks that it declared stay known."""
        self._withdraw(plugin.name)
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
        return any(m.owner == plugin.name and not m.wraps for m in self._implementing(hook))

    def answers_only(self, name: str, hooks: Container[str]) -> bool:
        """Whether the plugin wraps nothing, and implements no other hooks than these."""
        methods = self._methods.get(name, ())
        return all(method.hook in hooks and not method.wraps for method in methods)

    def is_heard(self, hook: str) -> bool:
        heard = self._heard  # Every write asks. A switch replaces it, as it does the callers.
        if hook not in heard:
            heard[hook] = any(map(self._is_enabled, self._implementing(hook)))
        return heard[hook]

    def is_wrapped(self, hook: str) -> bool:
        return any(map(self._is_enabled_wrapper, self._implementing(hook)))

    def switch_on(self, name: str) -> None:
        self._enabled.add(name)
        self._callers, self._heard = {}, {}

    def switch_off(self, name: str) -> None:
        self._enabled.discard(name)
        self._callers, self._heard = {}, {}

    def call(self, plugin: MemoryPlugin, hook: str, **arguments: object) -> list[Any]:
        """Call a hook of the core on one plugin, inside the wrappers of all that are enabled."""
        caller = self._wrapped(hook, self._methods.get(plugin.name, ()))
        return list(caller(**arguments) or ())

    def wrap(self, hook: str, answer: object, **arguments: object) -> list[Any]:
        """Pass an answer through the wrappers of all plugins that are enabled."""
        caller = self._caller(hook, self._is_enabled_wrapper)
        return list(caller.call_extra([lambda: answer], arguments) or ())

    def first(self, plugins: Iterable[MemoryPlugin], hook: str, **arguments: object) -> Any:
        """The first answer of these plugins. An error counts only if none of them has one."""
        names, errors = {plugin.name for plugin in plugins}, []
        for method in reversed(self._implementing(hook)):
            if method.owner in names and not method.wraps:
                try:
                    if (answer := self._wrapped(hook, {method})(**arguments)) is not None:
                        return answer
                except Exception as error:
                    errors.append(error)
        if errors:
            raise errors[0]
        return None

    def _implementing(self, hook: str) -> list[Any]:
        """The `_Method`s of a hook, the last to be called first."""
        return [each.plugin for each in getattr(self._manager.hook, hook).get_hookimpls()]

    def _caller(self, hook: str, takes_part: Callable[[_Method], object]) -> pluggy.HookCaller:
        others = [method for method in self._implementing(hook) if not takes_part(method)]
        return self._manager.subset_hook_caller(hook, others)

    def _of_enabled(self, hook: str) -> pluggy.HookCaller:
        callers = self._callers  # A switch replaces it, so a stale caller is never kept.
        if hook not in callers:
            callers[hook] = self._caller(hook, self._is_enabled)
        return callers[hook]

    def _wrapped(self, hook: str, answering: Container[_Method]) -> pluggy.HookCaller:
        return self._caller(hook, lambda m: self._is_enabled(m) if m.wraps else m in answering)

    def _is_enabled(self, method: _Method) -> bool:
        return method.owner in self._enabled

    def _is_enabled_wrapper(self, method: _Method) -> bool:
        return method.wraps and self._is_enabled(method)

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
        self._manager.add_hookspecs(namespace)

    def _verify(self, name: str) -> None:
        """pluggy holds the methods of just those plugins that have no fault."""
        methods = self._methods[name]
        self._faults[name] = next(filter(None, map(self._fault_of, methods)), None)
        try:
            for method in () if self._faults[name] else methods:
                if not self._manager.is_registered(method):
                    self._manager.register(method)
        except pluggy.PluginValidationError as error:
            self._faults[name] = reason(error)
        if self._faults[name]:
            self._withdraw(name)

    def _withdraw(self, name: str) -> None:
        self.switch_off(name)
        for method in filter(self._manager.is_registered, self._methods.get(name, ())):
            self._manager.unregister(method)

    def _fault_of(self, method: _Method) -> str | None:
        hook, function = method.hook, method.function
        if method.wraps and not inspect.isgeneratorfunction(function):
            return f"The wrapper of {hook} must yield once: `results = yield`."
        if (offered := self._arguments.get(hook)) is None:
            if method.optional:
                return None
            return (
                f"Unknown hook {hook}. If another plugin declares it, install that one, or mark "
                f"it with optionalhook=True. The hooks are {', '.join(sorted(self._arguments))}."
            )
        if hook not in self._declared_by and (
            inspect.iscoroutinefunction(function) or inspect.isasyncgenfunction(function)
        ):
            return f"The hook {hook} is async def. Hooks are plain functions."
        for each in inspect.signature(function).parameters.values():
            required = each.default is each.empty and each.kind is not each.VAR_KEYWORD
            if required and each.name not in offered:
                return (
                    f"The hook {hook} has no argument {each.name!r}. "
                    f"It offers: {', '.join(offered) or 'none'}."
                )
            if each.kind is each.KEYWORD_ONLY and each.name in offered:
                return f"The hook {hook} cannot take {each.name!r} as keyword-only. Remove the *."
        return None


class _Relay:
    """pluggy's `hook`. A caller that is kept still follows which plugins are enabled."""

    def __init__(self, caller_of: Callable[[str], pluggy.HookCaller]) -> None:
        self._caller_of = caller_of

    def __getattr__(self, hook: str) -> Any:
        self._caller_of(hook)  # Raises for a hook that nobody knows.
        return _LiveCaller(lambda: self._caller_of(hook))


class _LiveCaller:
    def __init__(self, current: Callable[[], pluggy.HookCaller]) -> None:
        self._current = current

    def __call__(self, **arguments: object) -> Any:
        return self._current()(**arguments)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._current(), name)


def _manager_for(namespace: Any) -> pluggy.PluginManager:
    manager = pluggy.PluginManager(hookspecs.PROJECT)
    manager.add_hookspecs(namespace)
    return manager


def _arguments_in(manager: pluggy.PluginManager) -> dict[str, tuple[str, ...]]:
    return {
        hook: (*caller.spec.argnames, *caller.spec.kwargnames)
        for hook, caller in vars(manager.hook).items()
    }
