"""Memory ids that are cited in text."""

import re

ID_PATTERN = r"[a-z]\d{1,12}"
CITATION_PATTERN = rf"\[{ID_PATTERN}(?:[,;] ?{ID_PATTERN})*\]"


def extract_cited_ids(text: str) -> list[str]:
    """Return the distinct memory ids that `text` cites in square brackets, in order of appearance."""
    return list(
        dict.fromkeys(id for citation in re.findall(CITATION_PATTERN, text) for id in re.findall(ID_PATTERN, citation))
    )
