"""The declaration of every pass, in execution order. A pass's module is imported only when the pass runs."""

from collections.abc import Iterable

from memcli.passes.base import InputType, MemoryKind, Pass, UnitType

PASSES = (
    Pass(
        name="segment",
        version=1,
        module="memcli.segmentation.segment_pass",
        unit_type=UnitType.SESSION,
        memory_kinds=(MemoryKind("segment", "s"),),
    ),
    Pass(
        name="topics",
        version=1,
        module="memcli.topics.topics_pass",
        unit_type=UnitType.DERIVED,
        memory_kinds=(
            MemoryKind("topic", "h", searchable=True),
            MemoryKind("link", "l"),
            MemoryKind("topic_line", "j"),
        ),
        dependencies=("segment",),
        batch_size=256,
    ),
    Pass(
        name="compress",
        version=1,
        module="memcli.segmentation.compress_pass",
        unit_type=UnitType.DERIVED,
        dependencies=("segment",),
        on_demand=True,
    ),
    Pass(
        name="claims",
        version=1,
        module="memcli.facts.claims_pass",
        unit_type=UnitType.SESSION,
        memory_kinds=(MemoryKind("claim", "c"),),
        extra_inputs=(InputType.USER_NAMES,),
    ),
    Pass(
        name="merge",
        version=1,
        module="memcli.facts.merge_pass",
        unit_type=UnitType.DERIVED,
        memory_kinds=(MemoryKind("fact", "f", searchable=True),),
        dependencies=("claims",),
        batch_size=256,
    ),
    Pass(
        name="mentions",
        version=1,
        module="memcli.agenda.mentions_pass",
        unit_type=UnitType.SESSION,
        memory_kinds=(MemoryKind("mention", "m"),),
        extra_inputs=(InputType.USER_NAMES,),
    ),
    Pass(
        name="agenda",
        version=1,
        module="memcli.agenda.agenda_pass",
        unit_type=UnitType.DERIVED,
        memory_kinds=(MemoryKind("plan", "p", searchable=True),),
        dependencies=("mentions",),
        batch_size=1_000_000,  # A batch replays the whole time span of its units, so one batch is cheapest.
        uses_model=False,
    ),
    Pass(
        name="summarize",
        version=1,
        module="memcli.summaries.summarize_pass",
        unit_type=UnitType.DERIVED,
        memory_kinds=(MemoryKind("summary", "d"), MemoryKind("summary_line", "k")),
        dependencies=("segment",),
    ),
    Pass(
        name="forget",
        version=1,
        module="memcli.retention.forget_pass",
        unit_type=UnitType.SESSION,
        dependencies=("merge",),
        extra_inputs=(InputType.USE,),
        batch_size=256,
        uses_model=False,
    ),
    Pass(
        name="cues",
        version=1,
        module="memcli.reflection.cues_pass",
        unit_type=UnitType.SESSION,
        memory_kinds=(MemoryKind("cue", "u"),),
        extra_inputs=(InputType.USER_NAMES,),
    ),
    Pass(
        name="reflect",
        version=1,
        module="memcli.reflection.reflect_pass",
        unit_type=UnitType.DERIVED,
        memory_kinds=(MemoryKind("insight", "i", searchable=True),),
        dependencies=("topics", "merge", "cues"),
    ),
)


def list_automatic_passes() -> list[Pass]:
    """Return the passes that `add` and `consolidate` run."""
    return [declaration for declaration in PASSES if not declaration.on_demand]


def resolve_dependencies(names: Iterable[str]) -> list[Pass]:
    """Return the passes in `names` and their transitive dependencies, in execution order."""
    required_names = set(names)
    for declaration in reversed(PASSES):
        if declaration.name in required_names:
            required_names.update(declaration.dependencies)
    return [declaration for declaration in PASSES if declaration.name in required_names]
