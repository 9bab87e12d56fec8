"""The commands of well-known tools that destroy data elsewhere, known by their words."""

import re

from ..._shell.invocations import Invocation

_DATABASE = "resets or drops a database"
_VOLUMES = "removes container volumes"
_BUCKET = "deletes objects in cloud storage"
_INFRASTRUCTURE = "destroys infrastructure"
_DEVICE = "erases a disk or partition"
_PHONE = "erases data on a phone or an emulator"

# programs, the words that must all be among the arguments (`|` separates spellings), and what it does
_TABLE = (
    ("prisma", "migrate reset", _DATABASE),
    ("manage.py django-admin django", "remove_stale_contenttypes --noinput|--no-input", _DATABASE),
    ("prisma", "push --force-reset|--accept-data-loss", _DATABASE),
    ("drizzle-kit", "push --force", _DATABASE),
    ("supabase", "db reset", _DATABASE),
    ("rails rake", "db:drop|db:drop:all|db:reset|db:purge|db:schema:load|db:migrate:reset|db:truncate_all", _DATABASE),
    ("manage.py django-admin django", "flush|reset_db", _DATABASE),
    ("php artisan sail", "migrate:fresh|migrate:reset|migrate:refresh|db:wipe", _DATABASE),
    ("sequelize sequelize-cli typeorm", "db:drop|db:migrate:undo:all|schema:drop", _DATABASE),
    ("mix", "ecto.drop|ecto.reset", _DATABASE),
    ("alembic", "downgrade base", _DATABASE),
    ("dotnet sqlx diesel", "database drop|reset", _DATABASE),
    ("flyway", "clean", _DATABASE),
    ("dropdb", "", _DATABASE),
    ("mysqladmin", "drop", _DATABASE),
    ("redis-cli valkey-cli", "flushall|flushdb", _DATABASE),
    ("heroku", "pg:reset|apps:destroy", _DATABASE),
    ("docker podman", "volume rm|remove|prune", _VOLUMES),
    ("docker podman", "prune --volumes", _VOLUMES),
    ("docker podman docker-compose podman-compose", "down -v|--volumes", _VOLUMES),
    ("aws", "s3 rm|rb", _BUCKET),
    ("aws", "s3 sync --delete", _BUCKET),
    ("aws", "delete-bucket|delete-object|delete-objects", _BUCKET),
    ("gsutil s3cmd mc", "rm|rb|del", _BUCKET),
    ("gsutil", "rsync -d", _BUCKET),
    ("gcloud", "storage rm", _BUCKET),
    ("rclone", "purge|delete|deletefile|sync", _BUCKET),
    ("aws", "delete-db-instance|delete-db-cluster|delete-table", _DATABASE),
    ("aws", "delete-stack|delete-volume|terminate-instances", _INFRASTRUCTURE),
    ("gcloud az doctl eksctl", "delete|delete-batch", _INFRASTRUCTURE),
    ("terraform tofu terragrunt pulumi cdk fly flyctl vagrant", "destroy", _INFRASTRUCTURE),
    ("terraform tofu terragrunt", "apply -destroy", _INFRASTRUCTURE),
    ("kubectl oc", "delete namespace|namespaces|ns|--all", _INFRASTRUCTURE),
    ("kubectl oc", "delete pvc|pv|persistentvolumeclaim|persistentvolume", _VOLUMES),
    ("helm", "uninstall|delete", _INFRASTRUCTURE),
    ("wrangler", "d1|kv|kv:key|kv:bulk|kv:namespace|r2|vectorize delete", _DATABASE),
    ("firebase", "firestore:delete|firestore:databases:delete|database:remove", _DATABASE),
    ("turso", "db|group destroy", _DATABASE),
    ("neonctl pscale supabase", "project|projects|branch|branches|database|databases delete", _DATABASE),
    ("railway fly flyctl", "volume|volumes|vol delete|remove|rm", _VOLUMES),
    ("fastboot", "-w|erase|format|wipe-super", _PHONE),
    ("emulator", "-wipe-data", _PHONE),
    ("avdmanager", "delete avd", _PHONE),
    ("xcrun", "simctl|devicectl erase|uninstall", _PHONE),
    ("mkfs mke2fs mkswap blkdiscard lvremove", "", _DEVICE),
    ("wipefs", "-a|--all|-af", _DEVICE),
    ("diskutil", "erasedisk|erasevolume|zerodisk|partitiondisk", _DEVICE),
    ("zfs zpool", "destroy", _DEVICE),
)  # fmt: skip
_HARMLESS = {"--help", "help", "--dry-run", "--dryrun", "--version", "--preview-only", "--create-only"}

_SQL_CLIENTS = ("psql", "mysql", "mariadb", "sqlcmd", "mongosh", "mongo", "clickhouse-client", "cockroach")
_DROPS = (
    r"(?im)(?:^|[;=]|^-\w)\s*(?:drop\s+(?:database|schema|table)\b|truncate\s+[\w\"`]"
    r"|delete\s+from\s+\S+?\s*(?:;|\Z))|\.drop(?:Database)?\(\)|\.deleteMany\(\{\s*\}\)"
)

# Asked whether data may be lost, these go on if they read a yes.
_PROMPTS = (
    ("prisma", "db push", _DATABASE),
    ("prisma", "migrate dev", _DATABASE),
    ("drizzle-kit", "push|push:pg|push:mysql|push:sqlite", _DATABASE),
    ("manage.py django-admin django", "remove_stale_contenttypes", _DATABASE),
    ("firebase", "deploy", _INFRASTRUCTURE),
)
PROGRAMS = frozenset((*_SQL_CLIENTS, *(name for names, _, _ in _TABLE for name in names.split())))


def drops(inv: Invocation) -> bool:
    """Is a database client given a statement that drops or empties something?"""
    texts = (word.text for word in (*inv.args, inv.stdin) if word)
    return any(re.search(_DROPS, re.sub(r"'[^'\n]*'", "''", text)) for text in texts)


def destroys(inv: Invocation) -> str | None:
    """What it does, if that is to destroy data."""
    program = inv.program.partition(".")[0] if inv.program.startswith("mkfs.") else inv.program
    if program in ("docker", "podman", "docker-compose", "kubectl"):
        texts = [word.text for word in inv.args]
        if "exec" in texts[:6] or "run" in texts[:6]:  # what follows is the container's command
            if subject := _replaces_crontab(inv):
                return subject
            starts = (inv.running(inv.args[index:]) for index in range(1, min(len(texts), 24)))
            return next(filter(None, (_by_table(inner, inner.program) for inner in starts)), None)
    return _by_table(inv, program)


def _replaces_crontab(inv: Invocation) -> str | None:
    if not any("crontab" in word.text for word in inv.args):
        return None
    from .. import crontab

    return crontab.harm_elsewhere(inv._replace(user=crontab.ELSEWHERE), ())


def _by_table(inv: Invocation, program: str) -> str | None:
    if program in _SQL_CLIENTS:
        return _DATABASE if drops(inv) else None
    rows = [(needed, subject) for names, needed, subject in _TABLE if program in names.split()]
    agreed = [(needed, subject) for names, needed, subject in _PROMPTS if program in names.split()]
    if agreed and _is_told_yes(inv):
        rows += [(needed, f"agrees in advance to a prompt that {subject}") for needed, subject in agreed]
    given = {word.text.lower().partition("=")[0].partition("/")[0] for word in inv.args} if rows else set()
    if given & _HARMLESS or (program == "rclone" and "-n" in given):
        return None
    if program.startswith("mk") and rows and not any(word.text.startswith("/dev/") for word in inv.args):
        return None  # an image file
    return next((what for needed, what in rows if all(given & {*w.split("|")} for w in needed.split())), None)


def _is_told_yes(inv: Invocation) -> bool:
    answers = inv.stdin
    while answers and answers.source and answers.source.program in ("head", "cat", "tee"):
        answers = answers.source.stdin
    if answers and answers.source and answers.source.program == "yes":
        return all(word.text.lower() in ("y", "yes") for word in answers.source.args)
    return bool(answers and re.search(r"(?im)^\s*y(?:es)?\s*$", answers.text))
