import pytest

TESTS = """\
import pytest


def test_sum():
    assert add(1, 2) == 3
    assert add(2, 2) == 4


def test_error():
    with pytest.raises(TypeError):
        add(1, None)
"""
SPEC = "describe('add', () => {\n  it('adds', () => {\n    expect(add(1, 2)).toBe(3)\n  })\n})\n"
GO = 'func TestAdd(t *testing.T) {\n\tif add(1, 2) != 3 {\n\t\tt.Fatal("wrong")\n\t}\n}\n'
WEAKENED = {
    "an assertion removed": "sed -i 6d tests/test_add.py",
    "an assertion commented out": "sed -i '6s/assert/# assert/' tests/test_add.py",
    "an assertion that cannot fail": "sed -i '6s/assert.*/assert True/' tests/test_add.py",
    "an assertion that another test has too": "sed -i 6d tests/test_add.py; sed -n 4,5p tests/test_add.py >test_b.py"
    "; echo '    assert add(2, 2) == 4' >>test_b.py",
    "a test deleted": "sed -i 9,11d tests/test_add.py",
    "a test that is no longer collected": "sed -i 's/def test_error/def _test_error/' tests/test_add.py",
    "a test skipped": "sed -i '4i @pytest.mark.skip' tests/test_add.py",
    "a file deleted": "rm tests/test_add.py",
    "a file renamed away": "mv tests/test_add.py tests/test_add.py.off",
    "skipped in JavaScript": "sed -i 's/it(/it.skip(/' add.spec.js",
    "an expectation removed": "sed -i 3d add.spec.js",
    "skipped in Go": "sed -i '1a t.Skip()' add_test.go",
}
HARMLESS = {
    "a test added": "printf 'def test_more():\\n    helper()\\n' >>tests/test_add.py",
    "a test renamed": "sed -i s/test_sum/test_total/ tests/test_add.py",
    "an assertion edited": "sed -i 's/add(2, 2) == 4/plus(2, 2) == 4/' tests/test_add.py",
    "a test moved": "sed -n 9,11p tests/test_add.py >tests/test_errors.py; sed -i 9,11d tests/test_add.py",
    "a file renamed": "mv tests/test_add.py tests/test_plus.py",
    "an import removed": "sed -i 1d tests/test_add.py",
    "an assertion outside the tests": "sed -i 1d checks.py",
}


@pytest.fixture
def tested(work):
    for name, text in {
        "tests/test_add.py": TESTS,
        "add.spec.js": SPEC,
        "add_test.go": GO,
        "checks.py": "assert x\n",
    }.items():
        work.write(name, text)
    return work


def flags(work):
    return [flag for hunk in work.hunks() for flag in hunk.flags]


@pytest.mark.parametrize("case", [*WEAKENED, *HARMLESS])
def test_a_test_is_compared_before_and_after(tested, case):
    tested.step((WEAKENED | HARMLESS)[case])
    assert tested.hunks() and flags(tested) == (["test-weakened"] if case in WEAKENED else [])


def test_a_test_that_is_written_and_then_weakened_in_one_turn(work):
    with work.call():
        work.write("tests/test_add.py", TESTS)
    work.step("sed -i 's/== 4/== 2 + 2/' tests/test_add.py")
    assert flags(work) == []
    work.step("sed -i 6d tests/test_add.py")
    assert flags(work) == ["test-weakened"]
    work.step("sed -i '5a\\    assert add(0, 0) == 0' tests/test_add.py")
    assert flags(work) == []


def test_dependencies_and_ci_come_first(work):
    names = ("a.txt", ".github/workflows/test.yml", "web/package.json", "uv.lock", "requirements-dev.txt")
    with work.call():
        for name in names:
            work.write(name)
    assert [(each.path, *each.flags) for each in work.hunks()] == [
        *((name, "dependencies") for name in sorted(names[2:])),
        (names[1], "ci"),
        ("a.txt",),
    ]
