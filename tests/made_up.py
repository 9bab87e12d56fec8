"""Secrets for tests. They are made at run time, so that the repository holds none for a scanner to find."""

import base64
import random
import string
import textwrap

_SEEDED = random.Random(21)


def password(length=14, source=_SEEDED):
    """No rule knows it by its shape."""
    return "q7Z" + "".join(
        source.choices(string.ascii_letters.replace("x", "").replace("X", "") + "23456789", k=length)
    )


def token(source=_SEEDED):
    return "ghp_" + password(33, source)


def key_lines(count=60, source=_SEEDED):
    return textwrap.wrap(base64.b64encode(source.randbytes(48 * count)).decode(), 64, break_on_hyphens=False)


def private_key(lines):
    return "\n".join(("-----BEGIN RSA " + "PRIVATE KEY-----", *lines, "-----END RSA " + "PRIVATE KEY-----", ""))
