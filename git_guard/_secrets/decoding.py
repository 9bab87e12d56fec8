"""A file's bytes as the text that the rules search."""


def encoding_of(head: bytes) -> tuple[bytes, str]:
    """The byte order mark and the encoding. All but UTF-16 and UTF-32 keep ASCII as it is.

    Libraries that detect an encoding take some binary files for UTF-16, or give up on a text that is cut short.
    Either would hide its secrets.
    """
    for name in ("utf-32-le", "utf-32-be", "utf-16-le", "utf-16-be", "utf-8"):
        if head.startswith(mark := "\ufeff".encode(name)):
            return mark, name
    for name in ("utf-16-le", "utf-16-be"):
        sample = head[:2048].decode(name, "replace")
        if sum(" " <= char <= "~" or char in "\t\r\n" for char in sample) > len(sample) / 2:
            return b"", name
    return b"", "utf-8"


def text_of(data: bytes) -> str:
    """For searching only: what is not text is lost."""
    mark, encoding = encoding_of(data)
    return data[len(mark) :].decode(encoding, "replace")
