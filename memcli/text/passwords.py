"""Passwords that are stated in a sentence. These are stored, and make their turn private.

Each occurrence of a keyword ("password", "Passwort", "密码") is examined within a window of bounded size, so the time
is linear in the length of the text. A value that is quoted or that mixes letters with digits or symbols needs little
context. A plain word needs a full statement ("the password is WORD") and must not be a known predicate ("wrong").
"""

import re
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from memcli.text import password_vocabulary as vocabulary
from memcli.text.normalized_view import NormalizedView, Span, merge_spans
from memcli.text.placeholders import is_expression, is_placeholder, is_variable_name
from memcli.text.table_columns import find_column_cells

_WINDOW_AFTER = 240
_WINDOW_BEFORE = 100
_MAX_QUALIFIER_TOKENS = 10
_MAX_KEYWORD_COUNT = 3000
_CJK = "\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
_QUOTED = r"""(?:"[^"\n]{1,100}"|'[^'\n]{1,100}'(?![a-z])|`[^`\n]{1,100}`|[“„‘«「『][^\n“”’»」』]{1,100}[”“’»」』])"""
_TOKEN = rf"(?P<quoted>{_QUOTED})|\n|[-=]>|:[=:]?|[=|→—]|[^\s:=|→—]+(?:://\S+|(?<=\d):\d\d\w*)?"
_LEADING_PUNCTUATION, _TRAILING_PUNCTUATION = "*_(\"'`", ".,;!?)}*_\"'`。、"


class _Token(NamedTuple):
    """A word or a quoted string. `text` and `span` exclude the surrounding punctuation."""

    text: str
    span: Span
    is_quoted: bool
    ends_clause: bool

    @property
    def word(self) -> str:
        return self.text.lower()


def find_passwords(text: str) -> list[Span]:
    """Return the sorted (start, end) offsets of each password, passphrase or PIN that `text` states.

    Fails closed on a text with more than `_MAX_KEYWORD_COUNT` keywords: the unexamined remainder is one span.
    """
    view = NormalizedView(text, fold_unicode=True)
    # U+0130 is the only character whose lower case is longer, which would shift the offsets.
    lowercase_text = view.text.replace("İ", "I").lower()
    if not any(substring in lowercase_text for substring in vocabulary.KEYWORD_SUBSTRINGS):
        return []
    spans: list[Span] = []
    keywords = list(islice(re.finditer(vocabulary.KEYWORD_PATTERN, lowercase_text), _MAX_KEYWORD_COUNT + 1))
    if len(keywords) > _MAX_KEYWORD_COUNT:
        spans.append((keywords.pop().start(), len(lowercase_text)))
    for index, keyword in enumerate(keywords):
        # Each character lies in the windows of at most three keywords on either side.
        start = keywords[index - 3].end() if index >= 3 else 0
        end = keywords[index + 3].start() if index + 3 < len(keywords) else len(lowercase_text)
        spans += _Statement(view.text, keyword, (start, end)).find_values()
    spans += _find_login_pairs(view.text)
    if "|" in lowercase_text:
        spans += find_column_cells(view.text, "|", _is_password_header)
    return [view.get_original_span(span) for span in merge_spans(spans)]


def _find_login_pairs(text: str) -> Iterator[Span]:
    """Yield the span of VALUE in each "login: USER / VALUE"."""
    for match in re.finditer(vocabulary.LOGIN_PAIR_PATTERN, text):
        group_index = 1 if match[1] else 2
        value, start = match[group_index].rstrip(".,;)"), match.start(group_index)
        if _is_distinctive(value) and not re.fullmatch(r"(?:19|20)\d\d", value):
            yield start, start + len(value)


def _is_password_header(header: str) -> bool:
    keyword = re.fullmatch(f"(?:wi-?fi |new |admin )?(?:{vocabulary.KEYWORD_PATTERN})", header.lower())
    return keyword is not None and keyword.lastgroup not in ("ambiguous", "pin")


def _tokenize(text: str, start: int, end: int) -> list[_Token]:
    tokens = []
    for match in re.compile(_TOKEN).finditer(text, start, end):
        raw_token = match[0]
        if match["quoted"]:
            value = raw_token[1:-1].strip()
        else:
            value = (
                raw_token if raw_token == "e'" else raw_token.lstrip(_LEADING_PUNCTUATION).rstrip(_TRAILING_PUNCTUATION)
            )
        ends_clause = not match["quoted"] and re.search(r"[.,;!?。][)*_\"']*$", raw_token) is not None
        if value:
            offset = match.start() + raw_token.index(value)
            tokens.append(_Token(value, (offset, offset + len(value)), bool(match["quoted"]), ends_clause))
        elif ends_clause and tokens:
            tokens[-1] = tokens[-1]._replace(ends_clause=True)
    return tokens


def _is_excluded(value: str) -> bool:
    return is_placeholder(value) or re.fullmatch(vocabulary.TECHNICAL_TERM_PATTERN, value.lower()) is not None


def _is_distinctive(value: str) -> bool:
    """Return whether `value` has four or more characters, including a digit or a symbol that no word contains."""
    return (
        len(value) >= 4
        and re.search(r"\d|\w[!@#$%^&*+?~]+\w|^[!@#$%]\w|\w[@#$%^&]$", value) is not None
        and not (_is_excluded(value) or is_expression(value))
    )


def _is_known_word(word: str, connector: str) -> bool:
    """Return whether `word` is a function word, or a predicate in the language of `connector`."""
    return (
        word in vocabulary.FUNCTION_WORDS
        or word in vocabulary.PREDICATES
        or word in vocabulary.FILLERS
        or re.match(r"(?:[ldjc]|qu|un|all|nell|sull)['’]|.*['’]s$", word) is not None
        or any(
            connector in connectors.split() and re.fullmatch(suffix, word)
            for connectors, suffix in vocabulary.PREDICATE_SUFFIXES.items()
        )
    )


def _take_clause(tokens: list[_Token]) -> list[_Token]:
    """Return the leading tokens up to the end of the clause or line."""
    for index, token in enumerate(tokens):
        if token.text == "\n" or token.text in vocabulary.SEPARATORS:
            return tokens[:index]
        if token.ends_clause:
            return tokens[: index + 1]
    return tokens


class _Statement:
    """The context of one keyword match."""

    def __init__(self, text: str, keyword: re.Match[str], bounds: Span) -> None:
        self.text, self.kind, self.keyword = text, keyword.lastgroup, keyword[0]
        self.start, self.end = keyword.span()
        self.window_end = min(bounds[1], self.end + _WINDOW_AFTER)
        # The part of the sentence that precedes the keyword.
        self.prefix = re.split(r"[.!?]\s|[\n。]", text[max(bounds[0], self.start - _WINDOW_BEFORE) : self.start])[-1]
        self.suffix = re.split(r"[.!?]\s|[\n。]", text[self.end : self.window_end], maxsplit=1)[0]

    def find_values(self) -> Iterator[Span]:
        """Yield the span of each value that the statement gives for its keyword."""
        spans = [self._find_cjk_value(), self._find_following_value(), self._find_preceding_value()]
        for span in spans if any(spans) else [self._find_nearby_value()]:
            if span and self._is_valid_for_keyword(self.text[span[0] : span[1]]):
                yield span

    def _is_valid_for_keyword(self, value: str) -> bool:
        is_numeric = re.fullmatch(r"\d[\d -]{2,14}\d#?", value) is not None
        if is_numeric and (self.kind in ("pin", "cjk") or self.keyword == "clave"):
            context = (self.prefix[-30:] + " " + self.suffix.partition(value)[0]).lower()
            return re.search(vocabulary.PHYSICAL_LOCK_PATTERN, context) is None
        if self.kind == "pin":
            return self.keyword.startswith("pass")
        for prefix, pattern in vocabulary.HOMONYM_CONTEXT_PATTERNS.items():
            if self.kind == "word" and self.keyword.startswith(prefix):
                has_context = re.search(pattern, f"{self.prefix[-30:]} {self.keyword}{self.suffix[:40]}".lower())
                return bool(has_context) or (_is_distinctive(value) and not is_numeric)
        if self.kind == "ambiguous":
            context = (self.prefix[-30:] + " " + self.suffix[:30]).lower()
            has_account = re.search(r"wi-?fi|router|login|user|usuario|admin|correo|cuenta|acceso", context)
            is_labelled = self.suffix.startswith(":") and not self.prefix.strip()
            if self.keyword == "clave":
                return bool(has_account) or _is_distinctive(value)
            return bool(has_account or is_labelled) and _is_distinctive(value)
        return True

    def _find_following_value(self) -> Span | None:
        """Match "KEYWORD [qualifier] CONNECTOR VALUE" and "KEYWORD [qualifier] DISTINCTIVE_VALUE"."""
        if re.match(r"[\w(\[]|[-./]\w|[\"'`]?[)\]>]", self.suffix) and not re.match(r"\)[ :]", self.suffix):
            return None
        tokens = _tokenize(self.text, self.end + bool(re.match(r"[\"'`](?!s\b)", self.suffix)), self.window_end)
        if tokens and tokens[0].word in vocabulary.HEAD_NOUNS and tokens[0].word not in ("reset", "change"):
            return None
        for index, token in enumerate(tokens[:_MAX_QUALIFIER_TOKENS]):
            qualifier, remainder = tokens[:index], tokens[index + 1 :]
            is_table_row = token.word == "|" and self.prefix.count("|") > 1
            if is_table_row or (token.word in ("=", "|") and not self._is_direct_qualifier(qualifier, token.word)):
                return None  # The value belongs to another name or column.
            if self._is_connector(token, qualifier) and (span := self._parse_value(qualifier, token.word, remainder)):
                return span
            if token.text in (":", "=") and not qualifier and remainder and is_placeholder(remainder[0].text):
                return None
            if token.text == "\n":
                line = _take_clause(remainder[1:] if remainder and remainder[0].text == "\n" else remainder)
                is_value = (
                    len(line) == 1 and _is_distinctive(line[0].text) and self._is_direct_qualifier(qualifier, ":")
                )
                return line[0].span if is_value and not re.fullmatch(r"@[a-z_.]+", line[0].text) else None
            if self._is_adjacent_value(token, qualifier, remainder):
                return token.span
        return None

    def _is_connector(self, token: _Token, qualifier: list[_Token]) -> bool:
        if token.is_quoted:
            return False
        if token.word in vocabulary.COPULAS or token.word in vocabulary.SEPARATORS or token.word in ("'s", "’s", "s"):
            return True
        if any(
            token.word in copulas and self.keyword.startswith(prefixes)
            for prefixes, copulas in vocabulary.KEYWORD_COPULAS.items()
        ):
            return True
        if token.word not in vocabulary.CHANGE_PREPOSITIONS:
            return False
        context = " ".join([self.prefix[-50:], *(word.word for word in qualifier)]).lower()
        # German and Dutch put the participle last.
        context += self.suffix if token.word in ("auf", "zu", "naar") else ""
        return re.search(vocabulary.CHANGE_VERB_PATTERN, context) is not None

    def _is_adjacent_value(self, token: _Token, qualifier: list[_Token], remainder: list[_Token]) -> bool:
        """Match a value without a connector: "wifi pw hunter22", "пароль от почты hunter22"."""
        is_last = token.ends_clause or not remainder or remainder[0].text == "\n"
        if re.search(f"[{_CJK}]", token.text):
            return False
        if not _is_distinctive(token.text):
            # A plain word is a value only at the end of a list of credentials: "user kim, password sunflower".
            is_listed = re.search(vocabulary.CREDENTIAL_LIST_PATTERN, self.prefix.lower()) and self.kind == "word"
            is_word = len(token.text) >= 5 and token.text.isalpha() and not _is_known_word(token.word, "is")
            return bool(is_listed and is_last and is_word and not qualifier and self.suffix.startswith(" "))
        if not qualifier:
            is_loose_number = re.match(r"[.,;]", self.suffix) or (
                self.keyword == "pin" and not (is_last or self.prefix)
            )
            return not (token.text.isdecimal() and is_loose_number)
        if qualifier[-1].word in ("use", "try", "using") or qualifier[-1].ends_clause:
            return is_last and not token.text.isdecimal()
        return (
            is_last
            and not re.fullmatch(r"(?:19|20)\d\d", token.text)
            and qualifier[-1].word not in vocabulary.FUNCTION_WORDS
            and len(qualifier) <= 4
            and self._is_direct_qualifier(qualifier, ":")
        )

    def _is_direct_qualifier(self, qualifier: list[_Token], connector: str) -> bool:
        """Return whether `qualifier` only modifies the keyword, so that the keyword is the subject of `connector`."""
        if re.match(r"[*_\"']*[.,;!?]", self.text[self.end : self.end + 4]):
            return not qualifier and connector in ("c'est", "c’est", "это")
        if not qualifier:
            return True
        if len(qualifier) > 7 or any(
            token.ends_clause or token.word in vocabulary.CONJUNCTIONS or token.word in vocabulary.SEPARATORS
            for token in qualifier
        ):
            return False
        words = [token.word for token in qualifier]
        return (
            words[0] in vocabulary.QUALIFIER_PREPOSITIONS
            or self.suffix.lstrip().startswith("(")
            or set(words) <= vocabulary.AUXILIARY_VERBS | vocabulary.FILLERS
            # Other languages put the modifier after the noun: "mot de passe wifi".
            or (len(words) == 1 and (connector not in ("is", "was", ":") or not self.keyword.startswith("pass")))
        )

    def _parse_value(self, qualifier: list[_Token], connector: str, tokens: list[_Token]) -> Span | None:
        while (
            tokens and not tokens[0].is_quoted and tokens[0].word in ("\n", *vocabulary.SEPARATORS, *vocabulary.FILLERS)
        ):
            if tokens[0].text == "\n" and len(_take_clause(tokens[1:])) > 1:
                return None
            tokens = tokens[1:]
        # A remark on the spelling precedes the value: "is all lowercase: sunflower".
        if len(tokens) > 3 and tokens[2].text == ":" and tokens[0].word in ("all", "one", "as"):
            tokens = tokens[3:]
        if not tokens or _is_excluded(tokens[0].text):
            return None
        first_token, is_direct = tokens[0], self._is_direct_qualifier(qualifier, connector)
        if digits := re.match(r"\d{1,4}(?:[ -]\d{1,4}){1,5}\b", self.text[first_token.span[0] : self.window_end]):
            is_code = is_direct and sum(map(str.isdecimal, digits[0])) >= 4
            return (first_token.span[0], first_token.span[0] + digits.end()) if is_code else None
        if first_token.is_quoted:
            is_message = first_token.word in vocabulary.PREDICATES or (
                " " in first_token.text and "passw" in first_token.word
            )
            is_distinctive = " " not in first_token.text and _is_distinctive(first_token.text)
            return first_token.span if is_distinctive or (is_direct and not is_message) else None
        if _is_distinctive(first_token.text):
            is_year = re.fullmatch(r"(?:19|20)\d\d", first_token.text) and connector in ("in", "en", "a")
            is_loose_number = (
                first_token.text.isdecimal() and not is_direct and connector not in ("it's", "it’s", "its")
            )
            return None if is_year or is_loose_number else first_token.span
        # A label that precedes another label has no value.
        if not is_direct or (self.text.startswith(":", first_token.span[1]) and connector in vocabulary.SEPARATORS):
            return None
        return self._parse_plain_words(qualifier, connector, _take_clause(tokens))

    def _parse_plain_words(self, qualifier: list[_Token], connector: str, clause: list[_Token]) -> Span | None:
        """Match a value that consists of ordinary words: "sunflower", "correct horse battery staple"."""
        determiners = self.prefix.lower().split()[-3:]
        if self.keyword.startswith(("senha", "palavra")):
            determiners = [word for word in determiners if word != "a"]  # The Portuguese definite article.
        articles = [word for word in determiners if word in vocabulary.DETERMINERS]
        is_generic = (
            "if" in determiners
            or (articles and articles[-1] in vocabulary.INDEFINITE_DETERMINERS)
            # A gerund is the subject: "changing your password is wise".
            or (connector in ("is", "was") and re.search(r"(?i)ing (?:my|your|the|our) $", self.prefix))
            or (connector == "s" and re.search(r"\bis\b", self.prefix))
        )
        is_code = connector in ("=", ":=", "=>", "->") and not re.search(r"\w[ -]$", self.prefix)
        if is_generic or is_code or not clause or is_expression(clause[0].text) or self.keyword.endswith("words"):
            return None
        if connector in vocabulary.SEPARATORS and (self._is_source_code(clause[0])):
            return None
        if connector in ("in", "a", "en", "con", "pour", "para", "por", "as") and (len(clause) > 1 or qualifier):
            return None
        is_known = [_is_known_word(token.word, connector) or not token.text[0].isalpha() for token in clause]
        is_separator = connector in vocabulary.SEPARATORS
        if not is_known[0] and len(clause[0].text) >= 3:
            length = is_known.index(True) if True in is_known else len(clause)
            if length < len(clause) and self.kind != "phrase":
                next_word = clause[length].word
                # After a colon, a long clause is an explanation: "Password: Pick one that you can remember".
                if next_word in vocabulary.COMPLEMENT_WORDS or (
                    is_separator and clause[0].text.istitle() and len(clause) > 3
                ):
                    return None
            return clause[0].span[0], clause[length - 1].span[1]
        is_phrase = len(clause) >= 4 and not any(is_known[1:4]) and clause[0].word not in vocabulary.FUNCTION_WORDS
        if is_phrase or (self.kind == "phrase" and is_known.count(False) >= 3 and clause[0].word in ("the", "my", "i")):
            return clause[0].span[0], clause[-1].span[1]
        return None

    def _is_source_code(self, value: _Token) -> bool:
        """Return whether the plain word `value` is a variable, a type or the start of a parameter's description."""
        return (
            is_variable_name(value.text)
            or re.search(r"[({]|\b(?:def|const|let|var|param)\b", self.prefix.rpartition(")")[2]) is not None
            or re.match(r"[,;]\s*(?:\n|$)|[)\]]| = ", self.text[value.span[1] : value.span[1] + 10]) is not None
        )

    def _find_preceding_value(self) -> Span | None:
        """Match "VALUE is the [wifi] KEYWORD" and "use VALUE as the KEYWORD"."""
        following_word = next(iter(re.findall(r"^[ -](\w+)", self.suffix.lower())), "")
        if following_word in vocabulary.HEAD_NOUNS:
            return None
        offset = self.start - len(self.prefix)
        if match := re.search(rf"([!-~]{{4,}}|{_QUOTED}) ?(?:就?是|が|[이가] )[^,.]{{0,10}}$", self.prefix):
            return (offset + match.start(1), offset + match.end(1)) if _is_distinctive(match[1]) else None
        tokens = _tokenize(self.text, offset, self.start)[-7:]
        for index in range(len(tokens) - 1, 0, -1):
            connector, value, modifiers = tokens[index].word, tokens[index - 1], tokens[index + 1 :]
            if connector not in vocabulary.COPULAS and connector not in ("as", "als", "como", "comme", "to", "—"):
                continue
            has_determiner = bool(modifiers) and modifiers[0].word in vocabulary.DEFINITE_DETERMINERS
            if any(token.ends_clause for token in tokens[index - 1 :]) or _is_excluded(value.text):
                return None
            if connector == "to" and not self.keyword.startswith("has"):
                return None
            if value.is_quoted or _is_distinctive(value.text):
                return value.span if has_determiner or len(modifiers) <= 1 else None
            is_subject = index == 1 or (index == 2 and tokens[0].word == "use")
            if self.suffix.startswith(("'s", "’s")):
                return None
            ends_phrase = not following_word or following_word in vocabulary.QUALIFIER_PREPOSITIONS
            is_unknown = len(value.text) >= 4 and not _is_known_word(value.word, connector)
            return value.span if is_subject and has_determiner and ends_phrase and is_unknown else None
        return None

    def _find_nearby_value(self) -> Span | None:
        """Match a word of letters and digits near the keyword in any sentence structure: "I picked X as password"."""
        next_word = "".join(re.findall(r"^ (\w+)", self.suffix.lower()))
        if self.kind not in ("word", "phrase") or next_word in vocabulary.HEAD_NOUNS or self.keyword.endswith("words"):
            return None
        start = max(self.start - 60, self.text.rfind("\n", max(0, self.start - 60), self.start) + 1)
        end = self.end + min(len(self.suffix), 80)
        if re.search(r"[=|{}\[\]<>_]|\w\(", self.text[start:end]):
            return None  # Source code or a table.
        pattern = r"(?<!\S)[\"'“«(]?([A-Za-z0-9!@#$%^&*]{6,})[\"'”»).,;]*(?!\S)"
        for match in re.compile(pattern).finditer(self.text, start, end):
            value = match[1]
            is_truncated = match.end() == end and self.text[end : end + 1].isalnum()
            if re.search("[a-z]", value) and re.search(r"\d", value) and _is_distinctive(value) and not is_truncated:
                return match.span(1)
        return None

    def _find_cjk_value(self) -> Span | None:
        """Match a Chinese, Japanese or Korean statement, in which spaces do not delimit the value."""
        if self.kind != "cjk" and not re.match(f" ?[{_CJK}]", self.suffix):
            return None
        if re.match(r" ?(?:管理|マネージャ|관리|学|學|长度|策略|规则)", self.suffix):
            return None
        pattern = rf"((?:[{_CJK} ,:=、]|\([^)]{{0,20}}\)){{0,16}}?)({_QUOTED}|[!#-&*+\-./0-9?-Z^_a-z~]{{4,}})(.{{0,3}})"
        if match := re.match(pattern, self.suffix):
            gap, remainder = match[1].strip(), match[3].strip()
            is_quoted = re.fullmatch(_QUOTED, match[2]) is not None
            value = match[2][1:-1] if is_quoted else match[2].rstrip(".!?")
            has_connector = re.search(r"(?:[是为為成叫は는은:=]|[を를을]$)[,、]?$", gap) is not None
            is_location = re.match(r"[年月位자년]|文字|桁|에|[でに][保管]|生成|里|中", remainder)
            is_value = has_connector or (_is_distinctive(value) and (len(gap) <= 4 or not value.isdecimal()))
            if is_value and value and not is_location and not gap.endswith("在") and not _is_excluded(value):
                start = self.end + match.start(2) + is_quoted
                return start, start + len(value)
        return self._find_native_script_value()

    def _find_native_script_value(self) -> Span | None:
        """Match an unquoted value in the script of the sentence: "密码是芝麻开门"."""
        match = re.match(
            r"(?:是|改成|改为|:) ?([\u4e00-\u9fff]{3,12})(?:$|[,!])"
            r"|は([\u3041-\u30ff]{3,12})です|[는은] ([가-힣]{2,12}?)(?:입니다|이에요|예요|이야)",
            self.suffix,
        )
        if not match or not match.lastindex or re.search(vocabulary.CJK_PREDICATE_PATTERN, match[match.lastindex]):
            return None
        return self.end + match.start(match.lastindex), self.end + match.end(match.lastindex)
