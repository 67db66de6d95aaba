"""Validation of citations such as `[t41]` in a model's reply against the memory ids in its prompt."""

import re
from collections.abc import Collection

from memcli.text.ids import CITATION_PATTERN, extract_cited_ids

# A bracket directly after a Latin word is a subscript, as in `rows[t1]`, and one before a parenthesis is a link.
_TOKEN_PATTERN = rf"`+| ?(?<![A-Za-z0-9_]){CITATION_PATTERN}(?!\()"
_PARTIAL_TOKEN_PATTERN = r"(?:`+| ?\[[a-z0-9,; ]{0,80}\]?| )\Z"


def strip_citations(text: str) -> str:
    """Return `text` with its citations removed. Code spans and code blocks are unchanged."""
    checker = CitationChecker(())
    return checker.feed_chunk(text) + checker.flush_buffer()


class CitationChecker:
    """Filters a streamed reply, removing citations of ids that are not in `allowed_ids`."""

    def __init__(self, allowed_ids: Collection[str]) -> None:
        self._allowed_ids = allowed_ids
        self._buffer = ""
        self._previous_character = " "
        self._code_fence = ""
        self.cited_ids: list[str] = []
        self.invalid_ids: list[str] = []

    def feed_chunk(self, chunk: str) -> str:
        """Return the filtered text of `chunk`. A suffix that may start a citation is buffered for the next call."""
        text = self._buffer + chunk
        partial_token = re.search(_PARTIAL_TOKEN_PATTERN, text)
        split_index = partial_token.start() if partial_token else len(text)
        self._buffer = text[split_index:]
        return self._filter_text(text[:split_index])

    def flush_buffer(self) -> str:
        """Return the filtered text that remains in the buffer."""
        text, self._buffer = self._buffer, ""
        return self._filter_text(text)

    def _filter_text(self, text: str) -> str:
        parts, position, prefixed_text = [], 1, self._previous_character + text
        for match in re.compile(_TOKEN_PATTERN).finditer(prefixed_text, 1):
            parts += [prefixed_text[position : match.start()], self._filter_token(match[0])]
            position = match.end()
        self._previous_character = prefixed_text[-1]
        return "".join(parts) + prefixed_text[position:]

    def _filter_token(self, token: str) -> str:
        """Filter one citation, or update the code fence state if `token` is a run of backticks."""
        if token.startswith("`"):
            if self._code_fence in ("", token):
                self._code_fence = "" if self._code_fence else token
            return token
        if self._code_fence:
            return token
        ids = extract_cited_ids(token)
        for memory_id in ids:
            recorded_ids = self.cited_ids if memory_id in self._allowed_ids else self.invalid_ids
            if memory_id not in recorded_ids:
                recorded_ids.append(memory_id)
        valid_ids = [memory_id for memory_id in ids if memory_id in self._allowed_ids]
        return f"{token[: token.index('[')]}[{', '.join(valid_ids)}]" if valid_ids else ""
