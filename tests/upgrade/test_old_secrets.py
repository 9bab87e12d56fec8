"""Secrets that an old release put in the repository."""

import json

import pytest
from upgrade.leftovers import LEAKS

import secrecy
from support import Project, without_times


@pytest.fixture(params=LEAKS)
def leak(old, request):
    return old.leaks[request.param]


def test_it_is_in_no_plain_bundle_and_comes_back_after_gc_has_moved_it(leak):
    project, secret = leak.project, leak.secret[4:]
    assert secret not in secrecy.in_plain_export(project)
    (report,) = json.loads(project.guard("gc", "--json", check=True).stdout)
    assert (report["moved"], report["to_prune"]) == ([leak.txid], [str(project.path)])
    assert secret not in secrecy.in_our_refs(project)
    project.prune()
    assert secret not in secrecy.in_objects(project)
    assert [(each["txid"], each["pinned"], each["partial"]) for each in project.log()] == [(leak.txid, True, False)]
    project.guard("verify", check=True)
    project.guard("undo", leak.txid, check=True)
    assert without_times(project.state()) == without_times(leak.state)


def test_its_bundle_is_imported_into_the_private_store(leak, tmp_path):
    project, secret = Project(tmp_path / "other"), leak.secret[4:]
    project.git("init", "-q")
    project.guard("import", leak.bundle, check=True)
    assert secret not in secrecy.in_objects(project)
    assert [each["txid"] for each in project.log()] == [leak.txid]
    project.guard("verify", check=True)
