"""No word of a private turn, or of one outside a tag filter, reaches a model."""

import ast
import re
import tempfile
from contextlib import nullcontext
from pathlib import Path

from hypothesis import given, settings
from hypothesis import strategies as st

import memcli.store
from memcli import Filter, Journal, NotFoundError, Reporter, tools

TEMPLATES = [
    "I live in {}.", "My sister {} is a nurse.", "Meeting with {} on Friday at 3pm.", "Did you ask {} about the lease?",
    "Yes, {} did.", "The lease from {} runs until the spring.",
]  # fmt: skip
MARKERS = ["Brackwold", "Dunmarrow", "Elsinvale", "Fothering", "Glenmorrow", "Harrowick"]
TURNS = st.lists(
    st.tuples(st.sampled_from(TEMPLATES), st.booleans(), st.sampled_from([[], ["work"], ["health/knee"]])),
    min_size=3,
    max_size=len(MARKERS),
)


class SilentReporter(Reporter):
    def notice(self, message):
        pass


def read_as_model(journal, filters):
    """Return all the text that `context` and the read-only tools output under `filters`."""
    recall, context, show, facts, agenda = tools.bind_tools(
        tools.READ_TOOLS, lambda: nullcontext(journal.services), filters
    )
    outputs = [context(), facts(history=True), agenda(), journal.context(filters=filters).text]
    for query in ["who has the lease?", "where do I live?", "today", *MARKERS]:
        outputs += [recall(query=query), journal.context(query, filters=filters).text]
    for id in (f"{prefix}{index}" for prefix in "tshdfp" for index in range(1, 7)):
        try:
            outputs.append(show(id=id))
        except NotFoundError:
            continue
    return "\n".join(outputs)


@settings(max_examples=5)
@given(TURNS)
def test_hidden_turns_reach_no_tool_or_context(turns):
    with (
        tempfile.TemporaryDirectory() as directory,
        Journal(Path(directory, "a.db"), reporter=SilentReporter()) as journal,
    ):
        journal.add([
            {"conversation": "a", "speaker": ["user", "Ira"][index % 2], "text": template.format(MARKERS[index]),
             "time": f"2025-06-15T10:0{index}:00"}
            for index, (template, _, _) in enumerate(turns)
        ])  # fmt: skip
        for index, (_, is_private, tags) in enumerate(turns):
            journal.edit(f"t{index + 1}", private=is_private, tags=tags)
        for filters, is_allowed in [
            (Filter(), lambda tags: True),
            (Filter(tags=("work",)), lambda tags: tags == ["work"]),
            (Filter(not_tags=("Health",)), lambda tags: tags != ["health/knee"]),
        ]:
            expected = {
                marker
                for marker, (_, is_private, tags) in zip(MARKERS, turns, strict=False)
                if is_allowed(tags) and not is_private
            }
            text = read_as_model(journal, filters).lower()
            assert {marker for marker in MARKERS if marker.lower() in text} == expected


def test_every_store_query_that_returns_rows_requires_a_visibility():
    signatures = [
        (f"{path.stem}.{node.name}", ast.unparse(node.args))
        for path in Path(memcli.store.__file__).parent.glob("*.py")
        for node in ast.walk(ast.parse(path.read_text()))
        if isinstance(node, ast.FunctionDef)
        and node.returns
        and re.search("TurnRow|MemoryRow", ast.unparse(node.returns))
    ]
    queries = [(name, parameters) for name, parameters in signatures if re.match("store: Store|self", parameters)]
    assert len(queries) > 20
    unrestricted_queries = [
        name for name, parameters in queries if not re.search(r": (Visibility|Selector)(,|$)", parameters)
    ]
    assert unrestricted_queries == []
