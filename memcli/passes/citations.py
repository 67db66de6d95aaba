"""Completing a model's citations, so that erasing a turn or making it private also covers every use of its words."""

from collections.abc import Iterable, Sequence

from memcli.models.quoting import Quotable
from memcli.text.words import extract_terms


def find_quoted_inputs[Q: Quotable](text: str, cited: Iterable[Q], inputs: Sequence[Q]) -> list[Q]:
    """Return, for each term of `text` that nothing in `cited` contains, the first of `inputs` that contains it."""
    uncited_terms = set(extract_terms(text)).difference(*(extract_terms(item.text) for item in cited))
    quoted_inputs = []
    for item in inputs:
        if uncited_terms and (shared_terms := uncited_terms.intersection(extract_terms(item.text))):
            quoted_inputs.append(item)
            uncited_terms -= shared_terms
    return quoted_inputs
