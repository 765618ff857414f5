import asyncio
import json
import ntpath
import os
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from bancada import Case, Command
from bancada.errors import Crashed, Halt, InputError
from bancada.systems import process, programs
from tests.systems.helpers import output_of, ready

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="these programs are POSIX tools")


def sh(script):
    return Command(["sh", "-c", script])


@pytest.mark.parametrize(
    "text", ['ação "x" \\ $(touch pwned) `id`; ${HOME} {{ 7*7 }}\nfim', "", "x" * 3_000_000], ids=len
)
def test_the_input_goes_in_and_comes_out_as_text(text):
    assert output_of(Command(["cat"]), text) == text
    assert not Path("pwned").exists()


def test_data_goes_in_as_json():
    assert output_of(Command("cat"), {"cliente": "João"}) == '{"cliente": "João"}'


def test_a_script_of_the_project_runs_in_the_evals_folder_and_defines_the_version(project):
    script = project.write("evals/triagem.awk", '{ print /boleto/ ? "fatura" : "outro" }')
    bound = Command("awk -f triagem.awk").bound(script.parent)
    assert asyncio.run(bound.acall(Case("Quero o boleto"))) == "fatura"
    assert (bound.opaque, bound.files(), bound.parts()) == (False, [script], {"command": "awk -f triagem.awk"})


def test_a_program_from_elsewhere_is_opaque_whatever_data_it_is_given(project):
    project.write(".env", "A=1")
    project.write("out.log", "")
    project.write("node_modules/tool/cli.js", "")
    bound = ready(Command(["cat", ".env", "out.log", "node_modules/tool/cli.js", "x" * 5000]))
    assert (bound.opaque, bound.files()) == (True, [])


def test_the_version_does_not_depend_on_where_things_are_installed(project):
    bound = ready(Command([sys.executable, project.write("app.py", ""), 3]))
    assert bound.parts() == {"command": f"{Path(sys.executable).name} app.py 3"}


def test_a_program_may_leave_its_input_unread():
    assert output_of(Command(["echo", "fatura"]), "x" * 3_000_000) == "fatura"


def test_bytes_that_are_not_utf8_affect_only_themselves():
    assert output_of(sh(r"printf 'a\377b\r\n'")) == "a\ufffdb"


@pytest.mark.parametrize(
    ("script", "said"), [("echo fatura; echo deu ruim >&2; exit 3", "code 3: deu ruim"), ("kill -9 $$", "signal 9")]
)
def test_a_failure_is_a_crash_with_what_it_said(script, said):
    with pytest.raises(Crashed, match=said):
        output_of(sh(script))


def test_endless_output_is_a_crash(monkeypatch):
    monkeypatch.setattr(process, "LARGEST_OUTPUT", 1_000_000)
    with pytest.raises(Crashed, match="wrote over 1 MB"):
        output_of(Command(["yes"]))


@pytest.mark.parametrize("how", ["time-out", "end of the run"])
def test_a_program_is_ended_with_its_children(how):
    os.mkfifo("alive")
    bound = ready(sh("(sleep 60 > alive) & sleep 60"))

    async def run():
        trial = asyncio.create_task(bound.acall(Case("x")))
        # The pipe opens when the grandchild starts, and ends when it dies.
        with await asyncio.to_thread(Path("alive").open) as pipe:
            trial.cancel() if how == "time-out" else await asyncio.wait_for(bound.aclose(), 20)
            assert (await asyncio.wait([trial], timeout=20))[0]
            return await asyncio.wait_for(asyncio.to_thread(pipe.read), 20)

    assert asyncio.run(run()) == ""


def test_a_child_left_in_the_background_does_not_hold_up_the_trial(monkeypatch):
    monkeypatch.setattr(process, "GRACE_SECONDS", 0.2)
    bound = ready(sh("sleep 60 & echo fatura"))
    assert asyncio.run(asyncio.wait_for(bound.acall(Case("x")), 20)) == "fatura"


def test_a_file_arrives_as_a_path_and_alone_also_on_stdin(project):
    file = project.write("nota $(x) ${HOME}.txt", "900,00")
    assert output_of(Command(["cat"]), Case(file=file)) == "900,00"
    assert output_of(Command(["cat", "-", "{{ file }}"]), Case("Total: ", file=file)) == "Total: 900,00"
    assert output_of(sh('cat "$BANCADA_FILE"'), Case("x", file=file)) == "900,00"
    with pytest.raises(InputError, match="case c1 has no file"):
        ready(Command(["cat", "{{ file }}"]), Case("x", id="c1"))


def test_the_chosen_model_is_passed_on(monkeypatch):
    monkeypatch.setenv("BANCADA_MODEL", "openai/gpt-4o")
    command = Command(["sh", "-c", 'x=1; Y=2; echo "$BANCADA_MODEL $0 ${x} $${Y}"', "${BANCADA_MODEL}"])
    assert output_of(command) == "openai/gpt-4o openai/gpt-4o 1 2"


def test_a_secret_reaches_the_program_and_no_message_or_version(monkeypatch):
    monkeypatch.setenv("CRM", "segredo-longo")
    command = Command(["sh", "-c", 'echo "got $0" >&2; exit 1', "${CRM}", "--api-key", "typed-in"])
    with pytest.raises(Crashed, match=r"got \[hidden\]$"):
        output_of(command)
    assert ready(command).parts()["command"].endswith("'${CRM}' --api-key [hidden]")


def test_a_program_that_cannot_start_stops_the_run(project):
    project.write("app", "#!/no/such/interpreter\n").chmod(0o755)
    with pytest.raises(Halt, match="cannot start"):
        output_of(Command(["./app"]))


@pytest.mark.parametrize(
    ("argv", "said"),
    [
        ([], "takes a program"),
        (["no-such-program"], "not on PATH"),
        (["node app.js"], "an item of its own"),
        (["app.js"], "Name its interpreter"),
        ("cat | wc", "runs no shell"),
        ("echo 'a", "as a list"),
        (["echo", "{{ input }}"], "on stdin"),
        (["echo", "${NOT_SET_ANYWHERE}"], "NOT_SET_ANYWHERE, which is not set"),
    ],
)
def test_a_bad_command_is_refused_before_any_call(project, argv, said):
    project.write("app.js", "")
    with pytest.raises(InputError, match=said):
        ready(Command(argv), Case("x"))


@pytest.mark.parametrize(
    ("argv", "stored"),
    [
        (["curl", "-u", "ana:s3gredo", "-d", "@-"], "curl -u [hidden] -d @-"),
        (["curl", "-H", "X-Api-Key: s3gredo", "-s"], "curl -H 'X-Api-Key: [hidden]' -s"),
        (["curl", "-H", "Authorization: Basic s3gredo"], "curl -H 'Authorization: [hidden]'"),
        (["env", "CRM_TOKEN=s3gredo", "MAX_TOKENS=20", "cat"], "env CRM_TOKEN=[hidden] MAX_TOKENS=20 cat"),
        (["curl", "-H", "Authorization: Bearer ${CRM}"], "curl -H 'Authorization: Bearer ${CRM}'"),
        (["python", "-u", "app:main"], "python -u app:main"),
    ],
)
def test_a_typed_in_secret_stays_out_of_the_baseline(argv, stored):
    assert Command(argv).parts() == {"command": stored}


def test_chat_messages_go_in_as_json():
    messages = [{"role": "user", "content": "Olá"}]
    assert json.loads(output_of(Command("cat"), messages)) == messages


def test_each_trial_has_a_session_of_its_own_that_stays_out_of_the_version():
    command = Command(["sh", "-c", 'echo "$0 $BANCADA_SESSION"', "{{ session }}"])
    first, second = output_of(command).split(), output_of(command).split()
    assert first[0] == first[1] != second[0] == second[1]
    assert ready(command).parts()["command"].endswith("'{{ session }}'")


NPM = r"C:\nodejs\npm.cmd"


@pytest.fixture
def windows(monkeypatch):
    """Node.js puts a shell script called `npm` beside `npm.cmd`, and to Windows every file is executable."""
    files = {r"C:\nodejs\npm", NPM, r"C:\nodejs\node.exe", r"D:\evals\bin\app.exe", r"D:\evals\bin\app.py"}

    def which(name):
        path = ntpath.normpath(ntpath.join(r"C:\nodejs", name))
        return path if path in files else None

    monkeypatch.setattr(programs, "WINDOWS", True)
    monkeypatch.setattr(programs, "os", SimpleNamespace(path=ntpath))
    monkeypatch.setattr(programs, "shutil", SimpleNamespace(which=which))


def test_on_windows_a_backslash_is_part_of_a_path(windows):
    line = r'"C:\Program Files\python.exe" scripts\classify.py \\server\share #1'
    assert Command(line).argv == [
        r"C:\Program Files\python.exe",
        r"scripts\classify.py",
        r"\\server\share",
        "#1",
    ]


def test_elsewhere_a_backslash_escapes():
    assert Command(r"cat nota\ 1.txt").argv == ["cat", "nota 1.txt"]


@pytest.mark.parametrize(
    ("program", "found"),
    [
        ("npm", NPM),
        ("npm.cmd", NPM),
        ("node", r"C:\nodejs\node.exe"),
        (r"bin\app", r"D:\evals\bin\app.exe"),
        ("./bin/app.exe", r"D:\evals\bin\app.exe"),
        (r"bin\app.py", None),
    ],
)
def test_on_windows_a_program_is_a_file_that_windows_can_start(windows, program, found):
    assert programs.find(program, r"D:\evals") == found


def test_on_windows_the_file_that_was_found_is_the_one_started(windows, monkeypatch):
    async def run(argv, *_):
        return process.ProcessResult(" ".join(argv).encode(), b"", None)

    monkeypatch.setattr(process, "run", run)
    assert output_of(Command("npm run classify")) == f"{NPM} run classify"


def test_on_windows_a_files_name_never_reaches_cmd_as_a_command(windows, project):
    case = Case(file=project.write("a&calc.txt", "x"))
    ready(Command(["node", "{{ file }}"]), case)
    with pytest.raises(InputError, match=r"batch file.*BANCADA_FILE"):
        ready(Command(["npm", "{{ file }}"]), case)
