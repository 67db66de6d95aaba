"""Extract the people, places and dates that turns mention."""

from collections import Counter
from collections.abc import Iterable
from datetime import datetime, timedelta

from memcli.segmentation.lexicon import load_lexicon
from memcli.segmentation.phrases import Phrase
from memcli.text.dates import DateMention, find_dates

MAX_MENTIONS = 8


def extract_entities(names: Iterable[Phrase]) -> tuple[list[str], list[str]]:
    """Classify `names` and return (people, places), each in descending order of frequency."""
    votes: dict[str, Counter[str]] = {}
    for name in names:
        entity_type = _classify_name(name) if name.kind == "name" else name.kind
        text = name.text.removesuffix("'s")
        votes.setdefault(text.title() if text.islower() else text, Counter()).update(
            [entity_type] if entity_type else []
        )
    ranked_names = sorted((name for name in votes if votes[name]), key=lambda name: -votes[name].total())
    people, place_names = (
        [name for name in ranked_names if votes[name].most_common(1)[0][0] == expected_type]
        for expected_type in ("person", "place")
    )
    # "Ana" and "Ana Silva" are one person.
    people = [name for name in people if not any(other_name.startswith(f"{name} ") for other_name in people)]
    return people[:MAX_MENTIONS], place_names[:MAX_MENTIONS]


def _classify_name(name: Phrase) -> str:
    vocabulary, word_lists = load_lexicon().words, load_lexicon().lists
    words = [word.text.lower().removesuffix("'s") for word in name.words]
    full_name, (second_previous, previous) = " ".join(words), ("", "", *name.preceding_words)[-2:]
    if not all(word.replace("-", "").isalpha() for word in words):
        return ""
    is_common_word = [word in vocabulary and vocabulary[word][0] != "name" for word in words]
    is_known_place = full_name in word_lists["places"] or full_name in word_lists["places too"]
    is_first_name = words[0] in word_lists["given names"]
    if len(words) > 1 and (
        words[0 if "of" in words else -1] in word_lists["place words"] or words[0] in ("lake", "mount")
    ):
        return "place"
    if previous in word_lists["before people"] and len(words) < 4:
        return "person"
    if is_known_place and (
        previous in ("in", "to", "from", "near") or not (is_first_name or all(is_common_word)) or len(words) > 1
    ):
        return "place"
    follows_travel_verb = previous in word_lists["visit"] or (
        previous in ("to", "in", "from") and second_previous in word_lists["travel"]
    )
    if follows_travel_verb and (is_known_place or not (is_first_name or all(is_common_word) or name.text.isupper())):
        return "place"
    if (
        not name.words[0].text.istitle()
        or len(words) > 3
        or any(is_common_word[1:])
        or previous in ("the", "a", "an", "in", "my")
    ):
        return ""
    has_person_context = name.next_word in word_lists["after people"] or (
        full_name not in vocabulary and (previous == "with" or (previous == "and" and "with" in name.preceding_words))
    )
    return (
        "person"
        if (is_first_name and (not is_common_word[0] or has_person_context or previous == "with"))
        or (has_person_context and not is_common_word[0])
        else ""
    )


def extract_dates(turns: Iterable[tuple[str, datetime]]) -> list[str]:
    """Return the sorted ISO dates mentioned in `turns`, each resolved relative to its turn's timestamp."""
    iso_dates = dict.fromkeys(_format_iso_date(mention) for text, time in turns for mention in find_dates(text, time))
    return sorted(list(iso_dates)[:MAX_MENTIONS])


def _format_iso_date(mention: DateMention) -> str:
    first, last = mention.start.date().isoformat(), (mention.end - timedelta(seconds=1)).date().isoformat()
    if mention.grain == "year" and first[:4] == last[:4]:
        return first[:4]
    if mention.grain == "month" and first[:7] == last[:7]:
        return first[:7]
    return first if first == last else f"{first}/{last}"
