"""Creates a Gymnasium environment from its id and options."""

import re
import threading
import tomllib
from dataclasses import replace
from typing import Any

from cogwire.errors import InputError
from cogwire.runtime import LocalPackage

_REGISTRY_LOCK = threading.RLock()  # Gymnasium has one registry per process, and sweep workers use threads


def parse_options(text: str) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{error}; write one `name = value` on each line") from None


def has_path_like_text(value: Any) -> bool:
    """Return whether `value` contains text that is more than words, and so may name a file or code."""
    if isinstance(value, dict | list):
        return any(map(has_path_like_text, value.values() if isinstance(value, dict) else value))
    return isinstance(value, str) and not re.fullmatch(r"[\w -]*", value)


def create_environment(environment_id: str, options: dict[str, Any], package: LocalPackage) -> Any:
    """`environment_id` may lack its version, and may start with a module that registers it: "maze:Maze"."""
    import gymnasium

    module_name, _, name = environment_id.rpartition(":")
    with _REGISTRY_LOCK:
        if not package.contains_module(module_name):
            if module_name:
                package.import_module(module_name)
            return gymnasium.make(_add_latest_version(name), **options)
        # What a local module registers is removed again, so that no other circuit gets it.
        registered = dict(gymnasium.registry)
        try:
            package.unload_modules()
            package.import_module(module_name)
            spec = gymnasium.spec(_add_latest_version(name))
            if isinstance(spec.entry_point, str):
                entry_module, _, attribute = spec.entry_point.partition(":")
                spec = replace(spec, entry_point=getattr(package.import_module(entry_module), attribute))
            gymnasium.registry[spec.id] = spec
            return gymnasium.make(spec.id, **options)
        finally:
            for added_id in gymnasium.registry.keys() - registered.keys():
                del gymnasium.registry[added_id]
            gymnasium.registry.update(registered)


def _add_latest_version(environment_id: str) -> str:
    """Complete an id without a version. Gymnasium does the same, but warns."""
    from gymnasium.envs.registration import find_highest_version, get_env_id, parse_env_id

    namespace, name, version = parse_env_id(environment_id)
    return get_env_id(namespace, name, find_highest_version(namespace, name) if version is None else version)
