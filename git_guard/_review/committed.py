"""What the person has committed themselves counts as kept."""

from collections.abc import Sequence
from contextlib import suppress

from .._base.errors import Damaged
from .._store import lfs
from .._store.chain import Chain
from .._store.objects import Reader
from .._store.versions import Version
from .._timeline import borrowing, lines
from .._timeline.lines import Block, cut
from .account import FACTS, Account, Fact
from .reflog import Committed
from .sides import Line


def take(account: Account, file: Committed, chain: Chain) -> None:
    """Only what this very commit changed, and not what an agent had committed before in the same file."""
    version, blocks = account.version, account.blocks()
    if not (file.new and version):
        if not (file.new or version):
            account.keep(blocks, FACTS)
        return
    facts: list[Fact] = ["path"]
    if file.mode == version.git_mode and (not account.base.mode or file.mode != _git_mode(account.base.mode)):
        facts.append("mode")
    texts = None if account.is_whole else _texts(chain, file)
    if texts is None:
        account.keep([] if _is_another_version(account, version, file.new, chain.reader) else blocks, facts)
        return
    now = account.data.replace(b"\r\n", b"\n")
    old, new = ((lines.split(text), lines.blocks(text, now)) for text in texts)
    parts = {}
    for block in blocks:
        before, after = _view(account, block, *old), _view(account, block, *new)
        if [line.text for line in before] != [line.text for line in after]:
            parts[block] = after
    account.replace(parts)
    account.keep([], facts)


def _is_another_version(account: Account, version: Version, blob: str, reader: Reader) -> bool:
    """As far as can be told, since a filter may have made the blob unlike any version of the file."""
    with suppress(Damaged):
        if reader.info(blob)[1] < lfs.MAX_POINTER and (pointer := lfs.pointed_to(reader.read(blob))):
            return pointer[1] != version.size
    return any(each.oid == blob != version.oid for each in account.versions.values())


def _git_mode(mode: int) -> int:
    return 0o100755 if mode & 0o100 else 0o100644


def _texts(chain: Chain, file: Committed) -> list[bytes] | None:
    with suppress(Damaged):
        found = [_text(chain, oid) if oid else b"" for oid in (file.old, file.new)]
        if all(map(lines.is_text, found)):
            return [text.replace(b"\r\n", b"\n") for text in found]
    return None


def _text(chain: Chain, blob: str) -> bytes:
    """Enough of it to know if it is too large, and for an LFS pointer what that points to."""
    data = chain.reader.start(blob, lines.MAX_TEXT + 1)
    if len(data) < lfs.MAX_POINTER and (pointer := lfs.pointed_to(data)):
        return borrowing.content(chain, Version(0, blob, hold="lfs")) if pointer[1] <= lines.MAX_TEXT else b"\0"
    return data


def _view(account: Account, block: Block, texts: Sequence[bytes], differences: Sequence[Block]) -> list[Line]:
    """What a commit has in the place of a block, given how it differs from the file."""
    current, span, found = account.current.lines, block.new, list[Line]()
    removed = sorted(line.text.replace(b"\r\n", b"\n") for line in cut(account.base.lines, block.old))
    position = span.start
    for each in differences:
        distance = max(each.new.start - span.stop, span.start - each.new.stop)
        # Among lines that look alike, the same deletion may be seen a little higher or lower.
        if distance <= 0 or (distance < len(removed) and not each.new and sorted(cut(texts, each.old)) == removed):
            found += current[position : min(each.new.start, span.stop)]
            found += filter(None, (_removed_by_an_agent(account, text) for text in cut(texts, each.old)))
            position = max(position, each.new.stop)
    return [*found, *current[position : span.stop]]


def _removed_by_an_agent(account: Account, text: bytes) -> Line | None:
    earlier = account.last_removed(text) or account.last_removed(text.replace(b"\n", b"\r\n"))
    if not (earlier and earlier.died):
        return None
    line = Line(earlier.text)
    line.died = earlier.died
    return line
