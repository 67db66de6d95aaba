"""Save the options of a path, and resolve those that apply to a file."""

import glob
import os
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from memcli.store import source_paths
from memcli.store.connection import Store
from memcli.store.source_paths import REDACTED_COMPONENT, PathOptions, RegisteredPath, compute_path_digest
from memcli.text.cleaning import sanitize_text


def resolve_path(path: Path) -> Path:
    """Return the absolute `path` without symbolic links, as it is stored."""
    return Path(sanitize_text(os.path.realpath(path)))


def locate_registered_path(registered: RegisteredPath) -> Path:
    """Return the actual path of `registered`. A redacted component is found by the digest of the whole path."""
    path = Path(registered.path)
    if compute_path_digest(path) == registered.digest:
        return path
    parts = ["*" if name == REDACTED_COMPONENT else glob.escape(name) for name in path.parts[1:]]
    candidates = Path(path.anchor).glob("/".join(parts))
    return next(
        (
            candidate
            for candidate in candidates
            if compute_path_digest(sanitize_text(str(candidate))) == registered.digest
        ),
        path,
    )


class SavedOptions:
    """The `--private`, `--public`, `--tag` and `--reference` options of all paths."""

    def __init__(self, store: Store) -> None:
        self._store, self._options = store, source_paths.load_path_options(store)

    def save_options(self, path: Path, new_options: PathOptions, *, reset: bool = False) -> None:
        """Add `new_options` to the options of `path`. With `reset`, first drop its saved tags and `reference`."""
        self._store_options(resolve_path(path), new_options, reset)

    def _store_options(self, path: Path, new_options: PathOptions, reset: bool) -> None:
        if new_options == PathOptions() and not reset:
            return
        with self._store.begin_write():
            self._options = source_paths.load_path_options(self._store)
            digest = compute_path_digest(path)
            saved_options = self._options.get(digest, PathOptions())
            if reset:
                saved_options = replace(saved_options, reference=False, tags=())
            if new_options.private is not None:
                sequence = 1 + max((options.sequence for options in self._options.values()), default=0)
                saved_options = replace(saved_options, private=new_options.private, sequence=sequence)
            tags = tuple(sorted({*saved_options.tags, *new_options.tags}))
            self._options[digest] = replace(
                saved_options, reference=saved_options.reference or new_options.reference, tags=tags
            )
            source_paths.save_path_options(self._store, digest, self._options[digest])

    def resolve_options(self, path: Path) -> PathOptions:
        """Return the options of `path` and its ancestors, both with and without resolving symbolic links."""
        if not self._options:
            return PathOptions()
        absolute_path = path.absolute()
        # A link inside a private directory is private, whatever its target. `..` cancels the preceding component.
        ancestors = [parent for parent in absolute_path.parents if ".." not in absolute_path.parts[len(parent.parts) :]]
        links = [link for link in (absolute_path, *ancestors) if link.is_symlink()]
        lookup_paths = [resolve_path(absolute_path), *(resolve_path(link.parent) / link.name for link in links)]
        target_options, *link_options = (
            self._combine_options([lookup_path, *lookup_path.parents]) for lookup_path in lookup_paths
        )
        return PathOptions(
            target_options.private
            or (target_options.private is None and any(options.private for options in link_options)),
            target_options.reference or any(options.reference for options in link_options),
            tuple(sorted({tag for options in (target_options, *link_options) for tag in options.tags})),
        )

    def _combine_options(self, paths: Iterable[Path]) -> PathOptions:
        """Combine the options of `paths`, innermost first. `--public` overrides only an outer, earlier `--private`."""
        path_options = [options for path in paths if (options := self._options.get(compute_path_digest(path)))]
        private, public_sequence = None, -1
        for options in path_options:
            if options.private is False:
                private, public_sequence = False, max(public_sequence, options.sequence)
            elif options.private and options.sequence > public_sequence:
                private = True
                break
        tags = tuple(tag for options in path_options for tag in options.tags)
        return PathOptions(private, any(options.reference for options in path_options), tags)

    def copy_moved_options(self, old_path: Path, new_path: Path) -> bool:
        """Copy the options of a moved file, and of the directories moved with it. Return whether any were new."""
        is_changed = False
        while not os.path.lexists(old_path) and not old_path.is_relative_to(new_path):
            if saved_options := self._options.get(compute_path_digest(old_path)):
                current_options = self._options.get(compute_path_digest(new_path), PathOptions())
                private = True if saved_options.private and current_options.private is None else None
                if (
                    private
                    or saved_options.reference > current_options.reference
                    or not set(saved_options.tags) <= set(current_options.tags)
                ):
                    self._store_options(
                        new_path, PathOptions(private, saved_options.reference, saved_options.tags), reset=False
                    )
                    is_changed = True
            if old_path.name != new_path.name:
                break
            old_path, new_path = old_path.parent, new_path.parent
        return is_changed
