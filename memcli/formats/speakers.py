"""Distinguish speaker labels from other text that ends in a colon."""

import re

_USER_LABELS = {"user", "human", "you", "you said", "用户", "사용자"}
_ASSISTANT_LABELS = {
    "assistant",
    "ai",
    "chatgpt",
    "claude",
    "gpt",
    "gemini",
    "copilot",
    "chatgpt said",
    "助手",
    "어시스턴트",
}
# The header field names of a transcript or an email.
_HEADER_WORDS = re.compile(
    r"title|date|time|from|to|b?cc|subject|sent|re|fwd|attendees|participants|present|location|topic|model|created"
    r"|updated|exported|source|link|url|tags|duration|private|confidential"
)
_NOTE_WORDS = re.compile(
    rf"{_HEADER_WORDS.pattern}|notes?|to[- ]?do|p?p\.?s\.?|n\.?b\.?|fyi|btw|tip|hint|warning|caution|important|edit"
    r"|update|example|summary|reminder|idea|lesson|result|error|reason|step|action|agenda|status|tldr|fixme"
    r"|注意?|备注|提示|提醒|例如|总结|참고|메모|주의"
)
_NAME_PARTICLES = re.compile(r"al|bin|d[aeiu]|del|della|de[nr]|dos|el|ibn|l[ae]|te[nr]|the|v[ao]n|y|(?:d'|al-|el-).+")
_LABEL = re.compile(r"([^\s:：>#*|`\[\-•\"“{<=/][^:：\"“”`=!?;，。！？；]{0,59})(?::(?:\s|$)|：)")


def split_label(line: str) -> tuple[str, str] | None:
    """Return the speaker label and the remaining text of a `line` such as `Ann: hello`, or None."""
    match = _LABEL.match(line)
    if not match:
        return None
    label = match[1].strip()
    words = re.sub(r"\(.*\)$", "", label).casefold().split()
    if len(words) > 4 or re.match(r"\d+[.)]\s", label) or not re.search(r"[^\W\d]|^\+\d", label):
        return None
    if _NOTE_WORDS.fullmatch(" ".join(word for word in words if not word.isdigit())):
        return None
    return label, line[match.end() :]


def is_name(label: str) -> bool:
    """Return whether `label` has the form of a name, as "Ann de Wit (host)" does and "One more thing" does not."""
    words = label.partition("(")[0].split()
    if len(words) < 2:
        return not re.fullmatch(r"[\u3040-\u9fff]{9,}", label)
    return not any(word.islower() and not _NAME_PARTICLES.fullmatch(word) for word in words)


def is_header(line: str) -> bool:
    """Return whether `line` is a header field of a transcript, such as `Date: Friday`."""
    label, colon, _ = line.partition(":")
    return bool(colon and _HEADER_WORDS.fullmatch(label.strip("*_- ").casefold()))


def classify_role(label: str) -> str | None:
    """Return `user`, `assistant` or `system` if `label` is a name for that role, and None otherwise."""
    word = label.casefold()
    return (
        "user"
        if word in _USER_LABELS
        else "assistant"
        if word in _ASSISTANT_LABELS
        else "system"
        if word == "system"
        else None
    )


def map_labels_to_speakers(labels: set[str]) -> dict[str, str | None]:
    """Map each of `labels` to its speaker, or to None for `System`. Roles apply only if one label is the user."""
    roles = {label: classify_role(label) for label in labels}
    has_user = "user" in roles.values()
    return {
        label: None if label_role == "system" else label_role if label_role and has_user else label
        for label, label_role in roles.items()
    }
