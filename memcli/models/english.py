"""Detects text that is not in English."""

from memcli.models.encoder import is_mostly_latin
from memcli.text.sentences import strip_code_blocks
from memcli.text.words import STOP_WORDS, split_words

# The most frequent function words of other Latin-script languages.
_NON_ENGLISH_WORD_LIST = """de la el que y en los las un una por con para es mi se lo yo pero le les des et je
    il est une du pas pour qui avec nous der die das und ich ist nicht mit ein eine zu wir auf den habe
    het een ik van niet dat op voor di che non sono per ho mio e o um uma com eu em os meu och jag att det inte
    og jeg ikke er som nie na jest ja ei oli az egy nem ve bir bu yang dan saya tidak"""
_NON_ENGLISH_WORDS = frozenset(_NON_ENGLISH_WORD_LIST.split())
_SAMPLE_CHARACTERS = 600


def is_non_english(text: str) -> bool | None:
    """Return whether `text` is in a language other than English, or None if undetermined, as for code or "ok"."""
    prose = strip_code_blocks(text[:_SAMPLE_CHARACTERS])
    if not is_mostly_latin(prose):
        return True
    tokens = split_words(prose)
    english_count = sum(word in STOP_WORDS for word in tokens)
    non_english_count = sum(word in _NON_ENGLISH_WORDS or not word.isascii() for word in tokens)
    return non_english_count > english_count if max(english_count, non_english_count) >= 2 else None
