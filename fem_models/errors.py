"""The error that users are meant to read."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """Bad input. The message names the file, row or key, and what would be right."""


def suggest(word: str, choices: Iterable[str]) -> str:
    """The end of a message about an unknown word: its likely spelling, or else all the choices."""
    known = list(choices)
    close = get_close_matches(word, known, n=1)
    return f"did you mean '{close[0]}'?" if close else f"choose from {', '.join(known)}"
