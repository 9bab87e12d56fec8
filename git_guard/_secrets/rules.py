"""The table of rules. It holds only strings, so importing it compiles nothing.

Every pattern must take linear time: what can fail after a repeat has a bound, and the rest cannot fail.
"""

from functools import partial
from typing import NamedTuple


class Rule(NamedTuple):
    name: str
    cues: str  # lower-case substrings joined by "|"; the pattern cannot match without one of them
    pattern: str  # the secret is the last group that matched, or else the whole match
    kind: str = "token"  # how a match is judged; see matching.py
    program: str = ""  # look only at the arguments of the programs that this pattern names
    also: str = ""  # more cues, of which one must be there too
    in_line: str = ""  # for a slow pattern that stays within a line: only the lines with one of these cues are read


_A = "[A-Za-z0-9]"
_U = "[A-Za-z0-9_-]"
_B = "[A-Za-z0-9+/=]"
_HEX = "[0-9a-f]"

# One word of a shell line or a config file, in escaped quotes, in quotes or bare.
_WORD = (
    r"""(?:\\"([^"\\\r\n]*)"""
    r"""|"([^"\\\r\n]*(?:\\.[^"\\\r\n]*){0,500})"""
    r"""|\$?'([^'\r\n]*(?:'\\''[^'\r\n]*){0,50})"""
    r"""|((?:[^\s\x00-\x1f"'`;&|<>\\]+|\\[^nrt"'\r\n]|[&;](?=[\w!@#%^*])(?![\w.-]{1,40}=)){1,500}))"""
)
_SPACE = r"(?:[ \t]{1,40}|[ \t]{0,40}\\\r?\n[ \t]{0,40})"
_IS = rf"(?:=|{_SPACE}(?!-))"
_NAME = (
    r"(?i:pass(?:word|wd|phrase|code)?|pwd|secret|token|credentials?|auth|secret_key_base|key-data"
    r"|(?:api|access|secret|private|signing|encryption|master|license|account|auth|app|client|service"
    r"|subscription|session|role|admin|deploy)[_.-]?key|(?-i:_KEY|_PAT|_PW))"
)
_NAME_CUES = "pass|pwd|secret|token|credential|auth|key|_pat=|_pw="
_ASSIGN = r"""(?:\\?["']\]?)?[ \t]{0,40}(?:: ?(?:str|string) = |:=|=>|=(?![=~])|:(?![:/]))[ \t]{0,40}"""

# Secrets that are known by their own shape.
_PUTTY_KEY = rf"Private-Lines: \d{{1,3}}\s{{1,9}}({_B}{{20,}}(?:\r?\n{_B}+(?![\w-])){{0,200}})"
_GITLAB_TOKEN = rf"gl(?:pat|dt|rt|ptt|cbt|oas)-{_U}{{20,}}(?:\.{_U}{{2,}}){{0,2}}"
TOKENS = (
    Rule("private-key", "age-secret-key-", r"AGE-SECRET-KEY-1[A-Z0-9]{50,}"),
    Rule("private-key", "private-lines:", _PUTTY_KEY),
    Rule("github-token", "ghp_|gho_|ghu_|ghs_|ghr_", rf"gh[pousr]_{_A}{{20,}}"),
    Rule("github-token", "github_pat_", r"github_pat_\w{22,}"),
    Rule("gitlab-token", "glpat-|gldt-|glrt-|glptt-|glcbt-|gloas-", _GITLAB_TOKEN),
    Rule("anthropic-key", "sk-ant-", rf"sk-ant-{_U}{{20,}}"),
    Rule("openrouter-key", "sk-or-", rf"sk-or-v1-{_A}{{32,}}"),
    Rule("openai-key", "sk-", rf"sk-(?:(?:proj|svcacct|admin)-{_U}{{20,}}|(?:[a-z]{{2,8}}-)?{_A}{{20}}{_U}*)"),
    Rule("aws-access-key", "akia|asia|abia|acca", r"A(?:KIA|SIA|BIA|CCA)[A-Z0-9]{16}(?![A-Za-z0-9])"),
    Rule("google-api-key", "aiza", rf"AIza{_U}{{30,}}"),
    Rule("google-oauth", "ya29.|gocspx-", rf"ya29\.[\w.-]{{20,}}{_A}|GOCSPX-{_U}{{20,}}"),
    Rule("slack-token", "xox|xapp-", r"x(?:ox[abeoprs]|app)-\d[A-Za-z0-9-]{9,}"),
    Rule("slack-webhook", "hooks.slack.com/", r"hooks\.slack\.com/(?:services|workflows|triggers)/([\w/]{20,})"),
    Rule("discord-webhook", "/api/webhooks/", rf"discord(?:app)?\.com/api/webhooks/\d{{5,25}}/({_U}{{30,}})"),
    Rule("telegram-token", ":aa", rf"\d{{8,10}}:AA{_U}{{32,}}", "value"),
    Rule("stripe-key", "k_live_|k_test_|whsec_", rf"[sr]k_(?:live|test)_{_A}{{16,}}|whsec_{_B}{{24,}}"),
    Rule("npm-token", "npm_", rf"npm_{_A}{{30,}}"),
    Rule("pypi-token", "pypi-ag", rf"pypi-Ag{_U}{{30,}}"),
    Rule("rubygems-key", "rubygems_", rf"rubygems_{_HEX}{{48,}}"),
    Rule("huggingface-token", "hf_", rf"hf_{_A}{{30,}}"),
    Rule("docker-token", "dckr_", rf"dckr_[po]at_{_U}{{20,}}"),
    Rule("sendgrid-key", "sg.", rf"SG\.{_U}{{16,32}}\.{_U}{{30,}}"),
    Rule("twilio-key", "twilio", rf"SK{_HEX}{{32}}(?!\w)"),
    Rule("mailchimp-key", "-us1|-us2|-us3|-us4|-us5|-us6|-us7|-us8|-us9", rf"{_HEX}{{32}}-us\d{{1,2}}(?!\w)"),
    Rule("shopify-token", "shpat_|shpca_|shppa_|shpss_", rf"shp(?:at|ca|pa|ss)_{_A}{{32,}}"),
    Rule("square-token", "sq0", rf"sq0(?:atp|csp)-{_U}{{22,}}"),
    Rule("digitalocean-token", "_v1_", rf"do[opr]_v1_{_HEX}{{64,}}"),
    Rule("vault-token", "hvs.|hvb.", rf"hv[sb]\.{_U}{{24,}}"),
    Rule("terraform-token", ".atlasv1.", rf"{_A}{{14}}\.atlasv1\.{_U}{{40,}}"),
    Rule("databricks-token", "dapi", rf"dapi{_HEX}{{32,}}"),
    Rule("atlassian-token", "atatt3", r"ATATT3[\w=-]{40,}"),
    Rule("linear-key", "lin_api_", rf"lin_api_{_A}{{32,}}"),
    Rule("notion-token", "ntn_", rf"ntn_{_A}{{40,}}"),
    Rule("postman-key", "pmak-", rf"PMAK-{_HEX}{{24}}-{_HEX}{{34,}}"),
    Rule("grafana-token", "glsa_|glc_", rf"glsa_\w{{32,}}|glc_{_B}{{32,}}"),
    Rule("sentry-token", "sntry", r"sntry[su]_[\w+/=]{40,}"),
    Rule("supabase-key", "sbp_|sb_secret_", rf"sbp_{_HEX}{{40,}}|sb_secret_{_U}{{24,}}"),
    Rule("tailscale-key", "tskey-", r"tskey-[A-Za-z0-9-]{24,}"),
    Rule("doppler-token", "dp.pt.|dp.st.", rf"dp\.[ps]t\.(?:{_U}{{1,35}}\.)?{_A}{{40,}}"),
    Rule("1password-token", "ops_eyj", r"ops_eyJ[\w+/=-]{60,}"),
    Rule("groq-key", "gsk_", rf"gsk_{_A}{{40,}}"),
    Rule("xai-key", "xai-", rf"xai-{_A}{{40,}}"),
    Rule("perplexity-key", "pplx-", rf"pplx-{_A}{{40,}}"),
    Rule("replicate-token", "r8_", rf"r8_{_A}{{35,}}"),
)
_JWT = Rule("jwt", "eyj", rf"eyJ{_U}{{7,}}(?:\.{_U}*\.{_U}+){{0,2}}", "jwt")

# Secrets that are known by where they stand.
_URL_PASSWORD = r"""://[^\s/:"'<>\[\]]{0,200}:(?!\d{1,5}[/?#,])([^\s/"<>]{1,2000}|[^\s:@"'<>]{1,200})@(?=[\w\[$%{<])"""
_LOGIN_WITHOUT_SCHEME = (
    r"""(?:(?i:proxy)["']?[ \t=]{1,9}["']?|\burl\.)[^\s/:"'<>]{0,200}:(?!//)([^\s"'<>]{1,500})@(?=[\w\[$])"""
)
_URL_SIGNATURE = r"[?&](?:sig|key|(?:X-Amz-|X-Goog-)?Signature)=([\w%+/=-]{20,})"
_AUTHORIZATION = rf"(?i:authorization){_ASSIGN}\\?[\"']?"
_SCHEME = r"(?i:basic|bearer|token|bot|apikey|key) {1,9}"
_CURL_PASSWORD = (
    r"\s(?:-[A-Za-z]{0,6}[uU]|--user|--proxy-user)[ =]{0,9}"
    rf"""(?:"[^\s:"]{{0,200}}:([^"\n]+)|'[^\s:']{{0,200}}:([^'\n]+)|[^\s:]{{0,200}}:{_WORD})"""
)
_CURL_KEY = r"""\s(?:-[A-Za-z]{0,6}u|--user)[ =]{0,9}["']?([\w-]{16,200}):["']?(?!\S)"""
_MYSQL_OR_7Z = r"(?:mysql[a-z]{0,8}|mariadb(?:-[a-z]{1,8})?|7za?)"
_LOGINS = r"(?:(?:docker|podman|buildah|skopeo|oras|registry|az|oc|cf) login|mongo(?:sh|dump|restore|import|export)?)"
_ECHOED = r"""echo (?:-n )?["']?([^\s"'|]{1,500})["']? ?\| ?(?:sudo -S|[^|\n]{0,200}--(?:password-stdin|with-token))"""
_SETTERS = r"(?:configure set|config set|git config)"
_NAMED_OPTION = rf"(?<![\w-])-[\w-]{{0,40}}?{_NAME}{_IS}{_WORD}"
_SQL_PASSWORD = (
    r"(?:(?i:(?:['\"`]|user \w{1,40}) identified (?:with \w{1,40} )?by|(?:with|login|encrypted) password)"
    r"|IDENTIFIED BY|PASSWORD) '([^'\r\n]{1,500})'"
)
_NETRC = r"machine\s{1,9}\S{1,200}\s{1,20}login\s{1,9}\S{1,200}\s{1,20}password\s{1,9}(\S+)"
_ASSIGNMENT = rf"{_NAME}(?:_(?i:prod|production|dev|staging|live|\d\d?))?(?P<sign>{_ASSIGN}){_WORD}"
_YAML_BLOCK = r"(?:assword|ecret|oken|_key|Key|ASSWORD|ECRET|OKEN|_KEY): [|>][-+]?\r?\n {1,40}(\S{6,})"
_option = partial(Rule, "password-option")
_PLACED = (
    Rule("url-password", "@", _URL_PASSWORD, "value", also="://"),
    Rule("url-password", "@", rf"://({_A}{{32,200}}):?@", "value", also="://"),
    Rule("url-password", "proxy|url.", _LOGIN_WITHOUT_SCHEME, "value", also="@"),
    Rule("url-signature", "sig=|signature=|?key=|&key=", _URL_SIGNATURE, "random"),
    Rule("authorization", "authorization", rf"{_AUTHORIZATION}{_SCHEME}([\w.~+/=:|-]*[\w+/=-])", "header"),
    Rule("authorization", "authorization", rf"{_AUTHORIZATION}([\w.~+/=-]{{12,}})", "random"),
    Rule("authorization", "bearer ", r"(?i:bearer) {1,9}([\w.~+/=|-]{11,}[\w+/=-])", "random"),
    Rule("cookie", "cookie:", r"""(?i:cookie): {0,9}([\w.-]{1,80}=[^\r\n"'\\]{8,})""", "value"),
    _option("curl", _CURL_PASSWORD, "value", "curl", also="u |-u|su"),
    _option("curl", _CURL_KEY, "random", "curl", also="u |-u|su"),
    _option("mysql|mariadb|7z", rf"\s-p{_WORD}", "value", _MYSQL_OR_7Z, also="-p"),
    _option("sshpass", rf"sshpass{_SPACE}(?:-v )?-p{_SPACE}?{_WORD}", "value"),
    _option(" login|mongo", rf"\s-p{_IS}{_WORD}", "value", _LOGINS),
    _option("redis-cli|valkey-cli", rf"\s-a{_IS}{_WORD}", "value", "(?:redis|valkey)-cli"),
    _option("sqlcmd|zip ", rf"\s-P{_IS}{_WORD}", "value", "(?:sqlcmd|unzip|zip)"),
    _option("ldap", rf"\s-w{_IS}{_WORD}", "value", "ldap[a-z]{3,8}"),
    _option("secret set", rf"\s(?:-b|--body){_IS}{_WORD}", "value", "gh secret set"),
    _option("pass:", rf"-pass(?:in|out|word)?{_SPACE}pass:{_WORD}", "value"),
    _option("sudo -s|--password-stdin|--with-token", _ECHOED, "value"),
    _option("config", rf"\s\S{{0,100}}?{_NAME}{_SPACE}(?!-){_WORD}", "value", _SETTERS, also=_NAME_CUES),
    _option("-pass|pass |-secret|-token|-key|-apikey|-auth|-pwd", _NAMED_OPTION, "option"),
    Rule("password", "identified |password '", _SQL_PASSWORD, "value"),
    Rule("password", "machine ", _NETRC, "value"),
    Rule("password", "password>|secret>|token>|key>", rf"<\w{{0,30}}?{_NAME}>([^<\s]{{1,4000}})</", "value"),
    Rule("secret-assignment", "password: |secret: |token: |key: ", _YAML_BLOCK, "random"),
    Rule("secret-assignment", _NAME_CUES, _ASSIGNMENT, "assignment", also="=|:", in_line=_NAME_CUES.replace("=", "")),
)

RULES = (*TOKENS, _JWT, *_PLACED)

# In a file with a credential's name, less evidence is enough.
_SURE_KEY = r"(?i:pass(?:word|wd|phrase)|mnemonic|seed_phrase|secret|token|_auth|(?:api|access|secret|private)[_-]?key)"
_TELLING_KEY = r"(?i:secret|token|passw|api_?key|private|credential|salt|pepper)[\w.-]{0,40}(?<!(?i:_id))"
_SETTING = r"""["']?[ \t]{0,40}[=:][ \t]{0,40}"""
IN_CREDENTIAL_FILES = (
    Rule("password", _NAME_CUES + "|mnemonic|seed", rf"{_SURE_KEY}{_SETTING}{_WORD}", "setting"),
    Rule("password", "secret|token|pass|key|private|credential|salt|pepper", _TELLING_KEY + _SETTING + _WORD, "long"),
    Rule("password", "password", r"""(?i:key="(?:cleartext)?password") {1,9}value="([^"\n]{1,500})""", "value"),
    Rule("password", "kind: secret", r"""(?m)^  [\w.-]{1,80}: ["']?([A-Za-z0-9+/]{20,}=*)["']?\r?$""", "random"),
    Rule("password", ":$|:{sha}", r"(?m)^[\w.@-]{1,80}:(?:\$[\w$=,./]{1,80}\$|\{SHA\})([\w+/=.]{16,})", "value"),
)
# By how the file's path ends: the formats whose passwords have no name beside them.
_NETRC_FIELD = Rule("password", "password", r"(?<!\S)password\s{1,9}(\S+)", "value")
_PGPASS_FIELD = Rule("password", ":", r"(?m)^[^#:\n]{0,300}(?::[^:\n]{0,300}){3}:([^\r\n]+)", "value")
_LOGIN = Rule("password", ":", r"(?m):([^\s:\"']{6,500})[\"']?\r?$", "value")
BY_FORMAT = {
    **dict.fromkeys(("netrc", ".authinfo", ".msmtprc"), _NETRC_FIELD),
    **dict.fromkeys((".pgpass", "pgpass.conf"), _PGPASS_FIELD),
    **dict.fromkeys((".passwd-s3fs", ".bundle/config"), _LOGIN),
}
