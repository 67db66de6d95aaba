"""Token formats that identify a secret without context. `docs/secrets.md` credits their source."""

from typing import NamedTuple


class SecretPattern(NamedTuple):
    """A regular expression that is tried only on text that contains one of `substrings`.

    The secret is the group named `value` if there is one, and otherwise the whole match.
    """

    substrings: tuple[str, ...]
    pattern: str


# A token starts a word, or follows an escaped line end, a percent-encoded character or an ANSI colour sequence.
_START = r"(?:(?<![A-Za-z0-9])|(?<=\\[nrt])|(?<=%[0-9A-Fa-f]{2})|(?<=[\[;]\dm)|(?<=[\[;]\d\dm)|(?<=\[[mK]))"


def _build_prefixed_pattern(prefixes: str, body: str) -> SecretPattern:
    """Return the pattern of a token that consists of one of the space-separated literal `prefixes` and `body`."""
    alternatives = "|".join(prefixes.replace(".", r"\.").split())
    return SecretPattern(tuple(prefixes.split()), f"{_START}(?:{alternatives}){body}")


# Import fingerprints digest masked text, so a change to the extent of a match makes stored turns look new.
TOKEN_FORMATS = (
    # A whole private key block, even a shortened one: lines without spaces, up to the END line.
    SecretPattern(
        ("PRIVATE KEY",),
        r"-----BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY-----(?:\r?\n[^\s-]++){1,400}+\r?\n-----END [A-Z0-9 ]{0,30}-----",
    ),
    # A block that is truncated, quoted, indented or on one line. Full-length lines may also have a comment marker,
    # a diff marker or a line number.
    SecretPattern(
        ("PRIVATE KEY",),
        r"-----BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?-----"
        r"(?:(?:[\s>]|\\[rn])*+(?:Proc-Type|DEK-Info|Version|Comment): [^\n\\]{0,100}+){0,4}"
        r"(?:(?:[\s>\"',]|\\[rn])*+[A-Za-z0-9+/=]{16,}+|(?:\\[rn]|[^A-Za-z\[]){1,40}?[A-Za-z0-9+/=]{60,}+)++"
        r"(?:(?:(?:[\s>\"',]|\\[rn])*+[A-Za-z0-9+/=]++){0,2}"
        r"(?:[\s>\"',]|\\[rn])*+-----END [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?-----)?",
    ),
    SecretPattern(
        ("Private-Lines: ",), r"Private-Lines: \d+\s+(?P<value>(?:[\w+/=]{64}\r?\n(?!Private-))*+[\w+/=]{4,}+)"
    ),
    SecretPattern(("AGE-SECRET-KEY-",), r"AGE-SECRET-KEY-1[A-Z0-9]{50,}"),
    # OpenAI, Anthropic and compatible services. The run of 20 alphanumerics excludes "sk-learn-is-a-library".
    _build_prefixed_pattern("sk-", r"(?:(?:proj|ant|svcacct|admin|or)-|(?=[\w-]{0,40}?[A-Za-z0-9]{20}))[\w-]{20,}"),
    # Stripe.
    _build_prefixed_pattern("sk_live_ sk_test_ sk_prod_ rk_live_ rk_test_ rk_prod_ whsec_", r"[A-Za-z0-9]{16,}"),
    # GitHub and GitLab.
    _build_prefixed_pattern("ghp_ gho_ ghu_ ghs_ ghr_", r"[A-Za-z0-9]{30,}"),
    _build_prefixed_pattern("github_pat_", r"\w{30,}"),
    _build_prefixed_pattern("glpat- gldt- glrt- glptt-", r"[\w-]{20,}(?:\.\w{2}\.\w{9})?"),
    # AWS: a secret key beside its key id, a key id, a labelled secret key, and Bedrock.
    SecretPattern(("AKIA",), r"AKIA[A-Z0-9]{16}[\s,;:|\"']{1,8}(?P<value>[A-Za-z0-9+/]{40})(?![A-Za-z0-9+/])"),
    _build_prefixed_pattern("AKIA ASIA", r"(?:(?<=AKIA)|(?=[A-Z]{0,15}\d))[A-Z0-9]{16}(?![A-Za-z0-9])"),
    SecretPattern(
        ("ccess_key", "CCESS_KEY", "ccessKey"),
        r"(?i:secret_?access_?key)[\"']?\s{0,3}[=:]\s{0,3}[\"']?(?P<value>[A-Za-z0-9+/]{40,})",
    ),
    _build_prefixed_pattern("ABSK", r"[A-Za-z0-9+/]{109,}={0,2}"),
    # Azure Storage and Entra.
    SecretPattern(("AccountKey=",), r"AccountKey=(?P<value>[A-Za-z0-9+/]{60,}={0,2})"),
    SecretPattern(("Q~",), _START + r"[\w~.]{3}\dQ~[\w~.-]{30,}[\w~-]"),
    # Google.
    _build_prefixed_pattern("AIza", r"[\w-]{35,}"),
    _build_prefixed_pattern("ya29.", r"[\w-]{30,}"),
    _build_prefixed_pattern("GOCSPX-", r"[\w-]{24,}"),
    # Slack, Discord and Teams.
    SecretPattern(("xox", "xapp-"), _START + r"(?:xox[abeoprs]|xapp)-\d[A-Za-z0-9-]{10,}"),
    SecretPattern(
        ("hooks.slack.com",),
        r"hooks\.slack\.com/(?:services|workflows|triggers)/(?P<value>T\w{6,20}/(?:B\w{6,20}/\w{20,}|[\w/]{30,}))",
    ),
    SecretPattern(("/api/webhooks/",), r"discord(?:app)?\.com/api/webhooks/\d{15,22}/(?P<value>[\w-]{50,})"),
    SecretPattern(("/IncomingWebhook/",), r"/IncomingWebhook/(?P<value>[a-f0-9]{32}/[\w/-]{36,})"),
    # Hugging Face, npm, Groq, Replicate, Linear, Notion, Readme, RubyGems, Sentry, SonarQube, Clojars, Shippo.
    _build_prefixed_pattern(
        "hf_ npm_ gsk_ r8_ lin_api_ ntn_ rdme_ rubygems_ sntryu_ squ_ sqp_ sqa_ CLOJARS_ shippo_live_ shippo_test_",
        r"[A-Za-z0-9]{30,}",
    ),
    # xAI, Perplexity, Pulumi, Doppler, EasyPost, Artifactory.
    _build_prefixed_pattern("xai- pplx- pul- dp.pt. EZAK EZTK AKCp", r"[A-Za-z0-9]{40,}"),
    # PyPI, Fly.io, Frame.io, OpenShift, Scalingo, Brevo, Typeform, Duffel, Vault.
    _build_prefixed_pattern(
        "pypi-AgE fo1_ fio-u- sha256~ tk-us- xkeysib- tfp_ duffel_live_ duffel_test_ hvs. hvb.", r"[\w-]{40,}"
    ),
    # 1Password service accounts, Sentry organizations, Fly.io macaroons, Atlassian, Facebook.
    _build_prefixed_pattern("ops_eyJ sntrys_eyJ fm2_ ATATT3 EAAM EAAC", r"[\w+/=-]{100,}"),
    _build_prefixed_pattern("A3-", r"[A-Z0-9]{6}-[A-Z0-9]{6}-?[A-Z0-9]{5}(?:-[A-Z0-9]{5}){3}"),
    # DigitalOcean, Shopify, Databricks, Mailgun, Twilio, Mailchimp, Sourcegraph.
    _build_prefixed_pattern("doo_v1_ dop_v1_ dor_v1_", r"[a-f0-9]{64}"),
    _build_prefixed_pattern("shpat_ shpca_ shppa_ shpss_", r"[a-f0-9]{32}"),
    _build_prefixed_pattern("dapi key- SK", r"[a-f0-9]{32}(?![A-Za-z0-9])"),
    SecretPattern(("-us",), _START + r"[a-f0-9]{32}-us\d\d?\b"),
    _build_prefixed_pattern("sgp_", r"(?:[a-f0-9]{16}_|local_)?[a-f0-9]{40,}"),
    # Alibaba, New Relic, Adobe, Square, Dynatrace, SendGrid, Telegram.
    _build_prefixed_pattern("LTAI NRAK- NRII- p8e-", r"[A-Za-z0-9]{20,}"),
    _build_prefixed_pattern("sq0atp-", r"[\w-]{22,}"),
    _build_prefixed_pattern("dt0c01.", r"[A-Za-z0-9]{24}\.[A-Za-z0-9]{64,}"),
    _build_prefixed_pattern("SG.", r"[\w-]{22}\.[\w-]{43}"),
    SecretPattern((":AA",), r"(?<!\d)\d{8,10}:AA[\w-]{33,}"),
    # A JSON Web Token. The lookbehinds allow one attempt per run of word characters, which keeps the time linear.
    SecretPattern(
        ("eyJ",),
        _START + r"(?<!-)(?<![A-Za-z0-9-]_)(?<![\w-]__)eyJ[\w-]{8,}+\.eyJ[\w-]{8,}+\.[\w-]{10,}",
    ),
    SecretPattern(("earer ",), r"\b[Bb]earer (?=[\w.~+/-]{0,40}\d)(?P<value>[\w.~+/-]{23,}[\w=]=?)"),
    # The password of a URL. The user name and the password may contain "@".
    SecretPattern(("://",), r"://[^\s:/\"'<>]{0,64}:(?![\[$<{*])(?P<value>[^\s/\"'<>?#,]{3,128})(?=@[\w.-])"),
    # The same with unescaped delimiters in the password, unless it starts like a port.
    SecretPattern(
        ("://",),
        r"://[\w-]{0,64}:(?![\[$<{*/\\]|(?:\d+|(?i:port))\b)(?P<value>[^\s\"'<>@\[]{3,128}+)(?=@[\w.-])",
    ),
)
