"""The journal's path, and file tests that report errors.

`Path.exists`, `is_file` and `is_dir` return False on any `OSError`, so an unreadable path would look absent.
"""

import os
import re
import stat
from pathlib import Path

from memcli.errors import UsageError

_VARIABLE = re.compile(r"\$env:(\w+)|\$\{(?:env:)?(\w+)\}|\$([A-Za-z_]\w*)|%([A-Za-z_][\w()]+)%", re.ASCII)
# What is left of `~name`, `${NAME:-default}`, `$(command)` or `{{name}}` if no shell or host program expanded it.
_UNEXPANDED = re.compile(r"^~[^/\\]*|\$\{[^}]*\}|\$\([^)]*\)|\{\{[^}]*\}\}")


def expand_user_path(path: str | Path) -> Path:
    """Return `path` with `~` expanded. Unlike `Path.expanduser`, this leaves an unknown user name unchanged."""
    return Path(os.path.expanduser(path))  # noqa: PTH111


def resolve_journal_path(path: str | Path | None = None) -> Path:
    """Return `path`, else `MEM_DB`, else `journal.db` in the platform's user data directory.

    Expands `~` and environment variables, and raises `UsageError` for one that has no value.
    """
    if selected_path := path or os.environ.get("MEM_DB"):
        return _expand_journal_path(str(selected_path))
    from platformdirs import user_data_path

    return user_data_path("memcli", appauthor=False) / "journal.db"


def _expand_journal_path(text: str) -> Path:
    """Expand the variables in `text`, except in an absolute prefix that exists under its literal name."""

    def build_error(name: str) -> UsageError:
        return UsageError(f"The journal path {text} contains {name}, which cannot be expanded. Give the full path.")

    def get_value(match: re.Match[str]) -> str:
        if not (value := os.environ.get(match[match.lastindex or 0])):
            raise build_error(match[0])
        return value

    path = expand_user_path(text)
    # A relative prefix does not count: a directory named `$HOME` is what an unexpanded variable once left behind.
    prefixes = (path, *path.parents) if path.is_absolute() else ()
    prefix = next((candidate for candidate in prefixes if os.path.lexists(candidate)), Path())
    remainder, variable_count = _VARIABLE.subn(get_value, path.relative_to(prefix).as_posix())
    if variable_count:
        remainder = remainder.replace("\\", "/")
    if not prefixes:
        remainder = expand_user_path(remainder).as_posix()
    if match := _UNEXPANDED.search(remainder):
        raise build_error(match[0])
    return Path(prefix, remainder.lstrip("/")) if prefixes else Path(remainder)


def get_file_status(path: Path) -> os.stat_result | None:
    """Return `path.stat()`, or None if the path does not exist. Raises any other `OSError`."""
    try:
        return path.stat()
    except FileNotFoundError, NotADirectoryError:
        return None


def path_exists(path: Path) -> bool:
    """Return whether `path` exists. Raises `OSError` if that cannot be determined."""
    return get_file_status(path) is not None


def is_regular_file(path: Path) -> bool:
    """Return whether `path` is a regular file. Raises `OSError` if that cannot be determined."""
    return (status := get_file_status(path)) is not None and stat.S_ISREG(status.st_mode)


def is_directory(path: Path) -> bool:
    """Return whether `path` is a directory. Raises `OSError` if that cannot be determined."""
    return (status := get_file_status(path)) is not None and stat.S_ISDIR(status.st_mode)
