"""Bridge mechanics: from a description in TOML to natural frequencies and mode shapes."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from fem_models.bridge import Bridge
    from fem_models.errors import InputError
    from fem_models.export import opensees_script
    from fem_models.parts import Damage
    from fem_models.scenarios import simulate_scenarios
    from fem_models.structures import UserModel, UserZone

__all__ = ["Bridge", "Damage", "InputError", "UserModel", "UserZone", "opensees_script", "simulate_scenarios"]

# Imported on first use, so that the command line starts at once.
_HOMES = {
    "Bridge": "bridge",
    "Damage": "parts",
    "InputError": "errors",
    "UserModel": "structures",
    "UserZone": "structures",
    "opensees_script": "export",
    "simulate_scenarios": "scenarios",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'fem_models' has no attribute '{name}'")
    return getattr(import_module(f"fem_models.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
