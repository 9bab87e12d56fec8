"""The PowerShell dialect. Commands are only classified here, never run."""

import base64
import shlex

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from git_guard import _shell
from git_guard._operations import guarding
from git_guard._shell.invocations import MAX_NESTING, Invocation, TooComplex, Unreadable, Word

from support import sized

PLAN, IDEA = "drafts/plan.md", "drafts/idée 1.md"


def cases(text):
    return [line.strip().replace("⏎", "\n") for line in text.strip().splitlines()]


def wrong(project, commands, expected, dialect="powershell"):
    """The commands for which `expected` rejects the verdict, with that verdict."""
    verdicts = {command: project.check(command, dialect=dialect) for command in commands}
    return {command: (v.code, v.paths) for command, v in verdicts.items() if not expected(v)}


def saves(*paths):
    return lambda verdict: verdict.decision == "RELOCATE" and set(verdict.paths) == set(paths)


def code(name):
    return lambda verdict: verdict.code == name


def invocations(script):
    found = _shell.parse(Word(script), Invocation((), "/work", "powershell"))
    return [[word.text for word in inv.argv] for inv in found]


def test_every_spelling_of_a_delete_saves_the_file(project):
    commands = cases(r"""
        Remove-Item .\drafts\plan.md
        remove-item -Path:drafts/plan.md -fo -ea SilentlyContinue
        ri -LiteralPath 'drafts\plan.md' -Confirm:$false
        del DRAFTS\Plan.MD
        erase "drafts\plan.md. "
        rm -f drafts\plan.md
        rm -ErrorAction Stop -lit drafts\plan.md
        Microsoft.PowerShell.Management\Remove-Item drafts\plan.md
        Remove-Item `⏎ drafts\plan.md
        Re`move-Item src\..\drafts\plan.md, missing.txt
        Remove-Item drafts\plan.md -WhatIf:$false
        Remove-Item –Force “drafts\plan.md”
        Remove-Item FileSystem::drafts\plan.md
        & 'Remove-Item' drafts\plan.md
        & (Get-Command Remove-Item) drafts\plan.md
        $verb = 'Remove' + '-Item'; & $verb drafts\plan.md
        Set-Alias zap Remove-Item; zap drafts\plan.md
        $d = 'drafts'; Remove-Item "$d\plan.md"
        $d = 'drafts'; Remove-Item $D\plan.md
        $d = 'drafts'; Remove-Item ('{0}\{1}.md' -f $d, 'plan')
        $env:D = 'drafts'; Remove-Item "${env:D}/plan.md"
        $all = @(); $all += 'missing'; $all += 'drafts\plan.md'; Remove-Item $all
        $p = @{ Path = 'drafts\plan.md'; Force = $true }; Remove-Item @p
        $p = @{}; $p.Path = 'drafts\plan.md'; Remove-Item @p
        $p = if ($x) { 'missing' } else { 'drafts\plan.md' }; Remove-Item $p
        Remove-Item "$PWD\drafts\plan.md"
        Remove-Item "$(Get-Location)\drafts\plan.md"
        Remove-Item (Join-Path $PWD.Path drafts plan.md)
        Remove-Item (Join-Path (git rev-parse --show-toplevel) 'drafts\plan.md')
        Remove-Item ~\project\drafts\plan.md
        Remove-Item $env:USERPROFILE\project\drafts\plan.md
        Remove-Item (Resolve-Path drafts\plan.md).Path
        Remove-Item ([IO.Path]::Combine('drafts', 'plan.md'))
        'drafts\plan.md' | Remove-Item
        Get-Item drafts\plan.md | Remove-Item
        if (Test-Path drafts\plan.md) { Remove-Item drafts\plan.md }
        if ($false) { 1 }⏎elseif ($x) { 2 }⏎else { rm drafts\plan.md }
        foreach ($f in 'plan', 'none') { Remove-Item "drafts\$f.md" }
        for ($i = 0; $i -lt 2; $i++) { rm drafts\plan.md }
        $p = 'missing'; do { rm $p; $p = 'drafts\plan.md' } until ($done)
        try { throw 'x' } catch [Exception] { rm drafts\plan.md } finally { 1 }
        switch ($x) { 'a' { 1 } default { rm drafts\plan.md } }
        function Clear-It($where, [switch]$Loud) { rm $where }; Clear-It -Loud drafts\plan.md
        function f { [CmdletBinding()] param([Parameter(Mandatory)][string]$P) rm $P }; f -P drafts\plan.md
        function f { param([Parameter(Position = 0,⏎Mandatory)]⏎[string]⏎$P) rm $P }; f drafts\plan.md
        filter zap { rm $_ }; 'drafts\plan.md' | zap
        & { rm $args[0] } drafts\plan.md
        $block = { rm drafts\plan.md }; $block.Invoke()
        Invoke-Command -ScriptBlock { param($p) rm $p } -ArgumentList drafts\plan.md
        Start-Job { rm drafts\plan.md }
        Write-Host "done: $(rm drafts\plan.md)"
        Write-Host @"⏎$(rm drafts\plan.md)⏎"@
        $null = Remove-Item drafts\plan.md 2>$null
        git status && rm drafts\plan.md || echo failed
        Invoke-Expression 'rm drafts\plan.md'
        'rm drafts\plan.md' | iex
        [System.IO.File]::Delete('drafts\plan.md')
        (Get-Item drafts\plan.md).Delete()
        cmd /c del drafts\plan.md
        cmd.exe /d /c "del /q drafts\plan.md"
        Start-Process cmd -ArgumentList '/c', 'del drafts\plan.md' -Wait
        pwsh -NoProfile -Command { rm drafts\plan.md }
        powershell -ExecutionPolicy Bypass "rm drafts\plan.md"
        bash -c 'rm drafts/plan.md'
        ${function:zap} = { rm drafts\plan.md }; zap
        (New-Object -ComObject Scripting.FileSystemObject).DeleteFile('drafts\plan.md')
        wsl rm drafts/plan.md
        npx.cmd rimraf .\drafts\plan.md
    """)  # noqa: RUF001
    assert not wrong(project, commands, saves(PLAN))


def test_folders_are_saved_whole(project):
    commands = cases(r"""
        Remove-Item drafts -Recurse -Force
        Remove-Item -r -fo .\drafts\
        Remove-Item -rec drafts
        Remove-Item drafts
        rm -rf drafts
        rd /s /q drafts
        rmdir drafts -Recurse
        [IO.Directory]::Delete("$PWD\drafts", $true)
        Get-ChildItem -Directory | Where-Object Name -eq drafts | Remove-Item -Recurse
    """)
    assert not wrong(project, commands, saves("drafts"))


def test_pipelines_save_what_they_select(project):
    commands = cases(r"""
        Get-ChildItem drafts -Filter p*.md | Remove-Item
        Get-ChildItem -Recurse -Include plan.* | Remove-Item -Force
        gci drafts\p* | ri
        gci plan.md -r | ri
        gci drafts -Exclude id* | rm
        ls drafts |⏎ ? { $_.Name -like 'PLAN*' -and -not $_.PSIsContainer } |⏎ rm
        dir drafts⏎ | where BaseName -in plan, other | del
        gci -r -File | ? { $_.FullName -match 'plan\.md$' } | % { Remove-Item $_.FullName }
        gci drafts -Name | ? { $_ -eq 'plan.md' } | ForEach-Object { rm "drafts\$_" }
        gci drafts\p* | Sort-Object Length | Select-Object -ExpandProperty FullName | rm
        gci drafts\p* | % Delete
        (gci drafts).Where({ $_.Name -eq 'plan.md' }).ForEach({ $_.Delete() })
        foreach ($f in gci drafts) { if ($f.BaseName -eq 'plan') { rm $f } }
        $old = Get-ChildItem drafts\p*; $old | Remove-Item
        git ls-files --others drafts | ? { $_ -like '*plan.md' } | Remove-Item
        Get-Content list.txt | Remove-Item
    """)
    project.write("list.txt", "drafts\\plan.md\r\n")
    assert not wrong(project, commands, saves(PLAN))


def test_an_unknown_condition_saves_every_candidate(project):
    commands = cases(r"""
        gci drafts | ? { $_.LastWriteTime -lt (Get-Date).AddDays(-7) } | Remove-Item
        gci drafts | Select-Object -First 1 | Remove-Item
        gci drafts | % { if ($_.Length -eq 0) { rm $_ } }
        Remove-Item "drafts\$name"
    """)
    assert not wrong(project, commands, saves(PLAN, IDEA))


def test_overwrites_are_saved(project):
    commands = cases(r"""
        Set-Content drafts\plan.md 'new'
        Set-Content -Value 'new' drafts\plan.md -Encoding utf8
        'new' | Out-File -Encoding utf8 -FilePath drafts\plan.md
        'new' > drafts\plan.md
        git log *>.\drafts\plan.md
        git log 2>&1 | Tee-Object drafts\plan.md
        @'⏎rm NOTES.md⏎'@ | Set-Content drafts\plan.md
        (Get-Content drafts\plan.md) -replace 'a', 'b' | Set-Content drafts\plan.md
        gci drafts\p* | % { (gc $_) -replace 'a', 'b' | sc $_.FullName }
        Clear-Content drafts\p*.md
        New-Item drafts\plan.md -Force
        New-Item -Path drafts -Name plan.md -ItemType File -Force
        Copy-Item NOTES.md drafts\plan.md
        Copy-Item -Destination drafts other\plan.md
        Copy-Item other\* drafts -Recurse
        gci other | Copy-Item -Destination { Join-Path drafts $_.Name }
        cp NOTES.md drafts\plan.md
        gci | Export-Csv drafts\plan.md
        Invoke-WebRequest http://localhost/x -OutFile drafts\plan.md
        [IO.File]::WriteAllText("$PWD\drafts\plan.md", 'new')
        [IO.File]::Copy('NOTES.md', 'drafts\plan.md', $true)
        Set-Location drafts; 'new' > plan.md
    """)
    project.write("other/plan.md")
    assert not wrong(project, commands, saves(PLAN))
    moves = [r"Move-Item NOTES.md drafts\plan.md -Force", r"mv NOTES.md drafts\plan.md"]
    assert not wrong(project, moves, saves(PLAN, "NOTES.md"))


def test_catastrophes_are_blocked(project):
    commands = cases(r"""
        Remove-Item -Recurse -Force C:\
        Remove-Item -Recurse -Force c:
        Remove-Item -Recurse -Force D:\*
        Remove-Item -Recurse -Force \
        Remove-Item -Recurse -Force 'c:/WINDOWS/'
        Remove-Item -Recurse -Force $env:SystemRoot\System32
        Remove-Item -Recurse -Force C:\Users
        Remove-Item -Recurse -Force C:\Users\someone
        Remove-Item -Recurse -Force "C:\Users\$env:USERNAME"
        Remove-Item -Recurse -Force -LiteralPath '\\?\C:\Users\someone\x\..'
        Remove-Item -Recurse -Force \\server\share
        Remove-Item -Recurse -Force ~
        Remove-Item -Recurse -Force $HOME
        Remove-Item -Recurse -Force $env:USERPROFILE\*
        Remove-Item -Recurse -Force .
        Remove-Item -Recurse -Force ..
        Remove-Item -Recurse -Force $PWD
        Remove-Item -Recurse -Force .GIT
        Remove-Item -Recurse -Force *
        Remove-Item C:\ -Recurse -Exclude keep
        $home = 'scratch'; Remove-Item -Recurse $home
        $dir = ''; Remove-Item -Recurse "$dir\*"
        Get-ChildItem ~ | Remove-Item -Recurse
        Get-ChildItem C:\ -Recurse | Remove-Item
        Get-ChildItem -Force | Remove-Item -Recurse -Force
        Set-Location C:\; Remove-Item -Recurse Windows
        cd..; rm -r project
        cmd --% /c rd /s /q %USERPROFILE%
        rm -rf /
        rm.exe -rf C:\
        [IO.Directory]::Delete('C:\Users', $true)
        cmd /c "rd /s /q \"drafts\""
        cmd /c "rmdir /s /q \"F:\my project\build\""
        cmd /c 'rd /s /q \"drafts\"'
        $p = 'build'; cmd /c "cd src && rd /s /q \"$p\""
        cmd /c "del /f /s /q \"drafts\""
    """)
    assert not wrong(project, commands, code("BLOCK_PROTECTED_PATH"))


@pytest.mark.parametrize(
    ("expected", "commands"),
    {
        "BLOCK_WILDCARD": r"""
            Remove-Item *.log
            Remove-Item 'drafts\*'
            Remove-Item *.nothing
            Remove-Item . -Recurse -Include *.log
            Remove-Item drafts\* -Exclude plan.md
        """,
        "BLOCK_UNDETERMINABLE_EFFECT": r"""
            Remove-Item -Recurse $target
            Remove-Item -Recurse "$env:TARGET\*"
            Remove-Item @unknown
            python list.py | Remove-Item
            Remove-Item "unclosed
            Remove-Item NOTES.md; if (
            Remove-Item NOTES.md }
            cat > NOTES.md <<EOF
        """,
        "COMPOUND_CWD_DELETE": r"""
            cd drafts; Remove-Item plan.md
            Push-Location drafts && rm plan.md
            cd missing; rm NOTES.md
        """,
        "COMPOUND_CREATE_DELETE": """
            New-Item f.txt; Remove-Item f.txt
            Rename-Item NOTES.md old.md; Remove-Item old.md
        """,
        "OUT_OF_WORKSPACE": r"""
            Remove-Item ~\.gitconfig
            Remove-Item -Recurse Q:\drafts
            Remove-Item -Recurse Q:drafts
        """,
        "EXTERNAL_DATA": r"""
            Format-Volume -DriveLetter D
            Get-Disk 1 | Clear-Disk -RemoveData
            Remove-Item -Recurse \\server\share\drafts
            Remove-Item HKCU:\Software\App -Recurse
            Invoke-Sqlcmd -Query 'DROP DATABASE app'
            docker volume rm data
        """,
        "SNAPSHOT_GIT_STASH": r"""
            git reset --hard
            git.exe checkout -- .
            & 'C:\Program Files\Git\cmd\git.exe' restore .\src\app.py
            git diff --name-only | % { git restore $_ }
        """,
        "SNAPSHOT_REFS": "git stash drop 'stash@{0}'",
        "BLOCK_FORCE_PUSH": "if ($false) { git push --force origin main }",
        "ALLOW_REGENERABLE": r"""
            Remove-Item -Recurse -Force .\node_modules, build -ErrorAction SilentlyContinue
            Get-ChildItem -Recurse -Directory -Filter node_modules | Remove-Item -Recurse
            Remove-Item build\* -Recurse
            cmd /c "rd /s /q node_modules"
        """,
        "ALLOW_TEMP": r"""
            $t = Join-Path $env:TEMP (New-Guid); mkdir $t; Remove-Item -Recurse $t
            $t = New-TemporaryFile; 'x' > $t; Remove-Item $t.FullName
            $t = New-Item -Type Directory "$env:TEMP\w"; try { cd $t; ni f } finally { rm -r $t }
        """,
    }.items(),
    ids=lambda value: value if "\n" not in value else "",
)
def test_verdicts(project, expected, commands):
    assert not wrong(project, cases(commands), code(expected))


def test_the_hook_explains_a_backslash_before_a_quote(project):
    reply = project.hook(project.payload(r'cmd /c "rd /s /q \"drafts\""', tool_name="PowerShell"))
    assert "a backslash does not escape a quote" in reply.stdout + reply.stderr


def test_the_hook_saves_a_delete_inside_a_harmless_command(project):
    project.hook(project.payload("echo (rm NOTES.md)", tool_name="PowerShell"))
    assert [entry["code"] for entry in project.log()] == ["RELOCATE_PATHS"]


def test_read_only_commands_have_no_effects(project):
    commands = cases(r"""
        Get-ChildItem -Recurse | Where-Object { $_.Length -gt 1MB } | Sort-Object Length | Format-Table
        Get-Content NOTES.md | Select-Object -First 20
        Select-String -Path src\*.py -Pattern 'Remove-Item'
        git status; git log --format=%h -n 3 -- src
        Write-Host 'Remove-Item -Recurse C:\'
        # Remove-Item NOTES.md
        <# rm NOTES.md⏎ #> Test-Path x 2>$null
        Write-Output @'⏎$(rm NOTES.md)⏎'@
        Write-Output "`$(rm NOTES.md)"
        $unused = { rm NOTES.md }
        Remove-Item drafts -Recurse -WhatIf
        gci | rm -wi
        $n = (gc NOTES.md).Count; $n -gt 1 ? 'many' : 'one'
        [math]::Round((gci -r | measure Length -Sum).Sum / 1KB, 2)
        gci | select Name, @{ n = 'Size'; e = { $_.Length } } | ConvertTo-Json
        echo hi>NOTES.md
        dir > nul
    """)
    effects = {c: guarding.check(project.request(c, dialect="powershell")).effects for c in commands}
    assert not {command: found for command, found in effects.items() if found}


def test_unknown_commands_get_a_checkpoint(project):
    commands = [r".\tidy.ps1", "Invoke-Tidy", "$x.Tidy()", "iex $code", "pwsh -File tidy.ps1", "& $tool x"]
    for command in commands:
        assert not guarding.check(project.request(command, dialect="powershell")).foreseen, command


def test_ordinary_work_is_left_alone(project):
    commands = cases(r"""
        git commit -m "Remove-Item -Recurse C:\ is refused"
        git commit -m @"⏎Stop running rm -rf ~⏎"@
        npm run test -- --watch=false 2>&1 | Select-Object -Last 5
        $env:CI = '1'; .\.venv\Scripts\python.exe -m pytest tests\ -k "not slow"
        Add-Content NOTES.md 'more'; 'more' >> NOTES.md; 'more' | Out-File NOTES.md -Append
        'new' | Out-File NOTES.md -NoClobber
        New-Item -ItemType Directory -Force drafts | Out-Null
        New-Item NOTES.md
        mkdir -p a\b; Set-Content a\b\new.txt 'x'
        Move-Item NOTES.md drafts
        Move-Item NOTES.md README.md
        mv NOTES.md renamed.md
        Copy-Item drafts backup -Recurse
        gci drafts | % { Copy-Item $_ "$($_.FullName).bak" }
        gci drafts | Rename-Item -NewName { $_.Name -replace 'md', 'txt' }
        Remove-Item Env:\DEBUG
        Remove-Item missing.txt -ErrorAction SilentlyContinue
        Get-ChildItem -Recurse -Filter *.pyc | Remove-Item
        Push-Location src; try { npm test } finally { Pop-Location }; Remove-Item missing.txt
        cd .; Remove-Item missing.txt
        Get-Process node | Stop-Process -Force
        Format-Volume -DriveLetter D -WhatIf
        python -c "print(1"; echo "unclosed
    """)
    assert not wrong(project, commands, code("ALLOW_NOOP"))


def test_unattended_expands_wildcards(project):
    project.git("config", "guard.profile", "unattended")
    project.write("drafts/old/a.log")
    assert not wrong(project, ["Remove-Item . -Recurse -Include *.LOG"], saves("app.log", "drafts/old/a.log"))
    assert not wrong(project, [r"Remove-Item drafts\*.md -Exclude id*", "cd drafts; rm p*"], saves(PLAN))
    # With -Recurse, -Filter spares nothing in a folder.
    assert not wrong(project, ["Remove-Item drafts -Recurse -Filter *.log"], saves("drafts"))
    assert not wrong(project, ["Remove-Item NOTES.md -Filter *.log"], saves("NOTES.md"))


def test_files_moved_onto_one_another_are_saved(project):
    project.write("other/plan.md")
    command = "gci -Recurse -Filter plan.md | Move-Item -Destination docs -Force"
    assert not wrong(project, [command], saves(PLAN, "other/plan.md"))


def test_brackets_are_wildcards_except_in_a_literal_path(project):
    project.write("app/[id]/page.js")
    commands = [r"Remove-Item -LiteralPath app\[id]\page.js", r"gci app -r -File | Remove-Item"]
    assert not wrong(project, commands, saves("app/[id]/page.js"))


def test_powershell_started_from_bash(project):
    script = r"Remove-Item drafts\plan.md"
    encoded = base64.b64encode(script.encode("utf-16-le")).decode()
    commands = [
        f"pwsh -NoProfile -c {shlex.quote(script)}",
        f"powershell.exe -nop -w hidden -Command {shlex.quote(script)}",
        f"pwsh -EncodedCommand {encoded}",
        f"powershell -enc {encoded}",
        "pwsh -wd drafts -c Remove-Item plan.md",
        f"pwsh -Command - <<'EOF'\n{script}\nEOF",
        f"echo {shlex.quote(script)} | pwsh",
        '''find drafts -name 'p*' | xargs -I{} pwsh -c "Remove-Item '{}'"''',
    ]
    assert not wrong(project, commands, saves(PLAN), "bash")


def test_its_deletes_never_pass_under_another_shell(project):
    commands = ["Remove-Item -Recurse drafts", "ri -Recurse drafts", "Clear-Content NOTES.md"]
    for dialect in ("bash", "cmd"):
        assert not wrong(project, commands, code("BLOCK_UNDETERMINABLE_EFFECT"), dialect)
    assert project.check("ri Array").code == "ALLOW_NOOP"


def test_parameters_are_spelled_out():
    assert invocations("ri a, b -fo -r") == [["Remove-Item", "-Force", "-Recurse", "-Path", "a", "-Path", "b"]]


@pytest.mark.thorough
@pytest.mark.parametrize(
    "script",
    [
        "(" * 100_000,
        '"$(' * 100_000,
        "& {" * (MAX_NESTING + 1) + "}" * (MAX_NESTING + 1),
        "$x = 'iex $x'; iex $x",
        "1" + " + 1" * 5_000,
        "function f0 { ls }\n" + "".join(f"function f{n + 1} {{ f{n}; f{n} }}\n" for n in range(30)) + "f30",
    ],
    ids=lambda script: script[:12],
)
def test_limits(script):
    with pytest.raises(TooComplex):
        invocations(script)


def test_expansion_is_bounded():
    assert len(invocations("$a = 'ab', 'cd'\n" + '$a = "$a$a"\n' * 100 + "echo $a")) == 1
    assert len(invocations("1..60 | % { 1..60 | % { 1..60 | % { 1..60 | % { ls } } } }")) < 10_000


def test_long_scripts_are_read_whole():
    for script in ("git status\n" * 1_000, " && ".join(["git status"] * 1_000)):
        assert invocations(script).count(["git", "status"]) == 1_000
    assert len(invocations("@'\n" + "rm x\n" * 200_000 + "'@ | Set-Content f")) == 1


PIECES = r"""
    rm gci cp mv iex % ? cmd /c -r -Path -Include a . * \ C: $x $_ @p .Name .Delete()
    [IO.File]::Delete [int] = + , ; | && & > ( ) { } @( @{ $( ' " `
    if else foreach in function param try catch do while switch 1 .. -eq -f
"""


def test_no_text_crashes_the_guard(repo):
    @settings(max_examples=sized(60, 400))
    @given(st.lists(st.sampled_from([*PIECES.split(), " ", "\n"]), max_size=10), st.sampled_from(["", " "]))
    def classify(pieces, gap):
        verdict = repo.check(gap.join(pieces), dialect="powershell")
        assert "bug" not in verdict.explanation

    classify()


@pytest.mark.parametrize("script", ["'a", '"a', "@'\na", "(a", "a)", "if (1) b", "1 +", "a |", "@{ a }"])
def test_broken_text_is_unreadable(script):
    with pytest.raises(Unreadable):
        invocations(script)
