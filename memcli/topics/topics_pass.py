"""The `topics` pass: cluster segments into topics.

There are two unit types. A session id assigns that session's segments to topics, as hidden `link` memories. A topic id,
which is the portable id of the topic's first segment, builds that topic's title and summary.
"""

from collections.abc import Sequence

from memcli.passes.base import PassContext, PassOutput
from memcli.topics.clustering import TopicLinker
from memcli.topics.description import build_topics

_TOPIC_ID_LENGTH = 20


def process_units(units: Sequence[str], pass_context: PassContext) -> PassOutput:
    output, linker = PassOutput(), TopicLinker(pass_context)
    for unit in units:
        # A portable id may be all digits, but a session id is always shorter.
        is_topic_id = len(unit) == _TOPIC_ID_LENGTH
        output.memories[unit] = build_topics(unit, pass_context) if is_topic_id else linker.link_session(int(unit))
    return output
