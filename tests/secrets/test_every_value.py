"""`git guard scan --redact` on a file with a credential's name."""

import json
import random
import subprocess
import time

import pytest

from git_guard._secrets import everyvalue

import made_up
from support import guard, run

# Each is a name and a text, in which what must be masked stands between « and ».
FILES = [
    (".env", "FOO=«hunter2»\nPORT=«3000»\nEMPTY=\n\nexport BAR='«open sesame»'\n  INDENTED=«x»\nlower = «a=b»\n"),
    (".env", "FOO=«hunter2»"),
    (
        ".env",
        '# OLD=«hunter2»\n#export X="«a»"\n# «the root password is hunter2»\n# «hunter2: the old one»\nA=«b # c»\n',
    ),
    (".env", 'KEY=«"first»\n«inner=second»\n«[third]»\n«last\\" not=yet»\n«end"»\nNEXT=«1»\n'),
    (".env", "A=«it's»\nB=«2»\nC=«'open»\n«never=closed»\n«D=4»\n"),
    (".env", "A=«one \\»\n«two=three»\nB=«2»\n"),
    (".env", "S3_BUCKET=«b»\nOAUTH2_CLIENT_ID=«c»\nAWS_EC2_K8S=«d»\n«stray»\n«c2VjcmV0IHZhbHVlIQ==»\n«aGk7Zm9vYmF=»\n"),
    (".envrc", "export A=«$(cat <<EOF»\n«inner=secret»\n«EOF»\n)\nexport B=«2»\n«use nix»\n"),
    (".aws/credentials", "[default]\naws_access_key_id = «abc»\n; «note»\n[profile dev] «# old»\nregion=«eu»\n"),
    (
        ".pypirc",
        "[pypi]\nusername: «me»\npassword =\n    «first=line»\n    «second»\nrepository = «https://a.example»\n",
    ),
    (
        ".git/config",
        '[remote "origin"]\n\turl = «https://me:pw@a.example»\n\tfetch = «+refs/*»\n«[url "https://me:pw@a/"]»\n',
    ),
    ("auth.toml", '[[a.b]]\nkey = «"""»\n«inner = 1»\n«"""»\nlist = [\n  "«a=b»",\n  «2,»\n]\nt = «{ u = "v" }»\n'),
    ("secrets.yaml", "---\ndb:\n  user: «me»\n  note: |\n    «inner: secret»\n\n    «# more: secret»\n  port: «5»\n"),
    ("secrets.yaml", 'users:\n- name: «a»\n  token: "«b»"\n- «plain»\n- >-\n  «folded: text»\nflow: «[a, b]»\n'),
    (
        "secrets.yaml",
        "base: «&base»\n  # old: «pw»\n  long: «starts here»\n    «and goes on»\n  quoted: «'it''s»\n«a: b'»\nz: «1»\n",
    ),
    ("prod.tfvars", 'db = {\n  user = "«me»"\n}\ncert = «<<-EOT»\n«a = b»\n  «EOT»\nlast = «true»\n'),
    (
        "credentials.json",
        '{"a": "«b»", "n": {"list": ["«c: d»", "«e\\"f»"], "empty": ""}, "https://a.example/v1/": {}}',
    ),
    ("credentials.json", '[\n  {"«me:pw@host»": "«x»",\n   "«q7Zk2Lp9Wm4Rt8»"\n   : "«y»"}\n]\n'),
    (
        ".m2/settings.xml",
        "<?xml version=\"«1.0»\"?>\n<a b='«c»'>\n <!-- «old <p>pw</p>» -->\n"
        ' <p>«x»</p><q><![CDATA[«<y>»]]></q><r s="«t»" />\n</a>\n',
    ),
    (
        ".netrc",
        'machine «a.example» login «me» password «password»\ndefault\n  login «you»\n  password «"two login"»\n',
    ),
    (".pgpass", "«db»:«5432»:«*»:«me»:«pa\\:ss=word»\n"),
    (".git-credentials", "«https://me:pw@a.example»\n«https://you:a=b@b.example»\n"),
    (".npmrc", "//registry.example/:_authToken=«abc»\n@scope:registry=«https://a.example»\n_auth=«YTpi==»\n"),
    ("secrets.yml", "list:\n  - «correct=horse»\nnext:\n  «battery=staple»\n"),
    ("credentials", "api_token: «abc»\n"),
    (".ssh/config", "Host «box»\n  User «me»\n  Port=«22»\n"),
    (".vault-token", "«hunter2»\n"),
    (".vault_pass", "«correct=horse»\n"),
    ("api.token", "«[hunter2]»"),
    ("secrets/otp", "«JBSWYDPEHPKPXP=»\n"),
    ("secrets/db", "«root: hunter2»\n"),
    ("tls.pem", "-----BEGIN CERTIFICATE-----\n«Proc-Type: 4»\n«abcd»\n«word=»\n-----END CERTIFICATE-----\nA=«1»\n"),
    (".env", "KEY=«-----BEGIN THING-----»\n«word=»\n-----END THING-----\nA=«1»\n"),
]
MARKER = "[REDACTED:value]"


def plain_and_masked(text):
    pieces = text.replace("»", "«").split("«")
    return "".join(pieces), "".join(MARKER if number % 2 else piece for number, piece in enumerate(pieces))


def redacted(path):
    return subprocess.run(["git", "guard", "scan", "--redact", path], capture_output=True, check=True).stdout


@pytest.mark.parametrize(("name", "text"), FILES)
def test_keys_stay_and_values_go(name, text):
    for newline in ("\n", "\r\n", "\r"):
        plain, expected = plain_and_masked(text.replace("\n", newline))
        assert everyvalue.masked(plain, name) == expected


def test_json_stays_json_and_a_token_is_named_by_its_rule():
    text = json.dumps({"pin": 1234, "on": True, "github": made_up.token(), made_up.token(): None})
    assert json.loads(everyvalue.masked(text, "token.json")) == {
        "pin": MARKER,
        "on": MARKER,
        "github": "[REDACTED:github-token]",
        "[REDACTED:github-token]": MARKER,
    }


def test_no_line_of_a_private_key_is_left():
    lines = made_up.key_lines()
    key = made_up.private_key(lines)
    for name, text in (("id_rsa", key), (".env", f'KEY="{key}"\n'), ("key.json", json.dumps({"key": key}))):
        shown = everyvalue.masked(text, name)
        assert "[REDACTED:" in shown and not [line for line in lines if line[:8] in shown]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be", "cp1252"])
def test_the_encoding_and_the_line_endings_stay(home, encoding):
    (home / ".env").write_bytes("FOO=hunter2\r\nBAR=é\r\n".encode(encoding))
    assert redacted(".env") == f"FOO={MARKER}\r\nBAR={MARKER}\r\n".encode(encoding)


def test_a_binary_key_store_is_one_marker(home):
    (home / "keys.p12").write_bytes(b"0\x82\n\x02\x01\x03" + random.Random(1).randbytes(3000))
    assert redacted("keys.p12") == b"[REDACTED:binary]\n"


def test_the_name_may_be_a_links_a_targets_or_a_folders(home):
    for name in (".env", "plain.txt", ".aws/config"):
        (home / name).parent.mkdir(exist_ok=True)
        (home / name).write_text("FOO=hunter2\n")
    (home / "link").symlink_to(".env")
    (home / "prod.env").symlink_to("plain.txt")
    assert guard("scan", "--redact", "link", "prod.env", "plain.txt").stdout == f"FOO={MARKER}\n" * 2 + "FOO=hunter2\n"
    assert guard("scan", "--redact", "config", cwd=home / ".aws").stdout == f"FOO={MARKER}\n"
    assert run("sh", "-c", "git guard scan --redact <.env").stdout == f"FOO={MARKER}\n"


@pytest.mark.parametrize("start", ["", "{", "<a></a>", "A=", "A=1\nB"])
def test_the_time_is_linear(start):
    for unit in (" ", "\n", '"', "'", "a", "<a ", '<a b="c"', "[", "\\", "- ", ":", "<!--", "a=", "//", "-----BEGIN "):
        began = time.process_time()
        everyvalue.masked(start + unit * 20_000, ".env")
        assert time.process_time() - began < 1, unit
