"""The programs that matter here, by what they do. Lines with none of them load nothing more."""

import re

from .._effects.line import Line
from .._shell.invocations import Invocation

# They print the files that they are given, or else their input, perhaps in part or encoded.
PRINTERS = frozenset(
    """
    cat gcat tac nl rev less more most pg view bat batcat pygmentize highlight glow pv pr fmt fold expand unexpand
    head ghead tail gtail cut sort uniq shuf paste join comm column col colrm look iconv tr tee envsubst
    grep ggrep egrep fgrep zgrep rg ag ack ugrep sed gsed awk gawk mawk nawk perl ruby python python3
    jq gojq jaq yq tomlq xmllint json_pp diff sdiff diff3 colordiff delta zcat zless bzcat xzcat
    base64 gbase64 base32 basenc uuencode xxd od hexdump hd hexyl strings openssl
    get-content select-string sls where-object format-hex out-string format-list format-table
    convertfrom-json type findstr
    """.split()  # noqa: SIM905
)
ECHOES = ("echo", "printf", "print", "write-output", "write-host")
LIST_VARIABLES = ("env", "printenv", "set", "export", "declare", "typeset", "get-childitem", "get-item")
# They send what they are given to another machine. `senders` has a rule for each.
SENDERS = frozenset(
    """
    curl curlie wget http https xh xhs invoke-webrequest invoke-restmethod
    ssh autossh scp rsync sftp ftp lftp tftp smbclient nc ncat netcat telnet socat openssl dig nslookup host
    mail mailx s-nail mutt neomutt sendmail msmtp swaks gh glab
    aws gsutil gcloud az azcopy rclone s3cmd s5cmd mc b2 wrangler kubectl
    gist pastebinit wgetpaste croc wormhole ffsend
    """.split()  # noqa: SIM905
)
# These may put files on the screen too. `packers` has their rules.
_PACKERS = ("cp", "dd", "tar", "gzip")
GIT = ("git", "git-guard")
# Tracing knows `sudo`, `env`, `xargs` and the like. Behind these it only looks for what to save.
_OTHER_WRAPPERS = frozenset(
    """
    rtk strace ltrace valgrind taskset chrt pkexec runuser firejail toybox faketime
    sshpass proxychains proxychains4 torsocks aws-vault
    """.split()  # noqa: SIM905
)
_SOCKET = r"/dev/(?:tcp|udp)/([^/]+)/"


def may_leak(inv: Invocation) -> bool:
    return _is_listed(inv.program) or bool(sockets(inv))


def _is_listed(name: str) -> bool:
    return name in PRINTERS or name in SENDERS or name in (*ECHOES, *LIST_VARIABLES, *GIT, *_PACKERS)


def sockets(inv: Invocation) -> list[str]:
    """The hosts to which the shell itself connects the invocation's output."""
    texts = (redirect.target.text for redirect in inv.redirects)
    return [found[1] for text in texts if text.startswith("/dev/") and (found := re.match(_SOCKET, text))]


def started_by(inv: Invocation, line: Line) -> list[Invocation]:
    """What a wrapper runs."""
    if id(inv) not in line.started and (inner := _untraced(inv)):
        line.started[id(inv)] = inner
    return line.started.get(id(inv), [])


def _untraced(inv: Invocation) -> list[Invocation]:
    if inv.program in ("find", "gfind") and inv.action is None:  # one that only reads
        from .._effects import find

        return find.commands(inv)
    if inv.program in _OTHER_WRAPPERS:
        inner = (inv.running(inv.args[start:]) for start in range(len(inv.args[:24])))
        return next(([each] for each in inner if _is_listed(each.program)), [])
    return []
