"""Build a topic's title and summary from its segments."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from memcli.passes.base import NewMemory, PassContext
from memcli.segmentation import line_rewriting, lines, titles
from memcli.segmentation.lexicon import look_up_word
from memcli.segmentation.model_lines import merge_model_lines
from memcli.store import topics
from memcli.store.topics import SegmentMetadata
from memcli.store.visibility import UNRESTRICTED
from memcli.text.words import extract_terms, has_cjk

MAX_LINES = 6
# A single segment forms a topic only if it has at least this many turns.
MIN_SINGLE_SEGMENT_TURNS = 4
_MAX_SUMMARIZED_SEGMENTS = 24


def build_topics(topic_id: str, pass_context: PassContext) -> list[NewMemory]:
    """Build the topic `topic_id`. Segments made private after they were linked form a separate private topic."""
    segments = topics.list_topic_segments(pass_context.store, UNRESTRICTED, topic_id)
    partitions = ([segment for segment in segments if segment.private == private] for private in (False, True))
    return [new_memory for partition in partitions for new_memory in _build_topic(topic_id, partition, pass_context)]


def _build_topic(topic_id: str, segments: list[SegmentMetadata], pass_context: PassContext) -> list[NewMemory]:
    sources = [turn_id for segment in segments for turn_id in segment.sources]
    if len(segments) < 2 and len(sources) < MIN_SINGLE_SEGMENT_TURNS:
        return []
    # Always include the newest segments, so that the summary reflects the current state.
    top_segments = sorted(segments[:-4], key=_get_max_salience, reverse=True)[: _MAX_SUMMARIZED_SEGMENTS - 4]
    input_segments = [segment for segment in segments[:-4] if segment in top_segments] + segments[-4:]
    candidate_lines = lines.load_highlight_lines(pass_context.store, input_segments)
    title = _generate_title(segments)
    selected_lines = lines.select_lines(
        _filter_by_title(candidate_lines, title, segments[-1]) if len(segments) > 1 else candidate_lines, MAX_LINES
    )
    hidden_memories: list[NewMemory] = []
    if not segments[0].private:
        reply = None
        if pass_context.model:
            turn_lines = line_rewriting.load_turn_lines(pass_context.store, input_segments)
            reply = line_rewriting.summarize_with_model(
                pass_context.model, turn_lines, selected_lines, MAX_LINES, with_title=True
            )
        merge_result = merge_model_lines(pass_context, topic_id, "topic_line", selected_lines, reply, sources)
        # After segments were linked to other topics, a stored line may cite a turn that is no longer in this one.
        selected_lines = [line for line in merge_result.lines if set(line.turn_ids).issubset(sources)] or selected_lines
        title_sources = {
            turn_id
            for new_memory in merge_result.new_memories
            if "is_title" in new_memory.data
            for turn_id in new_memory.sources
        }
        title = merge_result.title if merge_result.title and title_sources.issubset(sources) else title
        hidden_memories = merge_result.new_memories
    data: dict[str, object] = {"title": title, "segments": [segment.id for segment in segments]}
    text = lines.format_lines(selected_lines, dated=True) or title
    data |= {"private": True} if segments[0].private else {}
    return [
        NewMemory(
            kind="topic",
            text=text,
            sources=sources,
            slot=f"{topic_id} private" if segments[0].private else topic_id,
            anchored=False,
            time=segments[-1].time,
            data=data,
        ),
        *hidden_memories,
    ]


def _get_max_salience(segment: SegmentMetadata) -> float:
    return max((highlight[3] for highlight in segment.data.get("highlights", ())), default=0)


def _filter_by_title(
    candidate_lines: Sequence[lines.Line], title: str, latest_segment: SegmentMetadata
) -> list[lines.Line]:
    """Return the lines that share a term with `title` (all if none does), boosting those from `latest_segment`."""
    title_terms = {term for term in extract_terms(title) if len(term) > 1}
    matching_lines = [
        line for line in candidate_lines if not title_terms.isdisjoint(extract_terms(line.text))
    ] or candidate_lines
    return [
        replace(line, salience=line.salience * (1.4 if line.turn_ids[0] in latest_segment.sources else 1.15))
        for line in matching_lines
    ]


def _generate_title(segments: Sequence[SegmentMetadata]) -> str:
    """Return a title from the phrases whose keywords occur in the most `segments`."""
    if len(segments) == 1:
        return str(segments[0].data["title"])
    weights: Counter[str] = Counter()
    segment_counts: Counter[str] = Counter()
    for segment in segments:
        keywords = segment.data.get("keywords", {})
        weights.update({key: weight / max(keywords.values()) for key, weight in keywords.items()})
        segment_counts.update(keywords.keys())
    shared_weights = {
        key: weight
        for key, weight in weights.items()
        if segment_counts[key] >= min(len(segments), max(2, len(segments) / 4))
    }
    phrase_counts = Counter(
        part for segment in segments for phrase in segment.data.get("phrases", ()) for part in _list_subphrases(phrase)
    )

    def score_phrase(phrase: str) -> float:
        keys = _extract_keys(phrase, weights)
        matched_weights = sorted((shared_weights[key] for key in keys if key in shared_weights), reverse=True)
        total = sum(weight * discount for weight, discount in zip(matched_weights, (1, 0.6, 0.3), strict=False))
        return float(total * 0.6 ** (len(keys) - len(matched_weights)) * phrase_counts[phrase] ** 0.25)

    ranked_phrases = sorted(phrase_counts, key=score_phrase, reverse=True)
    if not ranked_phrases or not score_phrase(ranked_phrases[0]):
        return str(segments[0].data["title"])
    used_keys = set(_extract_keys(ranked_phrases[0], weights))
    secondary_phrases = [
        phrase
        for phrase in ranked_phrases
        if used_keys.isdisjoint(_extract_keys(phrase, weights))
        and score_phrase(phrase) >= 0.7 * score_phrase(ranked_phrases[0])
    ]
    return titles.format_title([ranked_phrases[0], *secondary_phrases[:1]])


def _list_subphrases(phrase: str) -> list[str]:
    """Return `phrase` and its subphrases ("pottery" for "pottery class"), without splitting names."""
    words = phrase.split()
    boundaries = [
        i for i in range(len(words) + 1) if not 0 < i < len(words) or words[i - 1].islower() or words[i].islower()
    ]
    ends = [
        end
        for end in boundaries
        if end == len(words) or look_up_word(words[end - 1].lower())[0] not in ("adjective", "past")
    ]
    return [" ".join(words[start:end]) for start in boundaries for end in ends if start < end]


def _extract_keys(phrase: str, keyword_weights: Counter[str]) -> list[str]:
    if has_cjk(phrase):
        return [key for key in keyword_weights if key in phrase] or [phrase]
    return [" ".join(extract_terms(word)) for word in phrase.split()]
