"""Find the comments that a note hides from its application's exports."""

import re
from pathlib import PurePath

# Decoding refuses NUL, so no input contains a placeholder.
_PLACEHOLDER = re.compile(r"\x00(\d+)\x00")
_NOTE_SUFFIXES = {"", ".md", ".markdown", ".mdown", ".mkd", ".mdx", ".qmd", ".rmd", ".org", ".txt", ".text"}
_ORG_KEYWORD = re.compile(
    r"^(?:#\+(?:title|filetags|startup|author|date):|:PROPERTIES:$)", re.IGNORECASE | re.MULTILINE
)
_COMMON_TOKENS = r"""
    ^[ \t>*-]*+(?:[^`~\n%<]{1,80}[:：]\**[ ]?)?(?P<fence>`{3,}+(?=[^`\n]*+$)|~{3,}+)
    | ^[ \t-]*+\#\+begin_(?P<block>(?i:src|example|comment))\b
    | (?<![`\\])(?P<inline_code>`++)[^\n]{1,1000}?(?<!`)(?P=inline_code)(?!`)
    | (?P<delimiter>%%|<!--)
    | ^[ ]{0,3}\[(?:(?://|comment)\]:[ ]*+(?:\#|<>)[ ] | [^\]^\n]{0,100}+\]:[ ]*+(?:\#|<>)[ ]++(?=[("']))(?P<line>.*)
"""
_ORG_TOKENS = r"""
    | ^[ \t]*+\#[ ](?P<org_line>.*)
    | ^(?P<subtree>\*++)[ ](?:(?:TODO[ ]|DONE[ ])?(?-i:COMMENT)\b|.*:noexport:)
    | (?P<snippet>@@comment:)
"""
_FLAGS = re.VERBOSE | re.MULTILINE | re.IGNORECASE
_MARKDOWN_TOKEN = re.compile(_COMMON_TOKENS, _FLAGS)
_ORG_TOKEN = re.compile(_COMMON_TOKENS + _ORG_TOKENS, _FLAGS)
_CLOSING_DELIMITERS = {"%%": "%%", "<!--": "-->", "@@comment:": "@@"}
_CODE = re.compile(r"(?ms)^ {0,3}(```|~~~).*?^ {0,3}\1|`[^`\n]*+`")
# An escaped percent sign follows a number or a format field (`100%%`, `%.1f%%`), or precedes a conversion (`%%d`).
_PERCENT_PAIR = re.compile(
    r"(?:\d|\}|%(?:\(\w{1,40}\))?[-+\d.]{0,8}l{0,2}[dfgisu])%%(?!%)|%%[A-Za-z]\b|(?P<delimiter>%%)"
)


def has_closed_comment(text: str) -> bool:
    """Return whether `text` has a `%% … %%` comment outside code. Escaped percent signs alone are not a comment."""
    if text.count("%%") < 2:
        return False
    pairs = list(_PERCENT_PAIR.finditer(_CODE.sub(" ", text)))
    return len(pairs) > 1 and any(pair["delimiter"] for pair in pairs)


def mask_comments(text: str, file_name: str | None, comments: list[str]) -> str:
    """Return `text` with a placeholder for each comment outside code, and append the comments to `comments`.

    An unclosed comment extends to the end of `text`. An unclosed code block is not code.
    """
    suffix = PurePath(file_name or "").suffix.lower()
    if suffix not in _NOTE_SUFFIXES:
        return text
    is_org = suffix == ".org" or (suffix in ("", ".txt") and _ORG_KEYWORD.search(text, 0, 1000))
    pattern = _ORG_TOKEN if is_org else _MARKDOWN_TOKEN
    fragments, copied_index, position = [], 0, 0
    unclosed_patterns: set[str] = set()
    while token := pattern.search(text, position):
        position = token.end()
        if token["inline_code"]:
            continue
        if not (closing_pattern := _get_closing_pattern(token)):
            comment = token[token.lastgroup or 0]
        else:
            is_code = bool(token["fence"]) or (token["block"] or "comment").lower() != "comment"
            closing = None if closing_pattern.pattern in unclosed_patterns else closing_pattern.search(text, position)
            if not closing:
                unclosed_patterns.add(closing_pattern.pattern)
            if is_code:
                position = closing.end() if closing else position
                continue
            start_index = token.start() if token.lastgroup == "subtree" else position
            comment = text[start_index : closing.start() if closing else None]
            position = closing.end() if closing else len(text)
        fragments += [text[copied_index : token.start()], f"\0{len(comments)}\0"]
        comments.append(comment.strip())
        copied_index = position
    return "".join([*fragments, text[copied_index:]])


def _get_closing_pattern(token: re.Match[str]) -> re.Pattern[str] | None:
    """Return the pattern that ends the construct which `token` opens, or None if `token` is a whole comment."""
    opening = token[token.lastgroup or 0]
    match token.lastgroup:
        case "fence":
            return re.compile(rf"^[ \t>]*+{opening[0]}{{{len(opening)},}}+[ \t]*+$", re.MULTILINE)
        case "block":
            return re.compile(rf"^[ \t]*+#\+end_{opening.lower()}\b", re.MULTILINE | re.IGNORECASE)
        case "subtree":
            return re.compile(rf"(?=\n\*{{1,{len(opening)}}} )")
        case "delimiter" | "snippet":
            return re.compile(_CLOSING_DELIMITERS[opening.lower()])
    return None


def remove_placeholders(text: str) -> str:
    """Return `text` without the placeholders that `mask_comments` inserted."""
    return _PLACEHOLDER.sub("", text)


def list_placeholder_indexes(text: str) -> list[int]:
    """Return the index in `comments` of each placeholder in `text`."""
    return [int(index) for index in _PLACEHOLDER.findall(text)]
