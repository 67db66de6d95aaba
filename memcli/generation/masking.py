"""Masking of typed text before it is sent to a model."""

from memcli.text.cleaning import sanitize_text
from memcli.text.passwords import find_passwords
from memcli.text.secrets import MASK, mask_secrets


def mask_message(message: str) -> tuple[str, bool]:
    """Return `message` with its secrets and stated passwords masked, and whether it stated a password."""
    text = mask_secrets(sanitize_text(message).strip())[0]
    passwords = {text[start:end] for start, end in find_passwords(text)}
    # A password may recur in the message outside the sentence that states it.
    for password in sorted(passwords, key=len, reverse=True):
        text = MASK.join(part.replace(password, MASK) for part in text.split(MASK))
    return text, bool(passwords)
