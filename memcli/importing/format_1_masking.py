"""The secret masking of format 1. Stored fingerprints are digests of its output, so it must never change."""

import re
from functools import cache

_MASK = "[secret]"

_START = r"(?:(?<![A-Za-z0-9_])|(?<=\\[nt]))"
_PATTERNS: tuple[tuple[tuple[str, ...], str], ...] = (
    (
        ("PRIVATE KEY",),
        r"-----BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY-----(?:\r?\n[^\s-]++){1,400}+\r?\n-----END [A-Z0-9 ]{0,30}-----",
    ),
    (
        ("PRIVATE KEY",),
        r"-----BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?-----"
        r"(?:(?:[\s>]|\\[rn])*+(?:Proc-Type|DEK-Info|Version|Comment): [^\n\\]{0,100}+){0,4}"
        r"(?:(?:[\s>\"',]|\\[rn])*+[A-Za-z0-9+/=]{16,}+)++"
        r"(?:(?:(?:[\s>\"',]|\\[rn])*+[A-Za-z0-9+/=]++){0,2}"
        r"(?:[\s>\"',]|\\[rn])*+-----END [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?-----)?",
    ),
    (("AGE-SECRET-KEY-",), r"AGE-SECRET-KEY-1[A-Z0-9]{50,}"),
    (("sk-",), _START + r"sk-(?:(?:proj|ant|svcacct|admin|or)-|(?=[\w-]{0,40}?[A-Za-z0-9]{20}))[\w-]{20,}"),
    (("k_live_", "k_test_", "whsec_"), _START + r"(?:[sr]k_(?:live|test)|whsec)_[A-Za-z0-9]{16,}"),
    (("ghp_", "gho_", "ghu_", "ghs_", "ghr_"), _START + r"gh[pousr]_[A-Za-z0-9]{30,}"),
    (("github_pat_",), _START + r"github_pat_\w{30,}"),
    (("glpat-",), _START + r"glpat-[\w-]{20,}(?:\.\w{2}\.\w{9})?"),
    (("AKIA", "ASIA"), _START + r"(?:AKIA[A-Z0-9]{16}|ASIA(?=[A-Z]{0,15}\d)[A-Z0-9]{16})(?![A-Za-z0-9])"),
    (
        ("ccess_key", "CCESS_KEY", "ccessKey"),
        r"(?P<keep>(?i:secret_?access_?key)[\"']?\s{0,3}[=:]\s{0,3}[\"']?)[A-Za-z0-9+/]{40,}",
    ),
    (("AccountKey=",), r"(?P<keep>AccountKey=)[A-Za-z0-9+/]{60,}={0,2}"),
    (("AIza", "ya29.", "GOCSPX-"), _START + r"(?:AIza[\w-]{35,}|ya29\.[\w-]{30,}|GOCSPX-[\w-]{24,})"),
    (("xox", "xapp-"), _START + r"(?:xox[abeprs]|xapp)-\d[A-Za-z0-9-]{10,}"),
    (("hooks.slack.com",), r"(?P<keep>hooks\.slack\.com/services/)T\w{6,20}/B\w{6,20}/\w{20,}"),
    (("/api/webhooks/",), r"(?P<keep>discord(?:app)?\.com/api/webhooks/\d{15,22}/)[\w-]{50,}"),
    (("hf_", "npm_", "gsk_", "r8_"), _START + r"(?:hf|npm|gsk|r8)_[A-Za-z0-9]{30,}"),
    (("xai-", "pplx-"), _START + r"(?:xai|pplx)-[A-Za-z0-9]{40,}"),
    (("pypi-AgE",), _START + r"pypi-AgE[\w-]{40,}"),
    (("_v1_", "shpat_"), _START + r"(?:do[opr]_v1_[a-f0-9]{64}|shpat_[a-f0-9]{32})"),
    (("SG.",), _START + r"SG\.[\w-]{22}\.[\w-]{43}"),
    ((":AA",), r"(?<!\d)\d{8,10}:AA[\w-]{33,}"),
    (("eyJ",), _START + r"(?<!-)eyJ[\w-]{8,}+\.eyJ[\w-]{8,}+\.[\w-]{10,}"),
    (("earer ",), r"(?P<keep>\b[Bb]earer )(?=[\w.~+/-]{0,40}\d)[\w.~+/-]{23,}[\w=]=?"),
    (("://",), r"(?P<keep>://[^\s:/@\"'<>]{0,64}:)(?![\[$<{*])[^\s/@\"'<>?#,]{3,128}(?=@[\w.-])"),
)


def mask_as_format_1(text: str) -> str:
    """Return `text` as release 0.1.0 masked it."""
    total_count = 0
    while _compile_keywords().search(text):
        previous_count = total_count
        for keywords, pattern in _PATTERNS:
            if any(keyword in text for keyword in keywords):
                text, match_count = _compile_pattern(pattern).subn(_replace_match, text)
                total_count += match_count
        if total_count == previous_count:
            break
    return text


def _replace_match(match: re.Match[str]) -> str:
    return match.groupdict().get("keep", "") + _MASK


@cache
def _compile_keywords() -> re.Pattern[str]:
    return re.compile("|".join(re.escape(keyword) for keywords, _ in _PATTERNS for keyword in keywords))


@cache
def _compile_pattern(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern, re.ASCII)
