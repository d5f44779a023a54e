"""The error that users are meant to read, shared with `fem_models`."""

from fem_models.errors import InputError, suggest

__all__ = ["InputError", "suggest"]
