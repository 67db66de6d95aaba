"""Find the text that undoing an operation would lose, because no source file contains it."""

from itertools import groupby
from pathlib import Path

from memcli import formats
from memcli.errors import FormatError
from memcli.store import edits, provenance, turns
from memcli.store.connection import Store
from memcli.store.rows import TurnRow
from memcli.store.visibility import UNRESTRICTED
from memcli.text.secrets import mask_secrets


def list_only_copies(store: Store, operation_id: int) -> list[tuple[TurnRow, str]]:
    """Return each (turn, text) that undoing the operation deletes, and that is in no source file or other journal."""
    import_uid = provenance.get_import_uid(store, operation_id)
    only_copies = []
    for source, group in groupby(
        turns.list_operation_turns(store, UNRESTRICTED, operation_id), lambda turn: turn.source
    ):
        file_texts = None
        for turn in group:
            turn_provenance = provenance.get_provenance(store, turn.uid)
            is_merged = import_uid != provenance.LEGACY_IMPORT and import_uid not in turn_provenance.imports
            texts = [] if is_merged else [turn_provenance.original.get("text", turn.text)]
            texts += edits.list_local_edit_texts(store, turn.uid)
            if texts and file_texts is None:
                file_texts = _read_file_texts(source, turns.get_format(store, turn.row_id))
            only_copies += [(turn, text) for text in dict.fromkeys(texts) if text not in (file_texts or ())]
    return only_copies


def _read_file_texts(source: str, format: str) -> set[str]:
    """Return the texts that importing `source` now would store. The set is empty unless it is a readable file."""
    path = Path(source)
    try:
        if not (path.is_absolute() and path.is_file()):
            return set()
        with path.open("rb") as stream:
            items = formats.parse_input(stream, source, formats.ParseOptions(format=format)).items
            parsed_conversations = (item for item in items if isinstance(item, formats.ParsedConversation))
            return {
                text
                for item in parsed_conversations
                for turn in item.turns
                for text in (turn.text, mask_secrets(turn.text)[0])
            }
    except OSError, FormatError:
        return set()
