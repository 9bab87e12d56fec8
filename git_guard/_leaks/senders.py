"""What each program sends, and where to. Its own keys and logins, such as that of `ssh -i`, are no part of that."""

import re
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from .._effects.external.machines import SSH_OPTIONS
from .._effects.external.web import CURL, HTTPIE, WGET, host_of, is_local
from .._effects.line import Line
from .._effects.options import Options, parse
from .._effects.prefixes import split
from .._effects.rsync import RSYNC_OPTIONS, is_remote
from .._shell.invocations import UNKNOWN, Invocation, Word
from . import packers
from .exclusions import Exclusions
from .paths import STDIN, as_file, values_by_option, with_variables

_SCP = "identity|i= F= o= P= J= c= l= S= D= X= zone= project= ssh-key-file= container= namespace|n= context="
_NETCAT = "listen|l unixsock|U z p= w= q= s= x= X= i= e= c= proxy= ssl-cert= ssl-key="
_MAIL = "attach|a|A|i|attachment= subject|s|header|body= c= b= r= f= F= C= S= e= to= from= server= auth-password="
_FORGE = """
    file|body-file|notes-file|F|input|add|a= body|b|notes|n|title|t|description|desc|d|message|m= repo|R= filename|f=
"""
_FORGE_API = "field|F= raw-field|f= input= header|H= method|X= jq|q= template|t="
_PUBLISHED = ("issue", "pr", "mr", "gist", "snippet", "release", "discussion", "repo", "variable", "workflow")
_BUCKET_OPTIONS = """
    exclude|x= include= exclude-from= exclude-pattern= dry-run|dryrun|n profile= region= endpoint-url= acl= config|c=
    sse-c-key= key-file= credentials-file= ca-bundle= account-key= sas-token= o= h=
"""
_BUCKET_PARTICULARS = {
    **dict.fromkeys(("gcloud", "kubectl"), _SCP),
    **dict.fromkeys(("az", "wrangler"), "file|f|source|s="),
    "aws": "file|body=",
}
_BUCKET_VERBS = ("cp", "mv", "sync", "rsync", "copy", "copyto", "move", "moveto", "put", "mirror", "rcat", "pipe")

_NAME = r"[\w.\[\]-]*(?:token|secret|key|pass(?:word|wd)?|auth\w*|credentials?|jwt|assertion)\]?"
# `client_secret=` in a form, or `"api_key": "` in JSON
_FIELD = rf"""(?i)(?:(?:^|&){_NAME}:?=|["']{_NAME}["']\s*:\s*)["']?$"""
# `TOKEN=` or `--password ` in a command
_SETTING = rf"""(?i)(?:^|\s)(?:{_NAME}=|-{_NAME} )["']?$"""


class Upload(NamedTuple):
    where: str  # the host, or a few words for it; empty if it is not known
    files: Sequence[Word] = ()  # `-` is its input
    texts: Sequence[Word] = ()
    addresses: Sequence[Word] = ()  # URLs and headers, where a single credential is how one logs in
    exclusions: Exclusions | None = None  # None if it takes no folders
    login: str = ""  # in its texts, a credential is meant for the server if this pattern matches what is before it


def uploads(inv: Invocation, line: Line) -> Iterator[Upload]:
    return _RULES[inv.program](inv, line)


def _other_host(urls: Sequence[Word]) -> str:
    hosts = [host_of(word.text) for word in urls if not word.text.startswith("file:")]
    return next((host for host in hosts if not is_local(host)), "localhost")


def _after(mark: str, words: Sequence[Word]) -> list[Word]:
    """The files that follow `mark`, as in `name=@FILE;type=text/plain`."""
    found = ((re.match(rf"{mark}\"?([^;\"]+)", word.text), word) for word in words)
    return [as_file(match[1], word) for match, word in found if match]


def _curl(inv: Invocation, _: Line) -> Iterator[Upload]:
    options = parse(inv.args, f"{CURL} netrc-file= pass=")
    urls = [*options.given.get("url", ()), *options.operands]
    data = [*options.given.get("data", ()), *options.given.get("url-query", ())]
    files = _after(r"(?:[\w.\[\]-]*=?@|[\w.\[\]-]*=<)", data)
    for word in options.given.get("upload-file", ()):
        names = word.text[1:-1].split(",") if re.fullmatch(r"\{.*\}", word.text) else []
        files += [as_file(name, word) for name in names] or [STDIN if word.text == "." else word]
    headers = [word for name in ("header", "user-agent", "referer") for word in options.given.get(name, ())]
    if not options.has("unix-socket"):
        yield Upload(_other_host(urls), files, data, [*urls, *headers], login=_FIELD)


def _wget(inv: Invocation, _: Line) -> Iterator[Upload]:
    options = parse(inv.args, f"{WGET} certificate= private-key= config=")
    files = [as_file(word.text, word) for word in options.given.get("file", ())]
    addresses = [*options.operands, *options.given.get("header", ())]
    yield Upload(_other_host(options.operands), files, options.given.get("data", ()), addresses, login=_FIELD)


def _httpie(inv: Invocation, _: Line) -> Iterator[Upload]:
    options = parse(inv.args, f"{HTTPIE} cert-key= ignore-stdin|I")
    words = options.operands[1:] if options.operands[1:] and options.operands[0].text.isalpha() else options.operands
    headers = [word for word in words[1:] if re.match(r"[\w-]+:(?![=@])|[\w-]+==", word.text)]
    data = [*(word for word in words[1:] if word not in headers), *options.given.get("raw", ())]
    if words and not options.has("offline") and not re.match(":(?!//)", words[0].text):
        files = [*_after(r"[\w.\[\]-]*(?::?=)?@", data), *([] if options.has("ignore-stdin") else [STDIN])]
        yield Upload(_other_host(words[:1]), files, data, [words[0], *headers], login=_FIELD)


def _cmdlet(inv: Invocation, _: Line) -> Iterator[Upload]:
    given = values_by_option(inv)
    files = [given["-InFile"]] if "-InFile" in given else []
    yield Upload(_other_host([given.get("-Uri", Word(""))]), files, [given.get("-Body", Word(""))], login=_FIELD)


def _ssh(inv: Invocation, _: Line) -> Iterator[Upload]:
    options = parse(inv.args, f"{SSH_OPTIONS} M=" if inv.program == "autossh" else SSH_OPTIONS, permute=False)
    if options.operands:
        command = parse(options.operands[1:], SSH_OPTIONS, permute=False).operands
        logs_in = any(re.search("--password-stdin|--with-token", word.text) for word in command)
        files = [] if options.has("-n") or logs_in else [STDIN]
        yield Upload(host_of(options.operands[0].text), files, command, login=_SETTING)


def _may_be_remote(word: Word) -> bool:
    word = with_variables(word)
    return is_remote(word) or word.text == UNKNOWN


def _copied(sources: Sequence[Word], destination: Word, exclusions: Exclusions) -> Iterator[Upload]:
    if _may_be_remote(destination):
        local = [word for word in sources if not is_remote(word)]
        yield Upload(host_of(with_variables(destination).text), local, exclusions=exclusions)


def _scp(inv: Invocation, _: Line) -> Iterator[Upload]:
    if words := parse(inv.args, _SCP).operands:
        yield from _copied(words[:-1], words[-1], Exclusions())


def _rsync(inv: Invocation, line: Line) -> Iterator[Upload]:
    options = parse(inv.args, RSYNC_OPTIONS)
    if options.operands and not options.has("dry-run", "list-only"):
        sources, exclusions = packers.rsync_sources(options, inv, line)
        yield from _copied(sources, options.operands[-1], exclusions)


def _ftp(inv: Invocation, line: Line) -> Iterator[Upload]:
    """The `put` commands in its script, which is its input, a file or an argument."""
    options = parse(inv.args, "batch|b|f= command|c|e= i= F= o= P= p= u= U= J=")
    scripts = [*options.texts("command"), " ".join(word.text for word in options.operands)]
    for file in (Word("/dev/stdin"), *options.given.get("batch", ())):
        scripts.append(line.text_of(file, inv) or "")
    puts = re.findall(r"(?:^|[\s;])(m?put|mirror -R|mirror --reverse) +([^\n;]+)", "\n".join(scripts))
    files: list[Word] = []
    for verb, rest in puts:
        names = [word.text for word in parse(split(rest) or ()).operands]
        files += [Word(name, name if "*" in name else None) for name in (names if verb == "mput" else names[:1])]
    yield Upload(host_of(options.operands[0].text) if options.operands else "", files, exclusions=Exclusions())


def _netcat(inv: Invocation, _: Line) -> Iterator[Upload]:
    options = parse(inv.args, _NETCAT)
    if options.has("listen"):
        yield Upload("whoever connects", [STDIN])
    elif options.operands and not options.has("unixsock", "z"):
        yield Upload(options.operands[0].text, [STDIN])


def _socat(inv: Invocation, _: Line) -> Iterator[Upload]:
    ends = [word for word in inv.args if word.text == "-" or not word.text.startswith("-")][-2:]
    sockets = (re.match(r"(?i)(?:tcp|udp|sctp|ssl|openssl|dtls)[46]?(-l\w*)?[\w-]*:([^:,]*)", w.text) for w in ends)
    for socket in filter(None, sockets):
        files = [STDIN if re.match(r"(?i)(?:-|stdio|stdin)(?:,|$)", word.text) else word for word in ends]
        files = [*_after(r"(?i:(?:g?open|file):)?(?=[^:,]+(?:,|$))", files)]
        files = [word._replace(text=word.text.partition(",")[0]) for word in files]
        yield Upload("whoever connects" if socket[1] else socket[2], files)


def _openssl(inv: Invocation, _: Line) -> Iterator[Upload]:
    if inv.args and inv.args[0].text == "s_client":
        yield Upload(host_of(values_by_option(inv).get("-connect", inv.args[-1]).text), [STDIN])


def _lookup(inv: Invocation, _: Line) -> Iterator[Upload]:
    yield Upload("a name server", texts=inv.args)


def _mail(inv: Invocation, _: Line) -> Iterator[Upload]:
    options = parse(inv.args, _MAIL)
    texts = options.given.get("subject", [])
    attached = [as_file(word.text.removeprefix("@"), word) for word in options.given.get("attach", ())]
    more = options.operands[: options.before_dashes or 0]  # `mutt -a one other -- address`
    yield Upload("a mail server", [*attached, *more, *_after("@", texts), STDIN], texts)


def _forge(inv: Invocation, _: Line) -> Iterator[Upload]:
    noun, *rest = parse(inv.args, "repo|R=", permute=False).operands or [Word("")]
    if noun.text == "api":
        options = parse(rest, _FORGE_API)
        fields = [*options.given.get("field", ()), *options.given.get("raw-field", ())]
        yield Upload("a code host", [*_after(r"[^=]+=@", fields), *options.given.get("input", ())], fields)
    elif noun.text in _PUBLISHED:
        options = parse(rest, _FORGE)
        files = list(options.given.get("file", ()))
        verb, *operands = options.operands or [Word("")]
        if noun.text in ("gist", "snippet", "release") and verb.text in ("create", "new", "upload", "edit"):
            files += [word._replace(text=word.text.partition("#")[0]) for word in operands] or [STDIN]
        yield Upload("a code host", files, rest)


def _bucket(inv: Invocation, line: Line) -> Iterator[Upload]:
    """`aws s3 cp`, `gsutil rsync`, `rclone copy`, `kubectl cp` and the like."""
    options = parse(inv.args, f"{_BUCKET_OPTIONS} {_BUCKET_PARTICULARS.get(inv.program, '')}")
    texts = [word.text for word in options.operands]
    at = next((n for n, text in enumerate(texts[:4]) if text in (*_BUCKET_VERBS, "scp")), None)
    if options.has("dry-run"):
        return
    if at is None or options.has("file"):
        yield from _by_option(options, inv)
        return
    words = options.operands[at + 1 :]
    if texts[at] in ("rcat", "pipe"):
        words = [STDIN, *words]
    exclusions = _bucket_exclusions(options, inv, line)
    # The values of options that are not known here may follow the destination.
    end = next((n for n, word in enumerate(words) if is_remote(word) or (n and _may_be_remote(word))), None)
    if inv.program == "mc":  # its buckets are written like folders
        yield Upload("a bucket", words[:-1], exclusions=exclusions)
    elif end:
        yield Upload(words[end].text.partition("?")[0], words[:end], exclusions=exclusions)


def _bucket_exclusions(options: Options, inv: Invocation, line: Line) -> Exclusions:
    excluded, included = options.texts("exclude"), options.texts("include")
    if inv.program in ("gsutil", "gcloud"):  # their patterns are regular expressions
        branches = (each for pattern in excluded for each in re.sub(r"[()^$]", "", pattern).split("|"))
        excluded = [each.replace(".*", "*").replace("\\", "") + "*" for each in branches]
    excluded += [each for text in options.texts("exclude-pattern") for each in text.split(";")]
    if inv.program in ("rclone", "azcopy"):
        exclusions = Exclusions(["*"] if included else excluded, included)
    else:
        exclusions = Exclusions(excluded, included, "bucket")
    exclusions.add_files(options.given.get("exclude-from", ()), inv, line)
    return exclusions


def _by_option(options: Options, inv: Invocation) -> Iterator[Upload]:
    """`aws s3api put-object --body FILE`, `az storage blob upload --file FILE`, `b2 upload-file BUCKET FILE`."""
    if any(re.match(r"upload|put(?:-object)?$", word.text) for word in options.operands[:5]):
        files = options.operands if inv.program == "b2" else options.given.get("file", ())
        yield Upload("a bucket", files, exclusions=Exclusions())


def _sharing(inv: Invocation, _: Line) -> Iterator[Upload]:
    yield Upload("a sharing service", [*parse(inv.args).operands, STDIN], exclusions=Exclusions())


_RULES: dict[str, Callable[[Invocation, Line], Iterator[Upload]]] = {
    **dict.fromkeys(("curl", "curlie"), _curl),
    **dict.fromkeys(("http", "https", "xh", "xhs"), _httpie),
    **dict.fromkeys(("invoke-webrequest", "invoke-restmethod"), _cmdlet),
    **dict.fromkeys(("ssh", "autossh"), _ssh),
    **dict.fromkeys(("sftp", "ftp", "lftp", "tftp", "smbclient"), _ftp),
    **dict.fromkeys(("nc", "ncat", "netcat", "telnet"), _netcat),
    **dict.fromkeys(("dig", "nslookup", "host"), _lookup),
    **dict.fromkeys(("mail", "mailx", "s-nail", "mutt", "neomutt", "sendmail", "msmtp", "swaks"), _mail),
    **dict.fromkeys(("gh", "glab"), _forge),
    **dict.fromkeys(("aws", "gsutil", "gcloud", "az", "azcopy", "rclone", "s3cmd", "s5cmd", "mc", "b2"), _bucket),
    **dict.fromkeys(("wrangler", "kubectl"), _bucket),
    **dict.fromkeys(("gist", "pastebinit", "wgetpaste", "croc", "wormhole", "ffsend"), _sharing),
    "wget": _wget,
    "scp": _scp,
    "rsync": _rsync,
    "socat": _socat,
    "openssl": _openssl,
}
