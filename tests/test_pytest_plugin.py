import subprocess
import sys

EVAL = """
    from app import answer
    from bancada import Eval, Gate

    support = Eval("support", cases=[("a", "sim"), ("b", "sim")], system=answer, gate=Gate(overall=0.9))
"""


def pytest_in(project, *arguments):
    # Other installed plugins take seconds to load.
    command = [sys.executable, "-m", "pytest", "-p", "bancada.pytest_plugin", "-v", "-rs"]
    environment = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "CI": "true", "PYTHONIOENCODING": "utf-8"}
    return subprocess.run([*command, *arguments], cwd=project.root, env=environment, capture_output=True, text=True)


def two_folders(project):
    for folder, answer in (("good", "sim"), ("bad", "não")):
        project.write(f"{folder}/support_eval.py", EVAL)
        project.write(f"{folder}/app.py", f"def answer(text): return {answer!r}")


def test_each_eval_is_a_test_that_fails_with_the_report_unless_it_passes(project):
    two_folders(project)
    project.write("good/more_eval.yaml", "name: ungated\ncases: [{input: a, expected: sim}]\nsystem: app:answer")
    project.write("good/lost_eval.yaml", "name: lost\ncases: lost.csv\nsystem: app:answer")
    project.write("bad/public_eval.py", EVAL.replace('"support"', '"public"').replace("gate=", "benchmark=True, gate="))
    project.write("test_plain.py", "def test_plain(): assert 1 + 1 == 2")
    ran = pytest_in(project, "--evals")
    assert ran.returncode == 1
    for line in (
        "good/support_eval.py::support PASSED",
        "bad/support_eval.py::support FAILED",
        "good/more_eval.yaml::ungated FAILED",
        "good/lost_eval.yaml::lost FAILED",
        "bad/public_eval.py::public SKIPPED",
        "test_plain.py::test_plain PASSED",
        "expected sim, got não",
        "INCOMPLETE: No floor is set",
        "lost.csv",
    ):
        assert line in ran.stdout
    assert "runtest" not in ran.stdout


def test_finding_no_eval_is_not_a_pass(project):
    two_folders(project)
    project.write("tests/test_plain.py", "def test_plain(): assert 1 + 1 == 2")
    project.write("pytest.ini", "[pytest]\ntestpaths = tests\naddopts = --evals")
    ran = pytest_in(project, "--evals")
    assert (ran.returncode, "Name the evals' folder" in ran.stderr) == (4, True)
    assert pytest_in(project).returncode == 0


def test_named_files_keep_their_own_modules(project):
    two_folders(project)
    ran = pytest_in(project, "--evals", "good/support_eval.py", "bad/support_eval.py")
    assert "1 failed, 1 passed" in ran.stdout


def test_an_eval_file_that_fails_to_import_stops_the_session(project):
    project.write("support_eval.py", "import nowhere")
    ran = pytest_in(project, "--evals")
    assert ran.returncode == 2
    assert "support_eval.py failed to import" in ran.stdout


def test_without_the_flag_nothing_is_collected_or_imported(project):
    two_folders(project)
    project.write(
        "test_plain.py",
        """
        import sys

        def test_light():
            loaded = {name for name in sys.modules if name.startswith(("bancada", "msgspec", "click"))}
            assert loaded == {"bancada", "bancada.pytest_plugin"}
        """,
    )
    ran = pytest_in(project)
    assert ran.returncode == 0, ran.stdout
    assert "collected 1 item" in ran.stdout


def test_evals_get_autouse_fixtures_which_patch_the_modules_that_they_use(project):
    two_folders(project)
    project.write("bad/app.py", "REPLY = 'não'\ndef answer(text): return REPLY")
    project.write(
        "bad/conftest.py",
        """
        import pytest

        @pytest.fixture(autouse=True)
        def sandbox(monkeypatch):
            monkeypatch.setattr("app.REPLY", "sim")
        """,
    )
    assert "2 passed" in pytest_in(project, "--evals").stdout


def test_running_the_last_failed_tests_again_needs_no_eval_among_them(project):
    project.write("support_eval.py", EVAL)
    project.write("app.py", "def answer(text): return 'sim'")
    project.write("a_test.py", "def test_plain(): assert 1 + 1 == 3")
    assert [pytest_in(project, "--evals", "--lf").returncode for _ in range(2)] == [1, 1]


def test_a_system_that_ends_the_process_does_not_pass_the_session(project):
    project.write("support_eval.py", EVAL)
    project.write("app.py", "import os\ndef answer(text): os._exit(0)")
    assert pytest_in(project, "--evals").returncode == 3
