"""Update the stored turns that an input repeats: their text, time, tags and flags. The user's edits are kept."""

from collections.abc import Sequence
from datetime import datetime
from functools import partial
from typing import Any

from memcli.formats import ParsedTurn
from memcli.importing.alignment import Alignment, IncomingConversation, compute_text_digest, compute_time_digest
from memcli.importing.context import ImportContext
from memcli.importing.format_1_masking import mask_as_format_1
from memcli.importing.privacy import Label
from memcli.importing.text_merge import merge_texts
from memcli.store import edit_history, edits, erased_tags, fingerprints, provenance, turns
from memcli.store.fingerprints import ImportedTurn
from memcli.store.rows import TurnRow
from memcli.store.visibility import UNRESTRICTED
from memcli.text.passwords import find_passwords
from memcli.text.secrets import mask_secrets
from memcli.text.tags import normalize_tag


def swap_day_and_month(time: datetime) -> datetime | None:
    """Return `time` with day and month exchanged, or None if that is invalid or changes nothing."""
    return time.replace(month=time.day, day=time.month) if time.month != time.day <= 12 else None


class TurnUpdater:
    """Applies one parsed conversation to the stored turns that it is paired with."""

    def __init__(
        self, context: ImportContext, alignment: Alignment, incoming: IncomingConversation, label: Label
    ) -> None:
        self._context, self._store, self._counts = context, context.store, context.counts
        self._alignment, self._incoming, self._label = alignment, incoming, label
        self._pairs = [
            (index, alignment.stored_turns[stored_index])
            for index, stored_index in sorted(alignment.matches.pairs.items())
        ]
        # A day over 12 proves the order of the stored dates. Only such a day or `--date-order` may swap them.
        self._may_swap = (
            context.has_date_order
            or any(turn.time and turn.time.day > 12 for turn in incoming.turns)
            or not any(stored_turn.time and stored_turn.time.day > 12 for stored_turn in alignment.stored_turns)
        )

    def update_turns(self, turns_to_store: Sequence[ParsedTurn]) -> None:
        """Update and count each paired turn. `turns_to_store` are the incoming turns, with the text to store."""
        for index, stored_turn in self._pairs:
            parsed_turn, is_revised = turns_to_store[index], index in self._alignment.matches.revised
            is_changed = False
            if stored_turn.time is None:
                self._counts.omitted_count += is_revised
            else:
                time = self._get_new_time(index, stored_turn)
                flags = self._get_flags(parsed_turn, stored_turn, is_revised)
                tags = [*parsed_turn.tags, *self._context.input_options.tags]
                if (time or flags or tags or is_revised) and (
                    turn := turns.get_turn_by_uid(self._store, UNRESTRICTED, stored_turn.uid)
                ):
                    self._update_labels(turn, flags, tags)
                    is_changed = self._update_text(turn, stored_turn, parsed_turn) if is_revised else False
                    is_changed |= self._update_time(turn, stored_turn, time) if time else False
                    if is_revised or (time and parsed_turn.time):
                        turn_fingerprints = [(stored_turn.uid, self._incoming.fingerprints[index])]
                        fingerprints.insert_fingerprints(
                            self._store, self._alignment.uid, turn_fingerprints, self._context.operation_id
                        )
                        is_changed = True
            self._counts.revised += is_changed
            self._counts.skipped += not is_changed
        self._protect_hidden_text(turns_to_store)

    def has_swapped_guess(self) -> bool:
        """Return whether the input's guessed order of day and month contradicts that of the stored turns."""
        return any(
            self._incoming.turns[index].ambiguous_date and self._is_swapped(index, stored_turn)
            for index, stored_turn in self._pairs
        )

    def _edit_turn(self, turn: TurnRow, **values: Any) -> bool:
        return edits.change_memory(self._store, turn, self._context.now, self._context.operation_id, **values)

    def _get_flags(
        self, parsed_turn: ParsedTurn, stored_turn: ImportedTurn, is_revised: bool
    ) -> dict[str, tuple[bool, bool]]:
        """Map each flag to set to its value, and whether that overrides an earlier removal by the user."""
        input_options, explicit, flags = self._context.input_options, self._context.input_options.explicit, {}
        if explicit.private or self._label.is_new:
            flags["private"] = (True, True)
        elif parsed_turn.private or self._label.private:
            flags |= {} if stored_turn.private else {"private": (True, False)}
        elif (not stored_turn.private or explicit.private is False) and find_passwords(parsed_turn.text):
            is_public = not stored_turn.private and (
                is_revised or not edit_history.is_removed_by_user(self._store, stored_turn.uid, "private")
            )
            flags |= {"private": (True, True)} if is_public else {}
            self._counts.passwords += is_public
        elif explicit.private is False and not edit_history.is_set_by_user(self._store, stored_turn.uid, "private"):
            flags["private"] = (False, True)
        if input_options.reference:
            flags["reference"] = (True, explicit.reference)
        if parsed_turn.forgotten and not stored_turn.forgotten:
            flags["forgotten"] = (True, False)
        elif (
            stored_turn.forgotten
            and not parsed_turn.forgotten
            and provenance.is_withdrawn(self._store, stored_turn.uid)
        ):
            # Another journal undid the turn's import. This import is a new source of it.
            last_edit = edits.get_latest_edit(self._store, stored_turn.uid, "forgotten")
            flags |= {} if last_edit and last_edit.value else {"forgotten": (False, True)}
        return flags

    def _update_labels(self, turn: TurnRow, flags: dict[str, tuple[bool, bool]], tags: list[str]) -> None:
        values: dict[str, Any] = {
            name: value
            for name, (value, is_forced) in flags.items()
            if is_forced or not edit_history.is_removed_by_user(self._store, turn.uid, name)
        }
        explicit_tags = self._context.input_options.explicit.tags
        explicit_keys = {normalize_tag(tag) for tag in explicit_tags}
        if new_tags := [tag for tag in tags if not _has_tag(normalize_tag(tag), turn.tags)]:
            new_tags = [*erased_tags.drop_erased_tags(self._store, turn.uid, new_tags), *explicit_tags]
        added_tags = [
            tag
            for key, tag in {normalize_tag(tag): tag for tag in new_tags}.items()
            if not _has_tag(key, turn.tags)
            and (
                key in explicit_keys
                or not edit_history.is_removed_by_user(self._store, turn.uid, "tags", partial(_has_tag, key))
            )
        ]
        if added_tags:
            values["tags"] = sorted([*turn.tags, *added_tags])
        self._counts.edits += self._edit_turn(turn, **values)

    def _protect_hidden_text(self, turns_to_store: Sequence[ParsedTurn]) -> None:
        """Make an unpaired public turn private if the same file now marks its text, or part of it, as private."""
        pairs = self._alignment.matches.pairs
        private_texts = [turn.text for index, turn in enumerate(turns_to_store) if turn.private and index not in pairs]
        if not (private_texts and self._incoming.has_notes and self._alignment.is_same_file):
            return
        paired_uids = {stored_turn.uid for _, stored_turn in self._pairs}
        for stored_turn in self._alignment.stored_turns:
            turn = (
                None
                if stored_turn.private or stored_turn.uid in paired_uids
                else turns.get_turn_by_uid(self._store, UNRESTRICTED, stored_turn.uid)
            )
            if turn and any(text in turn.text or turn.text in text for text in private_texts):
                self._counts.edits += self._edit_turn(turn, private=True)

    def _update_text(self, turn: TurnRow, stored_turn: ImportedTurn, parsed_turn: ParsedTurn) -> bool:
        """Store the file's text as a revision. If the user corrected the turn, merge the two in a second revision."""
        base = self._get_corrected_base(turn, stored_turn)
        if base is None:
            return self._edit_turn(turn, text=parsed_turn.text, details=parsed_turn.details)
        corrected_text = turn.text
        if not self._context.input_options.keep_secrets:
            base, corrected_text = (mask_secrets(text)[0] for text in (base, corrected_text))
        if base == parsed_turn.text and corrected_text == turn.text:
            return self._edit_turn(turn, details=parsed_turn.details)
        merged_text, is_clean = merge_texts(base, corrected_text, parsed_turn.text)
        # The next merge reads its base from this revision.
        self._edit_turn(turn, text=parsed_turn.text, details=parsed_turn.details)
        self._edit_turn(turn, text=merged_text)
        outcome = "merged the file's changes into it" if is_clean else "appended the file's conflicting lines"
        self._counts.notices.append(
            f"Kept your correction of t{turn.row_id}, and {outcome}. See: mem show t{turn.row_id}"
        )
        return True

    def _get_corrected_base(self, turn: TurnRow, stored_turn: ImportedTurn) -> str | None:
        """Return the last imported text of `turn` if the user has edited it since, and None otherwise."""
        revisions = [edit for edit in edits.list_target_edits(self._store, turn.uid) if edit.field == "text"]
        if not revisions:
            return None
        imported_digests = [fingerprint.text_digest for fingerprint in stored_turn.fingerprints]

        def compute_digests(text: str) -> set[int]:
            return {
                compute_text_digest(turn.speaker, text_variant)
                for text_variant in (text, mask_secrets(text)[0], mask_as_format_1(text))
            }

        digests = compute_digests(turn.text)
        is_imported = bool(digests.intersection(imported_digests)) and not edit_history.is_set_by_user(
            self._store, turn.uid, "text"
        )
        if is_imported or imported_digests[-1] in digests:
            return None
        texts: list[str] = [text for edit in revisions for text in (edit.before, edit.value)]
        return next((text for text in texts if imported_digests[-1] in compute_digests(text)), texts[0])

    def _is_swapped(self, index: int, stored_turn: ImportedTurn) -> bool:
        """Return whether the turn was last imported with the same raw timestamp, parsed in the other date order."""
        time, fingerprint, latest_fingerprint = (
            self._incoming.turns[index].time,
            self._incoming.fingerprints[index],
            stored_turn.fingerprints[-1],
        )
        swapped_time = (
            swap_day_and_month(time)
            if time and fingerprint.raw_time_digest == latest_fingerprint.raw_time_digest
            else None
        )
        if swapped_time is None or stored_turn.time is None:
            return False
        return compute_time_digest(swapped_time) == latest_fingerprint.time_digest or (
            fingerprint.time_digest != latest_fingerprint.time_digest
            and swapped_time.replace(tzinfo=None) == stored_turn.time.replace(tzinfo=None)
        )

    def _get_new_time(self, index: int, stored_turn: ImportedTurn) -> datetime | None:
        """Return the input's timestamp for the turn at `index` if it corrects the imported one, and None otherwise."""
        context, parsed_turn = self._context, self._incoming.turns[index]
        fingerprint, latest_fingerprint = self._incoming.fingerprints[index], stored_turn.fingerprints[-1]
        is_revised = index in self._alignment.matches.revised
        if parsed_turn.time is None:
            is_undated_argument = context.directory is None and not any(turn.time for turn in self._incoming.turns[:1])
            return (
                context.input_options.at
                if is_undated_argument
                and not latest_fingerprint.raw_time_digest
                and (stored_turn.time_guessed or self._alignment.is_same_file)
                else None
            )
        if fingerprint.time_digest == latest_fingerprint.time_digest or not (
            is_revised or fingerprint.text_digest == latest_fingerprint.text_digest
        ):
            return None
        if fingerprint.raw_time_digest == latest_fingerprint.raw_time_digest:
            is_corrected = self._may_swap and not parsed_turn.ambiguous_date and self._is_swapped(index, stored_turn)
        elif fingerprint.ref is None:
            is_corrected = is_revised
        else:
            is_new_timestamp = all(
                fingerprint.raw_time_digest != revision.raw_time_digest for revision in stored_turn.fingerprints
            )
            is_corrected = is_new_timestamp and self._alignment.is_same_file and not self._incoming.has_notes
        return context.get_local_time(parsed_turn) if is_corrected else None

    def _update_time(self, turn: TurnRow, stored_turn: ImportedTurn, time: datetime) -> bool:
        if turn.time == time.replace(microsecond=0) and not turn.time_guessed:
            return False
        is_imported = turn.time_guessed or any(
            compute_time_digest(turn.time) == revision.time_digest for revision in stored_turn.fingerprints
        )
        if edit_history.is_set_by_user(self._store, turn.uid, "time") or (
            not is_imported
            and stored_turn.fingerprints[-1].time_digest
            and edits.get_latest_edit(self._store, turn.uid, "time")
        ):
            self._counts.notices.append(f"Kept your edited time of t{turn.row_id} instead of {time:%Y-%m-%d %H:%M}.")
            return False
        return self._edit_turn(turn, time={"time": time.replace(microsecond=0).isoformat(), "guessed": False})


def _has_tag(key: str, tags: Sequence[str]) -> bool:
    return any(normalize_tag(tag) == key for tag in tags)
