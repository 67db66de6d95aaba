"""Find the records of a Claude Code session that a rewind abandoned.

A rewind attaches a second prompt to the message that an earlier prompt follows. Parallel tool calls and hooks also fork
the tree of `parentUuid` links, and compaction cuts it, so the path to the last record alone would omit current turns.
"""

from typing import NamedTuple

from memcli.formats.values import JsonObject, coerce_string, get_nested_object, list_objects


class _Node(NamedTuple):
    parent_id: str
    is_prompt: bool
    preceding_message_id: str
    """The id that a prompt attached to this node continues from. Metadata records inherit their parent's."""


class MessageTree:
    """The records of one session, in file order."""

    def __init__(self) -> None:
        self._nodes: dict[str, _Node] = {}

    def add_record(self, record: JsonObject) -> None:
        """Add `record`, unless it has no links, belongs to a sub-agent or repeats an earlier one."""
        node_id = coerce_string(record.get("uuid"))
        if not node_id or "parentUuid" not in record or record.get("isSidechain") or node_id in self._nodes:
            return
        parent_id = coerce_string(record.get("parentUuid") or record.get("logicalParentUuid"))
        is_compaction = record.get("subtype") == "compact_boundary" or record.get("isCompactSummary")
        is_message = record.get("type") in ("user", "assistant") and not record.get("isMeta")
        has_tool_result = any(
            block.get("type") == "tool_result"
            for block in list_objects(get_nested_object(record, "message").get("content"))
        )
        is_prompt = is_message and record.get("type") == "user" and not (has_tool_result or is_compaction)
        preceding_id = node_id if is_message or is_compaction else self._get_preceding_message_id(parent_id)
        self._nodes[node_id] = _Node(parent_id, is_prompt, preceding_id)

    def find_abandoned_ids(self, turn_ids: set[str | None]) -> set[str]:
        """Return the ids of the abandoned records. Of competing prompts, the one with the latest turn is current."""
        last_turn_index: dict[str, int] = {}
        for index, (node_id, node) in reversed(list(enumerate(self._nodes.items()))):
            latest_index = max(last_turn_index.get(node_id, -1), index if node_id in turn_ids else -1)
            last_turn_index[node_id] = latest_index
            last_turn_index[node.parent_id] = max(latest_index, last_turn_index.get(node.parent_id, -1))
        parent_ids = {node.parent_id for node in self._nodes.values()}
        sibling_prompts: dict[str, list[str]] = {}
        for node_id, node in self._nodes.items():
            if node.is_prompt:
                sibling_prompts.setdefault(self._get_preceding_message_id(node.parent_id), []).append(node_id)
        abandoned_ids = set()
        for preceding_id, prompt_ids in sibling_prompts.items():
            # Roots compete only if both are typed and linked: `/clear` and logs without links also have several.
            if not preceding_id:
                prompt_ids = [node_id for node_id in prompt_ids if node_id in turn_ids]
            for node_id in sorted(prompt_ids, key=last_turn_index.__getitem__)[:-1]:
                if preceding_id or node_id in parent_ids:
                    abandoned_ids.add(node_id)
        for node_id, node in self._nodes.items():
            if node.parent_id in abandoned_ids:
                abandoned_ids.add(node_id)
        return abandoned_ids

    def _get_preceding_message_id(self, node_id: str) -> str:
        return self._nodes[node_id].preceding_message_id if node_id in self._nodes else node_id
