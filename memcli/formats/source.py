"""`Source`: the input that a parser receives, with its parses as JSON and as Markdown."""

from functools import cached_property

from memcli.formats.json_input import JsonInput
from memcli.formats.markdown import MarkdownDocument, parse_document
from memcli.formats.text_source import TextSource


class Source(TextSource):
    """A text input whose parses are cached, so that the parsers share them during format detection."""

    @cached_property
    def json(self) -> JsonInput:
        """The input as JSON or JSON Lines."""
        return JsonInput(self)

    @cached_property
    def document(self) -> MarkdownDocument:
        """The input as Markdown."""
        return parse_document(self.get_plain_text(), self.name)

    @cached_property
    def detection_document(self) -> MarkdownDocument:
        """The Markdown document, or only that of `head` if the text exceeds `MAX_TURN_CHARACTERS`."""
        return parse_document(self.head, self.name) if self.has_oversized_turn(None) else self.document
