import unicodedata

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from memcli.text.passwords import find_passwords
from memcli.text.secrets import mask_secrets

TEMPLATES = [
    "the wifi password is {}",
    "The password for the guest network is now {}.",
    "I changed my password to {} yesterday",
    "My Netflix password was changed to {}",
    "pw for the router: {}",
    "wifi password: {}",
    "wifi password = {}",
    "password: {}",
    "Login: ann\nPassword: {}",
    "**Wifi password:** {}",
    "- router password - {}",
    "{} is the wifi password",
    "use {} as the password",
    'my passphrase is "{}"',
    "| Site | Password |\n|---|---|\n| bank | {} |",
    "the password is \x1b[1m{}\x1b[0m",
    "家里的wifi密码是{}。",
    "我把密码改成{}了",
    "路由器密码：{}",
    "와이파이 비밀번호는 {}입니다",
    "비번을 {}로 바꿨어",
    "Wi-Fiのパスワードは{}です",
    "パスワードを{}に変更した",
    "La contraseña del correo es {}",
    "la clave del wifi es {}",
    "Le mot de passe du wifi est {}",
    "Das WLAN-Passwort lautet {}",
    "Ich habe mein Passwort auf {} geändert",
    "La password del wifi è {}",
    "A senha do wifi é {}",
    "Het wifiwachtwoord is {}",
    "Hasło do wifi to {}",
    "Lösenordet till routern är {}",
    "Пароль от вайфая — {}",
    "Я сменил пароль на {}",
    "Moje heslo do banky je {}",
    "Adgangskoden til routeren er {}",
    "Wifi-passordet er {}",
    "Reitittimen salasana on {}",
    "Ο κωδικός πρόσβασης είναι {}",
    "Modem şifresi: {}",
    "Parola de la wifi este {}",
]


def extract_passwords(text):
    return [text[start:end] for start, end in find_passwords(text)]


@pytest.mark.parametrize("template", TEMPLATES)
def test_stated_password_is_found_and_not_masked(template):
    for password in ("Maple7tree", "sunflower", "p@ss-w0rd#1", "83920174"):
        text = template.format(password)
        assert extract_passwords(text) == [password]
        assert mask_secrets(text) == (text, 0)
        assert extract_passwords(unicodedata.normalize("NFD", text)) == [password]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("the wifi password is correct horse battery staple", "correct horse battery staple"),
        ("The password is purple otter lamp, all lowercase", "purple otter lamp"),
        ("the password is “let me in”", "let me in"),
        ("wifi pw Maple7tree", "Maple7tree"),
        ("## Wifi password\n\nMaple7tree", "Maple7tree"),
        ("What's the wifi password? It's Maple7tree", "Maple7tree"),
        ("my card PIN is 4821", "4821"),
        ("I went with Maple7tree for my new password", "Maple7tree"),
        ("the password is one word: sunflower", "sunflower"),
        ("network Home, password sunflower", "sunflower"),
        ("lock screen pin: 48 21 07", "48 21 07"),
        ("пароль от почты Maple7tree", "Maple7tree"),
        ("密码是芝麻开门", "芝麻开门"),
        ("İİ 密码是ａｂｃ１２３", "ａｂｃ１２３"),
    ],
)
def test_span_covers_the_password(text, expected):
    assert extract_passwords(text) == [expected]


@pytest.mark.parametrize(
    "text",
    [
        "I forgot my password",
        "the password is too short",
        "The password is stored in the keychain",
        "The password is on the fridge",
        "My password manager is 1Password",
        "A strong password is key to security",
        "Your password should be 12-16 characters long",
        "I reset my password to regain access",
        "I changed my password in 2024",
        "Password: Choose one that you can remember",
        "What is the wifi password?",
        "the bike lock code is 4821",
        "the gate PIN is 4821",
        "My bus pass is 2024A",
        "password = get_password()",
        "def login(user: str, password: str) -> None:",
        "DB_PASSWORD=[secret]",
        "the password is <your password>",
        "自行车锁的密码是4821",
        "我忘记密码了",
        "wifi密码是什么",
        "비밀번호를 잊어버렸어요",
        "パスワードは1Passwordに保存した",
        "La contraseña es demasiado corta",
        "la clave es practicar",
        "Le mot de passe est expiré",
        "Das Passwort ist abgelaufen",
        "La password è sbagliata",
        "A senha é fraca",
        "Het wachtwoord is gewijzigd",
        "Hasło jest za krótkie",
        "Lösenordet är fel",
        "Я забыл пароль от почты",
    ],
)
def test_text_without_a_stated_password_has_no_match(text):
    assert extract_passwords(text) == []


def test_text_with_too_many_keywords_fails_closed():
    text = "pw " * 3100 + "and the password is Maple7tree"
    assert extract_passwords(text)[-1].endswith("Maple7tree")


FRAGMENTS = [
    "password",
    " is ",
    "密码",
    "是",
    "pin",
    ":",
    "：",
    "\n",
    " ",
    '"',
    "|",
    "x9y8",
    "otter",
    "n\u0303",
    "\x1b[0m",
]


@settings(max_examples=300, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(FRAGMENTS) | st.text(max_size=3), max_size=14).map("".join))
def test_spans_are_sorted_disjoint_and_in_bounds(text):
    spans = find_passwords(text)
    offsets = [0, *(offset for span in spans for offset in span), len(text)]
    assert offsets == sorted(offsets)
    assert all(start < end for start, end in spans)


@pytest.mark.parametrize(
    "template", ["Router login: admin / {}", "Login for the NAS: kim@example.org/{}", "creds kim / {}.", "Şifrem {}"]
)
def test_distinctive_value_without_a_copula_is_found(template):
    assert extract_passwords(template.format("Tulip8841")) == ["Tulip8841"]


@pytest.mark.parametrize(
    "text",
    [
        "Heslo je špatné", "Zapomněl jsem heslo", "Adgangskoden er forkert", "Passordet er for kort",
        "Salasana on väärä", "Ο ταχυδρομικός κωδικός είναι 10558", "Şifremi unuttum", "Şifre yanlış",
        "Parola este greșită", "La parola è gentilezza", "Login: email / password", "login: src/oauth2.py",
        "Last login: March / 2024", "Login: https://example.org/v2auth",
    ],
)  # fmt: skip
def test_description_or_homonym_is_no_password(text):
    assert extract_passwords(text) == []
