import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from memcli.text.passwords import find_passwords
from memcli.text.secrets import MASK, mask_secrets

# Assembled from parts, so that no scanner takes this file for a leak.
BODY = "a1B2c3D4e5" * 10
TOKENS = [
    "sk-" + BODY[:48],
    "sk-proj-" + "a1_B-" * 20,
    "sk-ant-api03-" + BODY[:90],
    "sk_live_" + BODY[:24],
    "ghp_" + BODY[:36],
    "github_pat_" + BODY[:22] + "_" + BODY[:59],
    "glpat-" + BODY[:20],
    "AKIA" + BODY[:16].upper(),
    "AIza" + BODY[:35],
    "xoxb-" + "1234567890-" + BODY[:24],
    "hf_" + BODY[:34],
    "npm_" + BODY[:36],
    "pypi-AgE" + BODY,
    "lin_api_" + BODY[:40],
    "dapi" + "0a1b" * 8,
    "dop_v1_" + "0a1b" * 16,
    "ATATT3" + BODY * 2,
    "123456789:AA" + BODY[:33],
    f"eyJ{BODY[:20]}.eyJ{BODY[:30]}.{BODY[:43]}",
]
BEGIN, END = (f"-----{word} RSA PRIVATE" + " KEY-----" for word in ("BEGIN", "END"))
KEY = f"{BEGIN}\n{BODY[:64]}\n{BODY[:64]}\nab==\n{END}"


@pytest.mark.parametrize("token", TOKENS)
def test_token_is_masked_in_any_context(token):
    for template in (
        *("use {} here", 'KEY="{}"', "API_KEY={}.", "密钥是{}。", "{}", r"key:\n{}", "see _{}", "next%3D{}"),
        *("ok\x1b[1;31m{}\x1b[0mok", r"\u001b[33m{}\u001b[0m"),
    ):
        assert mask_secrets(template.format(token)) == (template.format(MASK), 1)
    assert mask_secrets(f"\x1b[31m{token[:3]}\x1b[m\x1b[K{token[3:]}") == (f"\x1b[31m{MASK}", 1)


@pytest.mark.parametrize(
    "key",
    [
        KEY,
        KEY.replace("\n", "\\n"),
        KEY.replace("\n", " "),
        KEY.replace("\n", "\nProc-Type: 4,ENCRYPTED\nDEK-Info: AES-128-CBC,AB12\n\n", 1),
        f"{BEGIN}\n{BODY[:64]}",
        f"{BEGIN}\n// {BODY[:64]}\n// {BODY[:64]}",
        *(KEY.replace("\n", separator) for separator in ("\n-", "\n# ", "\n  12\t", "\nkey.pem:3:", '\\n" +\n"')),
        KEY.replace("\n", "\x1b[m\n\x1b[32m+"),
        f"{BEGIN}\nMIIE\nab...cd\n{END}",
    ],
)
def test_private_keys_are_masked_whole(key):
    assert mask_secrets(f"Here:\n{key}\nIs it safe?") == (f"Here:\n{MASK}\nIs it safe?", 1)


PASSWORD_TEMPLATES = [
    "DB_PASSWORD=@@",
    "export SMTP_PASS='@@'",
    "PGPASSWORD=@@ psql -h db",
    "+REDIS_PASSWORD=@@\n-DEBUG=1",
    "[client]\npassword   = @@\nport = 1",
    "db:\n  password: @@ # rotate",
    "host: db\npassword: @@",
    "spring.datasource.password=@@",
    'password = "@@"',
    '{"user": "kim", "password": "@@"}',
    json.dumps(json.dumps({"dbPassword": "@@"})),
    "{ user: 'kim', password: '@@' }",
    "'password' => '@@',",
    '\x1b[34m"password"\x1b[0m: \x1b[32m"@@"\x1b[0m',
    "<password>@@</password>",
    '<add key="SmtpPassword" value="@@" />',
    "- name: DB_PASSWORD\n  value: @@",
    "define('DB_PASSWORD', '@@');",
    "Host=db;Uid=kim;Pwd=@@;Port=1",
    "host=db user=kim password=@@ sslmode=require",
    "machine example.org\n  login kim\n  password @@",
    "postgres://app:@@@db.example.org/x",
    "imap://kim@example.org:@@@mail.example.org",
    "https://example.org/login?user=kim&password=@@&next=1",
    "mysql -u root -p@@ shop",
    "sshpass -p '@@' ssh host",
    "curl -s -u kim:@@ https://example.org",
    "deploy --db-password @@ --force",
    "deploy --password=@@",
    "CREATE USER kim IDENTIFIED BY '@@';",
    "site,username,password\nexample.org,kim,@@",
]
KEY_TEMPLATES = [
    "Authorization: Bearer @@",
    "Authorization: Basic @@",
    "curl -H 'X-Api-Key: @@' https://example.org",
    "Cookie: theme=dark; sessionid=@@",
    "aws_secret_access_key        = @@",
    "AWS Secret Access Key [****abcd]: @@",
    "aws configure set aws_secret_access_key @@",
    "https://example.org/v1?key=@@&q=1",
    "//registry.example.org/:_authToken=@@",
    "WEATHER_KEY=@@",
    "my API key is @@.",
]


@pytest.mark.parametrize("template", PASSWORD_TEMPLATES)
def test_password_in_a_setting_is_masked(template):
    for password in ("Maple7tree", "sunflower", "p@ss-w0rd!", "83920174"):
        masked_text = template.replace("@@", MASK, 1)
        assert mask_secrets(template.replace("@@", password, 1)) == (masked_text, 1)
        assert find_passwords(masked_text) == []


@pytest.mark.parametrize("template", KEY_TEMPLATES)
def test_named_key_is_masked(template):
    assert mask_secrets(template.replace("@@", BODY[:40])) == (template.replace("@@", MASK), 1)


@settings(max_examples=300, derandomize=True, deadline=None)
@given(
    st.sampled_from([template for template in PASSWORD_TEMPLATES if "://" not in template]),
    st.text("abXY19!#%^*+-_./~", max_size=8),
)
def test_password_with_any_symbols_is_masked_completely(template, infix):
    password = f"Qz7{infix.replace('...', '').replace('***', '')}w4Jk"
    assert mask_secrets(template.replace("@@", password, 1))[0] == template.replace("@@", MASK, 1)


def test_chain_of_adjacent_tokens_is_masked_in_a_bounded_number_of_rounds():
    masked_text, secret_count = mask_secrets(("shpat_" + "0a1b" * 8) * 5000)
    assert masked_text == MASK * secret_count
    assert secret_count < 10


@pytest.mark.parametrize(
    "text",
    [
        "I forgot my password",
        "password = get_password()",
        "db_password = os.environ['DB_PASSWORD']",
        "class User:\n    password: str\n    token: Optional[str] = None",
        "self.password = password",
        "def connect(self, passwd=None):\n    user_pass = '%s:%s' % pair\n    auth = (self.auth[0], name)",
        "if state == 'AUTH':\n    retry_count2 = 0",
        "connect(user=name, password=pw)",
        "const body = { password: form.password1, token: sessionToken };",
        'db_password = input("db_password: ") + "x"',
        "Args:\n    password: The password of the user.",
        "DB_PASSWORD=${DB_PASSWORD}\nAPI_KEY=<your key>\nSMTP_PASSWORD=\nTOKEN=your-token-here",
        "  password: {{ vault_password }}",
        '{"password": null, "max_token": 4096, "key": "item-2024-01-01-abcdefgh"}',
        '{"password": "Password is required"}',
        "PWD=/srv/app\nfirst_pass=done\npassword_min_length=12",
        "docker run -p 8080:80 mysql && mysql -u root -p shop",
        "Use the --password option, or --password-stdin",
        "The secret: patience. The key: practice.",
        "commit 9fceb02d0ae598e95dc970b74767f19372d61af8",
        "a task-management-system-for-everyone and sk-learn-is-a-python-library",
        "https://example.org:8080/a@b and ssh://git@example.org",
        "postgres://app:${PASSWORD}@db and Bearer YOUR_TOKEN_GOES_RIGHT_HERE_PLEASE",
        f"The file starts with {BEGIN}, then the key.",
        f"The file starts with {BEGIN} and ends with {END}.",
    ],
)
def test_text_without_a_secret_is_unchanged_and_has_no_password(text):
    assert mask_secrets(text) == (text, 0)
    assert find_passwords(text) == []


FRAGMENTS = [
    *(*TOKENS, *PASSWORD_TEMPLATES, *KEY_TEMPLATES, KEY, BEGIN, END, MASK, BODY[:24]),
    *("://", ":", "@", "a", " ", "\n", "-", "=", '"', "Bearer ", "password", "\x1b[0m"),
]


@settings(max_examples=500, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(FRAGMENTS), max_size=6).map("".join))
def test_masking_is_idempotent(text):
    masked_text, _ = mask_secrets(text)
    assert mask_secrets(masked_text) == (masked_text, 0)
