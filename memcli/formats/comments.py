"""Separate the text that a note hides from its application's exports, and store it in private turns.

`mask_comments` runs before a parser looks for headings and speakers, because a comment may contain them.
`split_comments` runs afterwards, and moves each comment to a turn that follows the one with its placeholder.
"""

from dataclasses import replace

from memcli.formats.parsed import ParsedConversation, ParsedTurn
from memcli.text.comments import list_placeholder_indexes, remove_placeholders


def split_comments(conversation: ParsedConversation, comments: list[str]) -> ParsedConversation:
    """Move `comments` to private turns. One that is in no turn, as in a title, goes with the first turn."""
    if not comments or not conversation.turns:
        return conversation
    indexes_by_turn = [list_placeholder_indexes(turn.text) for turn in conversation.turns]
    indexes_by_turn[0] += set(range(len(comments))).difference(*indexes_by_turn)
    turns = []
    for turn, indexes in zip(conversation.turns, indexes_by_turn, strict=True):
        public_turn = replace(turn, text=remove_placeholders(turn.text), speaker=remove_placeholders(turn.speaker))
        if public_turn.text.strip() or not indexes:
            turns.append(public_turn)
        if hidden_text := "\n\n".join(comments[index] for index in sorted(indexes) if comments[index]):
            turns.append(_make_hidden_turn(public_turn, hidden_text))
    return replace(conversation, turns=turns, title=remove_placeholders(conversation.title or ""))


def _make_hidden_turn(turn: ParsedTurn, text: str) -> ParsedTurn:
    # The distinct `written_time` keeps the importer from aligning this turn with a public one.
    return replace(turn, text=text, private=True, written_time=f"{turn.written_time or ''}#hidden")
