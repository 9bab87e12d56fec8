"""The names under which people and tools keep credentials. hooks/bridge.sh has patterns that cover these.

A name only says where to look. Whether the file has a credential is for `contents` to say.
"""

_NAMES = frozenset(
    """
    .envrc .flaskenv .dev.vars .netrc _netrc .authinfo .git-credentials .htpasswd .vault-token .vault_pass
    .pgpass pgpass.conf .pg_service.conf .my.cnf .mylogin.cnf .mongorc.js .mongoshrc.js
    .npmrc .yarnrc .yarnrc.yml .pypirc pip.conf pip.ini nuget.config auth.json auth.toml
    .dockercfg .dockerconfigjson kubeconfig .s3cfg .boto .passwd-s3fs rclone.conf .databrickscfg .terraformrc
    stored_tokens token.json tokens.json token.txt .sentryclirc .msmtprc secret
    """.split()  # noqa: SIM905
)
_BEGINNINGS = (
    *(".env.", ".env-", ".env_", ".dev.vars.", "id_rsa", "id_dsa", "id_ecdsa", "id_ed25519", "kubeconfig."),
    *("credentials", ".credentials", "secret.", "secret_", "secret-", "secrets", "secretkey", ".secret"),
    *("client_secret", "service-account", "service_account", "serviceaccount"),
)
_ENDINGS = (
    *(".env", ".pem", ".key", ".p8", ".p12", ".pfx", ".ppk", ".jks", ".keystore", ".kdbx", ".gpg", ".ovpn"),
    *("_rsa", "_dsa", "_ecdsa", "_ed25519", "_key", ".keytab", ".kubeconfig"),
    *(".tfvars", ".tfvars.json", ".tfstate", ".secret", ".secrets", ".token", "credentials.json", "key.json"),
    *("secret.yaml", "secret.yml", "secret.json", "secrets.yaml", "secrets.yml", "secrets.json", ".asc"),
)
# All that is below one of these.
_FOLDERS = (
    *("/.ssh/", "/.gnupg/", "/.aws/", "/.azure/", "/.oci/", "/.kube/", "/.docker/", "/secrets/", "/.secrets/"),
    *("/.config/gcloud/", "/.config/gh/", "/.config/glab-cli/", "/.config/doctl/", "/.config/hcloud/"),
    *("/.config/containers/", "/.config/sops/", "/.config/op/", "/.config/stripe/", "/.config/netlify/"),
    *("/.config/github-copilot/", "/.aliyun/", "/.fly/", "/.password-store/", "/.git/git-crypt/"),
)
# Common names, which count only in their tool's own folder.
_PLACES = (
    *("/.m2/settings.xml", "/.m2/settings-security.xml", "/.gradle/gradle.properties", "/.bundle/config"),
    *("/.config/hub", "/.kaggle/kaggle.json", "/huggingface/token", "/.gemini/oauth_creds.json"),
    *("/etc/shadow", "/environ"),
)
_IN_A_GIT_DIRECTORY = ("config", "config.worktree", "fetch_head")  # a remote's URL may have a token
# A program or a page about credentials is not where they are kept, and what is public or encrypted is none.
_NOT_DATA = (
    *(".py", ".pyi", ".js", ".mjs", ".cjs", ".jsx", ".ts", ".tsx", ".go", ".rs", ".rb", ".java", ".kt", ".cs"),
    *(".c", ".h", ".cc", ".cpp", ".swift", ".scala", ".vue", ".svelte", ".css", ".php"),
    *(".md", ".rst", ".html", ".png", ".svg", ".pub", ".enc"),
)
_OF_A_COPY = ("~", ".bak", ".backup", ".old", ".orig")
_TEMPLATES = frozenset(("example", "sample", "template", "tmpl", "tpl", "dist"))


def is_credential_name(path: str) -> bool:
    """`path` is absolute, or relative to a worktree or the home folder."""
    path = "/" + path.lower().replace("\\", "/")
    path = next((path.removesuffix(ending) for ending in _OF_A_COPY if path.endswith(ending)), path)
    last = path.rpartition("/")[2]
    if last in _NAMES or path.endswith(_PLACES):
        return True
    if last.endswith(_NOT_DATA):
        return False
    if last.startswith(_BEGINNINGS) or last.endswith(_ENDINGS) or "-adminsdk-" in last:
        return True
    return any(folder in path for folder in _FOLDERS) or ("/.git/" in path and last in _IN_A_GIT_DIRECTORY)


def is_credential_folder(path: str) -> bool:
    return is_credential_name(path + "/config")


def is_template(path: str) -> bool:
    """Such as `.env.example`, whose passwords are there to be seen."""
    return not _TEMPLATES.isdisjoint(path.lower().rpartition("/")[2].replace("-", ".").replace("_", ".").split("."))
