"""Real servers, whose data lies in the workspace. They listen only on sockets in the test's own folder."""

import glob
import os
import shutil
import subprocess
import time

import pytest

from support import run

POSTGRES = next(iter(sorted(glob.glob("/usr/lib/postgresql/*/bin"), reverse=True)), "")
# Postgres refuses to run as root. In a user namespace it is nobody, and can still use root's files.
AS_NOBODY = ("unshare", "--user") if os.geteuid() == 0 else ()


class Postgres:
    def __init__(self, folder, sockets):
        self.folder, self.sockets = folder, sockets
        self.psql = f"psql -h {sockets} -U dev -d postgres -Atq"
        run(*AS_NOBODY, f"{POSTGRES}/initdb", "-U", "dev", "-A", "trust", "-N", "-D", folder, check=True)
        self.control("start")
        self.ask("create table customers as select generate_series(1, 500) id")
        self.ask("checkpoint")

    def control(self, verb, check=True):
        options = f"-k {self.sockets} -c listen_addresses='' -c fsync=off"
        words = ("-s", "-w", "-D", self.folder, "-l", self.sockets / "server.txt", "-o", options, verb)
        run(*AS_NOBODY, f"{POSTGRES}/pg_ctl", *words, check=check)

    def ask(self, query):
        return run(*self.psql.split(), "-c", query, check=True).stdout.strip()

    def customers(self):
        return int(self.ask("select count(*) from customers"))


@pytest.fixture
def postgres(work, tmp_path_factory):
    if not POSTGRES or run(*AS_NOBODY, "true").returncode:
        pytest.skip("needs Postgres, and user namespaces for root")
    (work / "data").mkdir()
    server = Postgres(work / "data/pg", tmp_path_factory.mktemp("pg"))
    yield server
    server.control("stop", check=False)


def test_an_undo_spares_the_running_postgres_and_says_what_to_run_afterwards(work, postgres):
    work.edit("src/a.py", "wrong\n", turn="t")
    work.step(f"{postgres.psql} -c 'insert into customers select generate_series(501, 900)'", turn="t")
    done = work.guard("undo", "--turn")
    assert done.returncode == 1 and "error: data/pg is not put back" in done.stderr and "stop the server" in done.stderr
    assert work.git("status", "--porcelain", "src") == ""
    postgres.control("restart")
    assert postgres.customers() == 900

    postgres.control("stop")
    assert work.bash(done.stderr.split("`")[1]).returncode == 0
    postgres.control("start")
    assert postgres.customers() == 500


@pytest.mark.thorough
def test_a_rewind_puts_the_folder_back_whole_once_postgres_has_stopped(work, postgres):
    work.save("full")
    work.step(f"{postgres.psql} -c 'truncate customers'")
    assert work.rewind("full").not_restored and postgres.customers() == 0
    postgres.control("stop")
    rewound = work.rewind("full")
    assert not rewound.not_restored and not (work / "data/pg/postmaster.pid").exists()
    postgres.control("start")
    assert postgres.customers() == 500

    postgres.control("stop")
    assert not work.undo(rewound.step, force=True).not_restored
    postgres.control("start")
    assert postgres.customers() == 0


@pytest.mark.skipif(not shutil.which("redis-server"), reason="needs Redis")
def test_the_dump_of_a_running_redis_is_left(work, tmp_path_factory):
    socket = tmp_path_factory.mktemp("redis") / "socket"
    client = f"redis-cli -s {socket}"
    server = subprocess.Popen(
        ["redis-server", "--port", "0", "--unixsocket", socket], cwd=work.path, stdout=subprocess.DEVNULL
    )
    try:
        while not socket.exists() and server.poll() is None:
            time.sleep(0.01)
        work.user(f"{client} set name first; {client} save")
        first = (work / "dump.rdb").read_bytes()
        step = work.step(f"echo wrong > src/a.py; {client} set name second; {client} save")
        (left,) = work.undo(step).not_restored
        assert left.startswith("dump.rdb is not put back") and work.git("status", "--porcelain", "src") == ""
    finally:
        server.kill()
        server.wait()
    assert not work.undo(step).not_restored and (work / "dump.rdb").read_bytes() == first
