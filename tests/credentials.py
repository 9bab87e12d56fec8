"""Credential files as the common tools write them. Their secrets are `made_up`."""

import base64
import json

from made_up import key_lines, password, private_key, token


def key_file():
    return private_key(key_lines(6))


def _base64(text):
    return base64.b64encode(text.encode()).decode()


def in_home():
    """{path: content} of those that have a credential."""
    return {
        ".ssh/id_ed25519": key_file(),
        ".ssh/work": key_file(),
        ".gnupg/private-keys-v1.d/A1B2.key": "(11:private-key(3:rsa(1:n257:" + password(200),
        ".gnupg/secring.gpg": "\udc95\x01\udcd8\x04" + password(90),
        ".aws/credentials": f"[default]\naws_access_key_id = AKIA{'Q7' * 8}\naws_secret_access_key = {password(40)}\n",
        ".aws/sso/cache/1f2e.json": json.dumps({"region": "eu-west-1", "accessToken": password(80)}),
        ".azure/msal_token_cache.json": json.dumps({"RefreshToken": {"a": {"secret": password(60)}}}),
        ".config/gcloud/application_default_credentials.json": json.dumps({"refresh_token": "1//" + password(60)}),
        ".config/gh/hosts.yml": f"github.com:\n    user: someone\n    oauth_token: gho_{password(36)}\n",
        ".config/rclone/rclone.conf": f"[box]\ntype = sftp\npass = {password(30)}\n",
        ".kube/config": f"current-context: dev\nusers:\n- user:\n    client-key-data: {_base64(key_file())}\n",
        ".docker/config.json": json.dumps({"auths": {"registry.example": {"auth": _base64("me:" + password(20))}}}),
        ".npmrc": f"//registry.example/:_authToken={password(36)}\n",
        ".yarnrc.yml": f"npmAuthToken: {password(36)}\n",
        ".pypirc": "[pypi]\nusername = someone\npassword = correcthorse\n",
        ".cargo/credentials.toml": f'[registry]\ntoken = "cio{password(32)}"\n',
        ".gem/credentials": f"---\n:rubygems_api_key: {password(48)}\n",
        ".bundle/config": f'BUNDLE_GEMS__EXAMPLE__COM: "someone:{password(20)}"\n',
        ".m2/settings.xml": f"<server><username>me</username><password>{password(14)}</password></server>\n",
        ".gradle/gradle.properties": f"mavenPassword={password(14)}\n",
        ".nuget/NuGet/NuGet.Config": f'<add key="ClearTextPassword" value="{password(20)}" />\n',
        ".config/composer/auth.json": json.dumps({"http-basic": {"h": {"username": "me", "password": password(12)}}}),
        ".terraform.d/credentials.tfrc.json": json.dumps({"credentials": {"h": {"token": password(40)}}}),
        ".netrc": "default\n  password correcthorse\n  login me\n",
        ".git-credentials": f"https://me:{password(20)}@git.example\n",
        ".pgpass": "# host:port:database:user:password\ndb.example:5432:*:app:correcthorse\n",
        ".my.cnf": "[client]\nuser = app\npassword = correcthorse\n",
        ".s3cfg": f"[default]\nsecret_key = {password(40)}\n",
        ".vault-token": "s." + password(24),
        ".cache/huggingface/token": "hf_" + password(34),
    }


def in_project():
    account = {"type": "service_account", "client_email": "ci@example.com", "private_key": key_file()}
    return {
        ".env": f"PORT=3000\nDEBUG=true\nGITHUB_TOKEN={token()}\n",
        "deploy/.env.production": f"export DATABASE_URL='postgres://app:{password(16)}@db.example/app'\n",
        "deploy/service-account.json": json.dumps(account, indent=2),
        "deploy/server.pem": key_file(),
        "deploy/client.p12": "0\udc82\x09" + password(200),
        "deploy/prod.tfvars": f'db_password = "{password(16)}"\n',
        "config/master.key": password(16).encode().hex()[:32],
        "secrets/db_password": "correcthorse\n",
        ".htpasswd": f"admin:$apr1${password(8)}${password(22)}\n",
        "deploy/db-secret.yaml": f"kind: Secret\ndata:\n  DATABASE_URL: {_base64(password(30))}\n",
        "deploy/app-firebase-adminsdk-x1.json": json.dumps(account),
        "deploy/server.pem.bak": key_file(),
        "deploy/wallet.env": 'MNEMONIC="abandon ability able about above absent absorb abstract absurd abuse"\n',
        ".dev.vars": f"TOKEN_FOR_MAPS={password(32)}\n",
    }


# Their names alone would make one think so.
HARMLESS_IN_HOME = {
    ".ssh/id_ed25519.pub": "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIBq4Zk1b0mJ3c2VjcmV0bm90aGluZ2hlcmUx me@laptop\n",
    ".ssh/config": "Host box\n  IdentityFile ~/.ssh/work\n  PasswordAuthentication no\n",
    ".ssh/known_hosts": "box ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIBq4Zk1b0mJ3c2VjcmV0bm90aGluZ2hlcmUx\n",
    ".gnupg/pubring.gpg": "\udc99\x01\x0d\x04 a public key",
    ".aws/config": "[default]\nregion = eu-west-1\ncredential_process = /usr/bin/helper\n",
    ".config/gcloud/active_config": "default",
}
HARMLESS_IN_PROJECT = {
    ".env.example": "GITHUB_TOKEN=your-token-here\nDATABASE_URL=postgres://app:devpass1@localhost/app\n",
    ".env.test": "PORT=4000\nSECRET_KEY=\nTOKEN_LIFETIME=3600\nAPI_KEY=${API_KEY}\nMAX_TOKENS=4096\n",
    ".npmrc": "save-exact=true\n//registry.example/:_authToken=${NPM_TOKEN}\n",
    "public/cert.pem": "-----BEGIN CERTIFICATE-----\n" + "MIIBszCCAVmgAwIBAgIUQ7" * 3 + "\n-----END CERTIFICATE-----\n",
    ".env.local": "POSTGRES_PASSWORD=postgres\nDATABASE_URL=postgres://postgres:root@db/app\nJWT_SECRET=dev-secret\n",
    "public/credentials.yml.enc": _base64(password(90)),
    "public/locales/de/auth.json": '{"password": "Passwort"}',
    "public/sealed-secret.yaml": f"kind: SealedSecret\nspec:\n  encryptedData:\n    password: {password(90)}\n",
    "public/index.html": "<p>Hello</p>\n",
    "src/secrets.py": "def get_token():\n    return environ['TOKEN']\n",
}
