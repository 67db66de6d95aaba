"""The privacy label and the tags of a parsed turn or conversation."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from memcli.formats.parsed import ParsedConversation, ParsedTurn
from memcli.text.label_fields import is_private, read_tags


@dataclass(frozen=True, slots=True)
class Labels:
    """The privacy label and the tags of a turn or a conversation."""

    private: bool = False
    tags: tuple[str, ...] = ()

    def __or__(self, other: Labels) -> Labels:
        return Labels(self.private or other.private, tuple(dict.fromkeys(self.tags + other.tags)))

    def apply_to_turn(self, turn: ParsedTurn) -> ParsedTurn:
        """Return `turn` with these labels added to its own."""
        if not (self.private or self.tags):
            return turn
        return replace(turn, private=turn.private or self.private, tags=tuple(dict.fromkeys(turn.tags + self.tags)))

    def apply_to_conversation(self, conversation: ParsedConversation) -> ParsedConversation:
        """Return `conversation` with these labels added to it and to each of its turns."""
        turns = [self.apply_to_turn(turn) for turn in conversation.turns]
        return replace(conversation, turns=turns, private=conversation.private or self.private)


def read_labels(fields: Mapping[str, object]) -> Labels:
    """Return the privacy label and the tags in `fields`."""
    return Labels(is_private(fields), read_tags(fields))
