"""Preprocessing shared by the extractors of facts, plans and well-being states.

Each extractor handles negation, hedging and hypotheticals itself, because their effect depends on the target: "can't
wait" negates no plan, "can't sleep" asserts poor sleep, and "I'll" introduces a plan but no fact.
"""

import re
from functools import lru_cache

from memcli.text.sentences import strip_code_blocks

_INLINE_CODE_OR_URL = r"`[^`\n]*`|https?://\S+"
_NON_PROSE_LINE = (
    r"^\s*(?:>|\$ |//|\||\w{3} +\d+ \d\d:\d\d:\d\d)|^\W*\d[\d/-]{7,9}[ T]\d\d:\d\d:\d\d"
    r"|\b(?:ERROR|WARN|WARNING|INFO|DEBUG|TRACE|FATAL)\b|[;{}]\s*$|\w\(\)|\w ?= ?[\"'(\[{]"
)
_NEGATION_WITHOUT_APOSTROPHE = r"(?i)\b(is|are|was|were|do|does|did|has|have|had|could|would|should|ca|wo)nt\b"


@lru_cache(maxsize=1024)  # Every extractor processes the same turns.
def extract_prose(text: str) -> str:
    """Remove code, logs, tables, URLs and block quotes from `text`, and normalize "didnt" to "didn't"."""
    lines = re.sub(_INLINE_CODE_OR_URL, " ", strip_code_blocks(text)).splitlines()
    prose_text = "\n".join(line for line in lines if not re.search(_NON_PROSE_LINE, line))
    return re.sub(_NEGATION_WITHOUT_APOSTROPHE, r"\1n't", prose_text)


def normalize_for_matching(text: str) -> str:
    """Return `text` in lower case with ASCII apostrophes, the form that patterns match."""
    return text.lower().replace("’", "'")


def is_question(sentence: str) -> bool:
    """Return whether `sentence` ends with a question mark, ignoring trailing `!` and `)`."""
    return sentence.rstrip("!！) ").endswith(("?", "？"))
