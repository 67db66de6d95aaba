"""`Visibility`: which turns and memories a caller may read. This module is the only place that decides it.

Every store query that returns text requires a `Visibility`, directly or inside a `Selector`. There is no default.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

from memcli.text.tags import normalize_tag

Condition = tuple[str, list[Any]]

SOURCE_TURNS = "select 1 from sources join turns on turns.id = turn_id where sources.serial = memories.serial"
# The turns with a tag key, and the replies that answer or cite them, directly or through other replies.
_EXCLUDED_TURNS_SQL = """with recursive excluded (id) as (
    select turn_id from tag_keys where key = ?
    union select reply.id from excluded cross join turns as message on message.id = excluded.id
    cross join turns as reply indexed by turns_conversation
    on reply.conversation_id = message.conversation_id and reply.id > message.id and reply.id < coalesce((
        select min(id) from turns where conversation_id = message.conversation_id and id > message.id
        and speaker != 'assistant'), 1 << 62)
    where message.speaker != 'assistant'
    union select reply.id from excluded cross join turns as source on source.id = excluded.id
    cross join uses on target = source.uid cross join turns as reply on reply.uid = uses.reply
    ) select id from excluded"""


@dataclass(frozen=True, kw_only=True)
class Visibility:
    """A visible turn has all of `tags` and none of `not_tags`, and its project contains each of `projects`."""

    include_private: bool
    tags: tuple[str, ...] = ()
    not_tags: tuple[str, ...] = ()
    projects: tuple[str, ...] = ()

    @property
    def is_scoped(self) -> bool:
        """Whether it has a tag or project restriction."""
        return bool(self.tags or self.not_tags or self.projects)

    def intersect(self, other: Visibility) -> Self:
        """Return the visibility that admits only what both admit."""
        return type(self)(
            include_private=self.include_private and other.include_private,
            tags=tuple(dict.fromkeys((*self.tags, *other.tags))),
            not_tags=tuple(dict.fromkeys((*self.not_tags, *other.not_tags))),
            projects=tuple(dict.fromkeys((*self.projects, *other.projects))),
        )

    def build_turn_condition(self) -> Condition:
        """Return an SQL condition on `turns`, and its parameters."""
        # A tag that is only written in the text excludes a turn, but does not select it: both directions fail closed.
        tag_sql = "(select turn_id from tag_keys where key = ?"
        project_sql = "turns.conversation_id in (select id from conversations where instr(lower(project), lower(?)))"
        return join_conditions(
            ("1" if self.include_private else "not turns.private", []),
            *((f"turns.id in {tag_sql} and explicit)", [normalize_tag(tag)]) for tag in self.tags),
            *((f"turns.id not in ({_EXCLUDED_TURNS_SQL})", [normalize_tag(tag)]) for tag in self.not_tags),
            *((project_sql, [name]) for name in self.projects),
        )

    def build_memory_condition(self) -> Condition:
        """Return an SQL condition on `memories`, and its parameters.

        A memory may contain the words of any of its sources, so for a model all of them must be visible. The owner,
        who may read private turns, also gets a memory of which only some sources have the tags or the project.
        """
        if not self.is_scoped:
            return "1" if self.include_private else "not memories.private", []
        sql, parameters = self.build_turn_condition()
        if not self.include_private:
            return f"not memories.private and not exists ({SOURCE_TURNS} and not ({sql}))", parameters
        allowed_sql, allowed_parameters = Visibility(
            include_private=True, not_tags=self.not_tags
        ).build_turn_condition()
        return join_conditions(
            (f"exists ({SOURCE_TURNS} and {sql})", parameters),
            (f"not exists ({SOURCE_TURNS} and not ({allowed_sql}))" if self.not_tags else "1", allowed_parameters),
        )


UNRESTRICTED = Visibility(include_private=True)
PUBLIC = Visibility(include_private=False)


def join_conditions(*conditions: Condition) -> Condition:
    """Return the conjunction of `conditions`."""
    return " and ".join(sql for sql, _ in conditions), [value for _, values in conditions for value in values]


def restrict_clause(clause: str, parameters: Sequence[Any], condition: Condition) -> Condition:
    """Add `condition` to a `where ...` clause that has no top-level `or`."""
    sql, condition_parameters = condition
    return clause.replace("where ", f"where {sql} and ", 1), [*condition_parameters, *parameters]
