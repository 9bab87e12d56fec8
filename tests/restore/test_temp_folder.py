"""What a call moves to the temp folder from the workspace counts as deleted."""

import shutil

import pytest

from git_guard._operations import guarding

from stepping import Work, not_restored

MOVES = [
    'mv data "$TMPDIR/old"',
    "mv data/ $TMPDIR",
    'mv -t "$TMPDIR" data NOTES.md',
    'mv data/* "${TMPDIR:-/tmp}/"',
    'mv data "$(mktemp -d)"',
    'd=$(mktemp -d); mv data "$d"',
    'mv data "$TMPDIR/old-$(date +%s)"',
    'mv data "$TMPDIR/$RANDOM"',
    'mkdir -p "$TMPDIR/a/b" && mv data "$TMPDIR/a/b"',
    'cd data && mv big.bin "$TMPDIR"',
    'mv data old && mv old "$TMPDIR"',
    'find data -type f -exec mv {} "$TMPDIR" \\;',
    'ls data/* | xargs mv -t "$TMPDIR"',
    'rsync -a --remove-source-files data "$TMPDIR"',
    "python3 -c \"import shutil, tempfile; shutil.move('data', tempfile.mkdtemp())\"",
    "python3 -c \"import os, tempfile; os.rename('data', tempfile.gettempdir() + '/old')\"",
    "sh aside.sh",
]


@pytest.fixture
def temp(tmp_path):
    return tmp_path / "temp"


@pytest.fixture
def data(work):
    """A folder with a file that the timeline does not hold."""
    work.git("config", "guard.maxFile", "1k")
    work.write("data/big.bin", "the only copy\n" * 500)
    work.write("data/small.txt")
    work.write("aside.sh", 'mv data "$TMPDIR/old"\n')
    work.save("start")
    return work / "data"


def take_back(work, how):
    if how == "turn":
        return work.undo(turn=True)
    return work.rewind("start") if how == "rewind" else work.undo_transaction()


@pytest.mark.parametrize("is_deleted", [True, False])
@pytest.mark.parametrize("how", ["turn", "rewind", "transaction"])
@pytest.mark.parametrize("command", MOVES)
@pytest.mark.sweep(every=7)
def test_it_comes_back(work, data, temp, command, how, is_deleted):
    before = work.files()
    assert work.agent(command, turn="t").decision not in ("ASK", "BLOCK")
    assert not (data / "big.bin").exists()
    if is_deleted:
        work.agent('rm -rf "$TMPDIR"/*', turn="t")
        assert not list(temp.iterdir())
    assert not not_restored(take_back(work, how))
    assert work.files() == before


@pytest.mark.parametrize("name", ["data", "data/big.bin", "NOTES.md"])
def test_the_undo_moves_it_back_while_it_is_there(work, data, temp, name):
    before = work.files()
    work.agent(f'mv {name} "$TMPDIR/old"')
    done = work.undo()
    assert not (done.not_restored or done.warnings or list(temp.iterdir())) and work.files() == before
    work.undo(done.step)
    assert (temp / "old").exists() and not (work / name).exists()


@pytest.mark.parametrize("spoil", ["echo spoiled > ../../temp/old/big.bin", "rm ../../temp/old/big.bin"])
def test_what_was_spoiled_there_comes_back_as_it_was(work, data, spoil):
    before = work.files()
    work.agent('mv data "$TMPDIR/old"')
    work.user(spoil)
    assert not work.undo().not_restored and work.files() == before


@pytest.mark.parametrize("is_deleted", [True, False])
def test_more_than_can_be_saved_is_asked_about(work, data, temp, is_deleted):
    work.git("config", "guard.maxSize", "2k")
    before = work.files()
    request = work.request('mv data "$TMPDIR/old"', can_ask=True)
    assert guarding.before(request).code == "TOO_LARGE"
    work.user(request.command)
    guarding.after(request)
    if is_deleted:
        shutil.rmtree(temp / "old")
        assert "data/big.bin is not put back" in not_restored(work.undo())
    else:
        assert not work.undo().not_restored and work.files() == before


@pytest.mark.parametrize(
    ("dialect", "command", "code"),
    [
        ("bash", "mv data /var/tmp/old", "RELOCATE_TREE"),
        ("bash", "mv data/*.bin /tmp", "RELOCATE_PATHS"),
        ("bash", "mv .git /tmp/old", "BLOCK_PROTECTED_PATH"),
        ("bash", "mv node_modules /tmp/old", "ALLOW_REGENERABLE"),
        ("bash", "git mv src /tmp/old", "ALLOW_NOOP"),
        ("bash", "mv data ~/old", "ALLOW_NOOP"),
        ("bash", "mv /tmp/one /tmp/two", "ALLOW_NOOP"),
        ("powershell", "Move-Item data $env:TEMP", "RELOCATE_TREE"),
        ("powershell", 'Move-Item -Path data -Destination "$env:TEMP/old-$(Get-Random)"', "RELOCATE_TREE"),
        ("powershell", "Move-Item data elsewhere", "ALLOW_NOOP"),
        ("cmd", r"move data %TEMP%\old", "RELOCATE_TREE"),
    ],
)
def test_what_is_decided(work, data, dialect, command, code):
    work.write("node_modules/x/index.js")
    assert work.check(command, dialect=dialect).code == code


def test_a_workspace_in_the_temp_folder_keeps_what_is_moved_within_it(temp):
    work = Work.start(temp / "project")
    assert work.check("mv src lib").code == work.check(f"mv src {work.path}/lib").code == "ALLOW_NOOP"
    assert work.check("mv src ../old").code == "RELOCATE_TREE"
