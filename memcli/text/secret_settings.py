"""Secrets that are identified by the name of their setting, option, header, element or column."""

import re
from collections.abc import Iterator
from string import ascii_letters, digits
from typing import Literal

from memcli.text.normalized_view import Span
from memcli.text.password_vocabulary import FUNCTION_WORDS, PREDICATES
from memcli.text.placeholders import is_expression, is_placeholder, is_variable_name
from memcli.text.secret_formats import SecretPattern
from memcli.text.table_columns import find_column_cells

type _SecretKind = Literal["password", "key", "generic_key"]

# Bounds on the context that is read for one candidate, which keep the total time linear.
_MAX_PREFIX_LENGTH = 120
_MAX_CHECKED_LENGTH = 160

_KEYWORD_SUBSTRINGS = ("pass", "pw", "psk", "secret", "token", "key", "auth", "cred", "sig")
_NAME_SUFFIX = r"(?:[_.-]?(?:base|data|value|prod|production|dev|staging|live|test|old|new|confirmation|\d{1,2}))?"
_KEYWORD = r"(?:pass(?:word|wd|phrase)?|pwd?|psk|secret|token|key|auth(?:orization)?|credentials?|sig(?:nature)?)"
# Matched against lower-case text.
_ASSIGNMENT = (
    rf"(?:{_KEYWORD}{_NAME_SUFFIX}|password_\w{{1,30}})"
    rf"(?P<quote>\\{{0,7}}[\"']\]?|&quot;|\*\*|)(?: \[[^\]\n]{{0,30}}\])?[ \t]{{0,60}}+"
    r"(?P<operator>: ?&?(?:str|string) ?=|:-(?=[^\s}]{1,80}\})|=>|[:?]?=(?!=)|:(?!:)|%3d|(?<= )is(?= ))"
    r"(?:\*\*(?= ))?(?:[ \t]?[|>]-?\r?\n|\r?\n(?=[ \t]{0,60}+[\"'][^\n\"']{1,200}[\"'],?\r?\n))?[ \t]{0,60}+"
)
_QUOTED_VALUE = (
    r"[bru@]?(?:\"\"\"|''')(?P<triple>[^\n\"']{1,4096}+)"
    r"|[bru@]?(?P<quote>[\"'`])(?P<plain>(?:(?!(?P=quote))[^\\\n]|\\.){0,4096}+)(?P=quote)"
    r"|(?P<escape>\\{1,7}[\"']|&quot;)(?P<escaped>[^\n]{0,512}?)(?<!\\)(?P=escape)"
)
_KEY_QUALIFIER = (
    r"api|access|secret|private|auth|encryption|signing|licen[sc]e|master|app|application|client|account|subscription"
    r"|shared|service|admin|consumer|session|functions"
)
# Before a bare keyword, these words show that a person is writing a note: "wifi password=x".
_NOTE_PREFIX = r"(?i)\b(?:wi-?fi|wlan|my|the|our|router|guest|e-?mail|laptop|bank|new)[ -]$"
_CONFIGURATION_LINE = r"(?m)^[+\- ]*(?:host(?:name)?|port|database|db|dbname|server|driver|[a-z]+_[a-z_]+):(?: |$)"

_NAME = rf"(?P<name>[\w.:-]{{0,60}}(?i:{_KEYWORD}))"
_VALUE = r"(?P<value>(?<=')[^'\n]{1,256}+|(?<=\")[^\"\n]{1,256}+|[^\s\"'`]{1,4096}+)"
_ARGUMENT = rf"(?:\\?[\"'])?(?!-){_VALUE}"
_OPTIONS = r"\b(?:[^\n|;&]|(?<=\\)\n){0,200}?\s"

# `substrings` are matched against lower-case text. With a `name` group, the value must suit the kind of that name.
_CONTEXT_PATTERNS = (
    # XML elements and attributes, property lists, name-value pairs in YAML or JSON, and two-argument calls.
    SecretPattern(
        ("</",),
        rf"<{_NAME}(?: [^<>]{{0,100}})?>\s{{0,40}}(?:<!\[CDATA\[)?(?P<value>[^<\n]{{1,4096}}?)(?:\]\]>)?\s{{0,40}}</",
    ),
    SecretPattern(("</",), rf"<\w{{1,30}} (?:name|key)=\"{_NAME}\">(?P<value>[^<\n]{{1,4096}}+)</"),
    SecretPattern(("</key>",), rf"<key>{_NAME}</key>\s{{0,40}}<string>(?P<value>[^<\n]{{1,4096}}+)<"),
    SecretPattern(
        ("value=", "value:", 'value":'),
        rf"\b(?i:key|name)\"?[=:] ?[\"']?{_NAME}[\"']?,?[\s+-]{{1,60}}\"?[Vv]alue\"?[=:] ?{_ARGUMENT}",
    ),
    SecretPattern(
        ("define(", "setenv(", "setproperty(", "put("),
        rf"(?:define|[Ss]etenv|setProperty|\.put)\( ?[\"']{_NAME}[\"'], ?[\"']{_VALUE}",
    ),
    # Options and directives whose value follows a space.
    SecretPattern(("--",), rf"(?<![\w-])--(?!no-|ask-){_NAME}(?: +|\", ?(?=\")){_ARGUMENT}"),
    SecretPattern((" set ", "env ", "setx "), rf"(?:\bconfig(?:ure)? set|\bENV|\bsetenv|\bsetx) +{_NAME} +{_ARGUMENT}"),
    SecretPattern(("requirepass", "masterauth"), rf"(?m)(?:^[+#-]?|--)(?:requirepass|masterauth) +{_ARGUMENT}"),
    SecretPattern(("-password ", "pass "), rf" -(?:Password|storepass|keypass) +{_ARGUMENT}"),
    SecretPattern(("pass:",), rf" -(?:pass(?:in|out|word)?) +[\"']?pass:{_VALUE}"),
    # Programs with a short password option.
    SecretPattern(("mysql", "mariadb", "7z"), rf"\b(?:mysql(?:dump|admin|sh)?|mariadb|7z){_OPTIONS}-p{_ARGUMENT}"),
    SecretPattern(("sshpass",), rf"\bsshpass +-p *{_ARGUMENT}"),
    SecretPattern(
        (" -p ",), rf"\b(?:(?:docker|podman|az|oc|helm registry) login|mongo(?:sh|dump)){_OPTIONS}-p +{_ARGUMENT}"
    ),
    SecretPattern(
        ("sqlcmd", "zip ", "mosquitto_"), rf"\b(?:sqlcmd|(?:un)?zip|mosquitto_[ps]ub){_OPTIONS}-P +{_ARGUMENT}"
    ),
    SecretPattern(("ldap",), rf"\bldap[a-z]{{3,6}}{_OPTIONS}-w +{_ARGUMENT}"),
    SecretPattern(("chpasswd",), rf"\becho [\"']?[\w.-]{{1,40}}:{_VALUE}[\"']? ?\| ?(?:sudo )?chpasswd"),
    SecretPattern(("redis-cli",), rf"\bredis-cli{_OPTIONS}-a +{_ARGUMENT}"),
    SecretPattern(
        ("curl",), rf"\bcurl{_OPTIONS}(?:-[a-zA-Z]{{0,4}}u *|--(?:proxy-)?user[ =])[\"']?[^\s:\"']{{0,80}}:{_ARGUMENT}"
    ),
    SecretPattern(("sudo -s", "-stdin"), rf"\becho {_ARGUMENT}[\"']? ?\| ?(?:sudo -S|[^\n]{{0,100}}--password-stdin)"),
    SecretPattern(("convertto-securestring",), rf"ConvertTo-SecureString (?:-String )?[\"']{_VALUE}"),
    SecretPattern(
        ("htpasswd",), rf"\bhtpasswd +-[A-Za-z]{{0,4}}b[A-Za-z]{{0,4}} +\S{{1,100}} +\S{{1,100}} +{_ARGUMENT}"
    ),
    SecretPattern(("smbclient",), rf"\bsmbclient{_OPTIONS}-U +[^\s%]{{1,80}}%{_VALUE}"),
    SecretPattern(("auth=(", "basicauth("), rf"(?:auth=|BasicAuth)\([\"'][^\"'\n]{{1,80}}[\"'], ?[\"']{_VALUE}"),
    # A Go data source name, a token as the user name of a URL, and a Wi-Fi QR code.
    SecretPattern(("@tcp(",), r"\w:(?P<value>[^\s:\"']{3,128})@tcp\("),
    SecretPattern(("@",), r"https?://(?=[A-Za-z]{0,19}\d)(?P<value>[A-Za-z0-9]{20,128})@"),
    SecretPattern(("wifi:",), r"WIFI:(?:[A-Z]:[^;\n]{0,64};){0,4}P:(?P<value>[^;\n]{1,64});"),
    # SQL, .netrc and .pgpass.
    SecretPattern(("identified ",), rf"(?:IDENTIFIED (?:WITH \w{{1,40}} )?BY [\"']|identified by '(?=\S+';)){_VALUE}"),
    SecretPattern(("password '",), rf"(?i:\b(?:create|alter) (?:user|role)\b[^\n;]{{0,100}} password) '{_VALUE}"),
    SecretPattern(
        ("machine ", "default"),
        r"(?m)(?:(?:\bmachine +\S{1,100}|^default)\s{1,20}login +\S{1,100}|^machine +\S{1,100})"
        rf"\s{{1,20}}password +(?!is\b){_ARGUMENT}",
    ),
    SecretPattern((":5432:",), r"(?m)^[\w.*-]{1,100}:5432:[\w*-]{1,64}:[\w*-]{1,64}:(?P<value>\S+)"),
    # HTTP headers.
    SecretPattern(
        ("authorization",),
        r"(?i:authorization\\?[\"']?[:=,] ?\\?[\"']?(?:basic|bearer|token|bot|api-?key)) "
        r"(?![A-Za-z][a-z]*\b(?![+/=.-])|[A-Z_]+\b)(?P<value>[\w.~+/=-]{7,}[\w=])",
    ),
    SecretPattern(
        ("cookie:",),
        r"\b(?i:cookie:[^\n]{0,300}?(?:sess(?:ion)?(?:_?id)?|sid))=(?P<value>[\w%.+/=-]{12,})",
    ),
)
_CONTEXT_SUBSTRINGS = tuple({substring for substrings, _ in _CONTEXT_PATTERNS for substring in substrings})


def find_named_secrets(text: str) -> list[Span]:
    """Return the spans of the values that their context identifies as secrets. The spans may overlap."""
    lowercase_text = text.replace("İ", "I").lower()
    spans = list(_find_context_values(text, lowercase_text))
    if ("=" in text or ":" in text or " is " in text or "%3d" in lowercase_text) and any(
        substring in lowercase_text for substring in _KEYWORD_SUBSTRINGS
    ):
        spans += _find_assigned_values(text, lowercase_text)
    if "\n" in text and any(substring in lowercase_text for substring in ("password", "secret", "token", "key")):
        for delimiter in ",;\t":
            spans += [
                (start, end)
                for start, end in find_column_cells(text, delimiter, _is_secret_header)
                if " " not in text[start:end] and text[start - 1] != " " and not is_expression(text[start:end])
            ]
    return spans


def _is_secret_header(header: str) -> bool:
    pattern = r"(?:\w+_)?password|secret[ _]access[ _]key|client[ _]secret|api[ _]?key|access[ _]token"
    return re.fullmatch(pattern, header.lower()) is not None


def _find_context_values(text: str, lowercase_text: str) -> Iterator[Span]:
    if not any(map(lowercase_text.__contains__, _CONTEXT_SUBSTRINGS)):
        return
    for substrings, pattern in _CONTEXT_PATTERNS:
        if not any(substring in lowercase_text for substring in substrings):
            continue
        for match in re.finditer(pattern, text, re.ASCII):
            name, value = match.groupdict().get("name", "password"), match["value"].rstrip("\\")
            is_prose = value.rstrip(".,") in FUNCTION_WORDS or value.rstrip(".,") in ("option", "flag", "argument")
            if not is_prose and _is_secret_value(name, _classify_name(name), value):
                yield match.start("value"), match.start("value") + len(value)


def _classify_name(name: str) -> _SecretKind | None:
    """Return the kind of secret that a setting called `name` holds, or None if it holds none."""
    words = re.sub(r"(?<=[a-z0-9])(?=[A-Z])|[\W_]+", " ", name).lower().strip()
    words = re.sub(_NAME_SUFFIX.replace("[_.-]", " ") + "$", "", words, count=1)
    if re.search(r"\b(?:public|pub|publishable|page|next|csrf|show|has|is|use|require|allow|forgot|max|min)\b", words):
        return None
    if re.search(r"\bpassword (?:for \w+|read ?only|admin|root|main|primary|replica|db|ro|rw)$", words):
        return "password"
    if re.search(r"pass(?:word|wd|phrase)$|(?:\b|db|ssh)(?:pass|pwd?|psk)$|\w secret$|secret ?key$", words):
        return "password"
    if re.search(rf"(?:secret|token|\bauth|authorization|credentials?|(?:{_KEY_QUALIFIER}) ?key)$", words):
        return "key"
    return "generic_key" if re.search(r"\b(?:key|sig|signature)$", words) else None


def _is_secret_value(name: str, kind: _SecretKind | None, value: str) -> bool:
    value = value[:_MAX_CHECKED_LENGTH]
    if kind is None or len(value) < 3 or is_placeholder(value):
        return False
    if kind != "password":
        # An API key or an environment variable's token need not look random.
        is_explicit = kind == "key" and re.search(r"(?i:api[_-]?(?:key|token))$|_(?:KEY|TOKEN)$", name) is not None
        is_word = len(value) >= 8 and value.isalnum() and (value.islower() or value.isdecimal())
        return (is_explicit and is_word) or _is_random(value, 20 if kind == "generic_key" else 8)
    if name.lower().endswith("pwd") and value.startswith("/"):
        return False  # The working directory.
    if re.search(r"(?i)pass$", name) and not re.search(r"(?i)db|sql|smtp|mail|user|admin|ftp|ssh|redis|auth", name):
        return len(value) >= 6 and not value.isdecimal() and (name.isupper() or not value.isalpha())
    # A label or a message in a translation file: "password": "Enter a password".
    return not (
        " " in value and (value == value.capitalize() or re.search(r"(?i)password|\b(?:is|must|required)\b", value))
    )


def _is_random(value: str, min_length: int) -> bool:
    """Return whether `value` is one ASCII word with both letters and digits, or a long one with irregular case."""
    if len(value) < min_length or not re.fullmatch(r"[!-~]+", value) or "://" in value:
        return False
    if re.search(r"\d", value) and re.search(r"[A-Za-z]", value):
        return True
    return len(value) >= 20 and (
        len(re.findall(r"[a-z][A-Z]", value)) >= len(value) / 7 or bool(re.fullmatch("[a-z]+", value))
    )


def _find_assigned_values(text: str, lowercase_text: str) -> Iterator[Span]:
    masked_until = 0
    for match in re.finditer(_ASSIGNMENT, lowercase_text):
        if match.start() >= masked_until and (span := _Assignment(text, match).find_secret()):
            masked_until = span[1]
            yield span


class _Assignment:
    """A name that ends with a keyword, its operator and its value: `DB_PASSWORD=x`, `"token": "x"`."""

    def __init__(self, text: str, match: re.Match[str]) -> None:
        self.text, self.value_start, self.operator = text, match.end(), match["operator"]
        name_end = match.start("quote")
        line = re.split(r"\n|\\n", text[max(0, name_end - _MAX_PREFIX_LENGTH) : name_end])[-1]
        # `prefix` is the part of the line that precedes `name`.
        self.prefix = line.rstrip(ascii_letters + digits + "_.-")
        self.name = line[len(self.prefix) :]
        self.is_name_quoted = match["quote"] not in ("", "**")
        self.is_compact = self.operator in ("=", "%3d") and self.value_start - name_end == len(self.operator)
        self.is_query = self.is_compact and self.prefix.endswith(("?", "&", "&amp;", "%"))
        self.starts_line = re.fullmatch(r"[\s\d#;>|:/+-]*(?:export |set )?", self.prefix) is not None

    def find_secret(self) -> Span | None:
        """Return the span of the value if it is a secret in a setting."""
        kind = self._classify_setting()
        if kind is None:
            return None
        quoted_match = re.compile(_QUOTED_VALUE).match(self.text, self.value_start)
        if kind == "password" and not self._is_setting(is_value_quoted=quoted_match is not None):
            return None
        span = self._get_quoted_span(quoted_match) if quoted_match else self._get_unquoted_span(kind)
        if span is None:
            return None
        value = self.text[span[0] : span[1]]
        is_prose = self.name in ("secret", "token") and self.operator == ":" and re.search(r"[A-Za-z] $", self.prefix)
        if (self.operator == "is" or is_prose) and not _is_random(value, 20):
            return None
        return span if _is_secret_value(self.name, kind, value) else None

    def _classify_setting(self) -> _SecretKind | None:
        kind = _classify_name(self.name)
        if self.name.lower() == "secret" and (self.is_name_quoted or self.is_compact):
            return "password"
        if kind != "generic_key":
            return kind
        if re.search(rf"(?i)\b(?:{_KEY_QUALIFIER}) $", self.prefix):
            return "key"
        # Most keys index a map or a cache. They are credentials in a query string or an environment variable.
        is_variable = self.name.isupper() and not re.search("CACHE|SORT|PRIMARY|PARTITION|SITE|S3|OBJECT", self.name)
        return kind if self.is_query or (is_variable and self.operator != "is") else None

    def _is_setting(self, *, is_value_quoted: bool) -> bool:
        """Return whether this is configuration syntax. Otherwise it is a note, which `find_passwords` handles."""
        if self.operator == "is":
            return False
        if self.is_name_quoted or re.search(r"^--|[A-Za-z0-9][_.][A-Za-z_]|[a-z](?:Pass|Pwd|Secret)|^_\w", self.name):
            return True
        if self.operator != ":":
            is_note = re.search(_NOTE_PREFIX, self.prefix) is not None
            return not is_note and (self.is_compact or self.starts_line or is_value_quoted)
        if re.search(r"[{(] ?$|\{.*, ?$|['\"], ?$", self.prefix) and (is_value_quoted or "{" in self.prefix):
            return True
        if self.name.startswith("X-") or re.fullmatch(r"[A-Z]+PASSWORD", self.name):
            return True
        if not (self.name.islower() and self.starts_line):
            return False
        nearby_lines = self.text[max(0, self.value_start - 200) : self.value_start + 200]
        is_indented = re.fullmatch(r"[\d#>+-]*\s{2,}", self.prefix) or (self.prefix == "\t")
        return bool(is_indented or re.search(_CONFIGURATION_LINE, nearby_lines))

    def _get_quoted_span(self, quoted_match: re.Match[str]) -> Span | None:
        group = next(name for name in ("triple", "plain", "escaped") if quoted_match[name] is not None)
        # In `input("db_password: ")`, the quote closes a string that contains the name.
        closes_string = (
            quoted_match["quote"] and self.prefix.count(quoted_match["quote"]) % 2 and not self.is_name_quoted
        )
        return None if closes_string and re.match(r"[\s),;+.]", quoted_match[group]) else quoted_match.span(group)

    def _get_unquoted_span(self, kind: _SecretKind) -> Span | None:
        start = self.value_start + self.text.startswith(("'", '"'), self.value_start)
        if start > self.value_start and self.prefix.count(self.text[self.value_start]) % 2:
            return None
        pattern = self._get_value_pattern()
        head = re.compile(pattern).match(self.text, start, start + _MAX_CHECKED_LENGTH)
        if head is None or is_placeholder(head[0]) or is_expression(head[0]):
            return None
        is_literal = self.is_query or (self.is_compact and not head[0].endswith((",", ")")))
        if not is_literal and is_variable_name(head[0]):
            return None
        if len(head[0]) == _MAX_CHECKED_LENGTH and _is_secret_value(self.name, kind, head[0]):
            head = re.compile(pattern).match(self.text, start) or head
        is_whole_line = self.starts_line and kind == "password"
        value = head[0].rstrip(",;" if is_whole_line else ",;:.)}]*")
        end = start + len(value)
        remainder = self.text[end : end + _MAX_CHECKED_LENGTH].partition("\n")[0].rstrip()
        if head[0].startswith(("(", "[")) or (self.is_name_quoted and not re.search(r"\d", value)):
            return None
        if kind == "password" and re.fullmatch(r"[A-Za-z_]+\)*", value):
            return self._get_plain_word_span((start, end), remainder)
        return start, end

    def _get_value_pattern(self) -> str:
        """Return the pattern of an unquoted value. Its delimiters depend on the surrounding syntax."""
        if self.is_query:
            return r"(?:(?!%26)[^\s\"'`&#<>\\])+"
        if self.is_compact and re.search(r"=[^;]*; ?$", self.prefix):
            return r"[^\s\"'`;][^\n\"'`;=]{0,60}(?=;)|[^\s\"'`;]+"
        if self.starts_line and not self.is_name_quoted:
            return r"(?:(?!\\[nr]|[;&]\w[\w ]{0,30}=|[\"'`](?!\w))\S)+"
        return r"(?:(?!\\[nr\"]|[;&,]\w[\w ]{0,30}=|</)[^\s\"'`\u3000-\u303f\uff00-\uffef])+"

    def _get_plain_word_span(self, span: Span, remainder: str) -> Span | None:
        """Decide on an unquoted word without digits, which may be a variable or the start of a description."""
        word = self.text[span[0] : span[1]]
        is_argument = (
            word.endswith(")") or remainder.startswith((",", ")")) or (remainder == ";" and not self.is_compact)
        )
        if is_argument or re.match(r"(?:self|this)\.", self.name) or word.lower() in FUNCTION_WORDS:
            return None
        if self.is_compact:
            return span
        if not remainder or re.match(r"\s+[#;]|\s*\}|\\n", remainder):
            return None if word.lower() in PREDICATES else span
        is_phrase = (
            word.islower() and re.fullmatch(r"(?: [a-z]+)+", remainder) and FUNCTION_WORDS.isdisjoint(remainder.split())
        )
        return (span[0], span[1] + len(remainder)) if is_phrase and "password" not in remainder else None
