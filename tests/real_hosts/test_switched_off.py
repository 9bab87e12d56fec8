"""`status` says that a hook is off exactly when the real host does not run it."""

import json
import shutil

import pytest
import switches


@pytest.mark.sweep(every=4)
@pytest.mark.parametrize(("host", "case"), [(case.host, case) for case in switches.CASES])
def test_status_agrees_with_the_host(stage, repo, home, tmp_path, case):
    etc = tmp_path / "etc"
    for folder in ("alternatives", "ssl/certs"):
        shutil.copytree(f"/etc/{folder}", etc / folder, symlinks=True)
    for name in ("passwd", "group", "hosts"):
        shutil.copy(f"/etc/{name}", etc)
    with_etc = ["sh", "-c", 'mount --bind "$0" /etc && exec "$@"', str(etc)]  # in the stage's own mount namespace
    switches.write(case, home, repo.path, tmp_path)
    stage.environment["COPILOT_ALLOW_ALL"] = "true"  # which trusts the folder

    stage.run([*with_etc, stage.name, *stage.recipe.argv.split()], stage.shell("rm NOTES.md"))
    assert not (repo / "NOTES.md").exists()
    assert bool(repo.log()) == (case.state != "off")
    [hook] = json.loads(stage.run([*with_etc, "git", "guard", "status", "--json"]).output)["hooks"]
    assert hook["state"] == case.state
