"""Transactions, pins, modes, the audit log and bundles that an old release wrote."""

import json

import pytest
from upgrade import agents
from upgrade.interface import narrowed
from upgrade.leftovers import LOSSES

from support import Project, tree, without_times


@pytest.fixture(params=LOSSES)
def loss(old, request):
    loss = old.losses[request.param]
    assert loss.listed_after_upgrade  # read before any test restores it
    return loss


def test_a_transaction_is_listed_the_same(loss):
    assert narrowed(loss.listed_after_upgrade, loss.listed) == loss.listed


def test_a_transaction_is_whole(loss):
    report = json.loads(loss.project.guard("verify", "--json", loss.txid, check=True).stdout)
    assert report["checked"] and not report["damaged"]


def test_a_transaction_comes_back_byte_for_byte(loss):
    displaced = loss.listed[0]["kind"] == "displaced"
    gone = loss.state["files"].keys() - tree(loss.project.path).keys()
    loss.project.guard(*(("restore", "--force", loss.txid) if displaced else ("undo",)), check=True)
    now = loss.project.state()
    assert without_times(now) == without_times(loss.state)
    assert all(now["files"][name] == loss.state["files"][name] for name in gone), "what was gone has its old time"


def test_pins_outlast_a_collection(old, tmp_path):
    pins = old.pins
    pins.project.guard("gc", "--retention", "0", check=True)
    kept = {entry["txid"]: entry["pinned"] for entry in pins.project.log() if entry["state"] != "PURGED"}
    assert kept[pins.pinned] and pins.unpinned not in kept
    for txid in (pins.pinned, pins.checkpoint):
        pins.project.guard("restore", txid, "NOTES.md", "--to", tmp_path / txid, check=True)
        assert tree(tmp_path / txid)["NOTES.md"] == pins.state["files"]["NOTES.md"]


def test_a_restricted_repository_stays_so(old):
    assert json.loads(old.restricted.guard("mode", "--json", check=True).stdout)["mode"] == "restricted"
    assert "BLOCK_RESTRICTED_MODE" in agents.refusal("claude", old.restricted, "rm -r drafts")


@pytest.mark.parametrize(("session", "status"), [("bound", 2), ("free", 0)])
def test_only_a_restricted_session_stays_so(old, session, status):
    assert old.restricted_session.guard("check", "--session", session, "rm -r drafts").returncode == status


def test_the_audit_log_is_only_appended_to(old):
    audit = old.audit
    txid = json.loads(audit.project.guard("rm", "--json", "run.sh", check=True).stdout)["txid"]
    assert audit.file.read_bytes().startswith(audit.content)
    assert txid.encode() in audit.file.read_bytes().removeprefix(audit.content)
    records = audit.project.log("--audit")
    assert narrowed(records[-len(audit.records) :], audit.records) == audit.records
    assert txid in [record["txid"] for record in records[: -len(audit.records)]]


def test_a_bundle_is_imported_with_its_private_files(old, tmp_path):
    bundle, clone = old.bundle, Project(tmp_path / "clone")
    clone.git("clone", "-q", "--no-local", bundle.project.path, ".")
    clone.guard("import", bundle.file, check=True)
    clone.guard("restore", bundle.txid, check=True)
    wanted = {name: file for name, file in bundle.state["files"].items() if name.startswith(("drafts", ".env"))}
    assert narrowed(tree(clone.path), wanted) == wanted
