"""One name in both of Unicode's forms, and a way to change only the spelling of a name."""

NFC, NFD = "caf\u00e9", "cafe\u0301"


def rename(old, new):
    """A command that does rename(2), as the `mv` of macOS does. That of Linux refuses two names of one file."""
    return f"perl -e 'rename shift, shift or die' {old} {new}"
