import functools

import pytest

from bancada import BancadaError, Case, Eval, Recorded
from bancada.config.loading import eval_from_flags, find_evals
from bancada.config.plan import prepare
from bancada.config.spec import Flags

EVAL = """
from bancada import Eval
from app import classify
e = Eval("t", cases=[("a", "a")], system=classify{})
"""
APP = "from prompts import PROMPT\n\ndef classify(text):\n    return text\n"


@pytest.fixture
def version(project):
    project.write("t_eval.py", EVAL.format(""))
    project.write("app.py", APP)
    project.write("prompts.py", 'PROMPT = """Classifique.\n\n# Regras\n"""\n')
    return lambda: prepare(find_evals([project.root])[0]).version


@pytest.mark.parametrize(
    "edited", ['"""Classifique!\n\n# Regras\n"""', '"""Classifique.\n\n# Notas\n"""', '"""Classifique.\n# Regras\n"""']
)
def test_a_prompt_edited_in_an_imported_module_is_a_new_version(project, version, edited):
    before = version()
    project.write("prompts.py", f"PROMPT = {edited}\n")
    assert version().id != before.id


def test_comments_blank_lines_and_line_endings_are_no_new_version(project, version):
    before = version()
    edited = "# Why.\n\n" + APP.replace("return text", "return text  # as it is")
    (project.root / "app.py").write_bytes(edited.replace("\n", "\r\n").encode())
    assert version() == before


def test_a_module_that_the_function_does_not_load_is_no_part_of_it(project, version):
    project.write("reports.py", "X = 1\n")
    project.write("t_eval.py", "import reports" + EVAL.format(""))
    assert list(version().files) == ["app.py", "prompts.py"]


def test_late_relative_and_named_imports_are_followed(project, version):
    project.write(
        "app.py",
        "import importlib\n\ndef classify(text):\n    from shop.llm import ask\n    importlib.import_module('late')\n",
    )
    project.write("late.py", "")
    project.write("shop/__init__.py", "")
    project.write("shop/llm.py", "from .texts.pt import PROMPT\nfrom . import tools\nimport json, click\n")
    project.write("shop/texts/pt.py", "from ..deep import X\nPROMPT = 'a'\n")
    project.write("shop/deep.py", "X = 1\n")
    project.write("shop/tools.py", "")
    project.write("shop/unused.py", "")
    assert list(version().files) == [
        "app.py",
        "late.py",
        "shop/__init__.py",
        "shop/deep.py",
        "shop/llm.py",
        "shop/texts/pt.py",
        "shop/tools.py",
    ]


def test_a_decorated_function_is_seen_through(project, version):
    project.write("app.py", "import functools\n" + APP.replace("def classify", "@functools.cache\ndef classify"))
    assert list(version().files) == ["app.py", "prompts.py"]


def test_graders_and_gate_are_no_part_of_a_function_that_lives_in_the_eval_file(project, version):
    source = 'from bancada import Eval{}\ndef f(text):\n    return "{}"\n'
    source += 'e = Eval(\n    "t", cases=[("a", "a")], system=f,\n{})\n'
    project.write("t_eval.py", source.format("", "a", ""))
    before = version()
    project.write(
        "t_eval.py",
        source.format(", Gate\nfrom bancada.graders import label", "a", "gate=Gate(0.5), graders=[label()]"),
    )
    assert version() == before
    project.write("t_eval.py", source.format("", "b", ""))
    assert version().id != before.id


def test_watched_files_and_the_version_text_count(project, version):
    project.write("t_eval.py", EVAL.format(', watch=["textos"], version="1"'))
    project.write("textos/a.txt", "um")
    first = version()
    project.write("textos/a.txt", "dois")
    second = version()
    project.write("t_eval.py", EVAL.format(', watch=["textos/*.txt"], version="2"'))
    assert len({first.id, second.id, version().id}) == 3


def test_a_watch_entry_that_matches_nothing_is_an_error(project, version):
    project.write("t_eval.py", EVAL.format(', watch="promt.txt"'))
    with pytest.raises(BancadaError, match=r"no file matches promt\.txt"):
        version()


def test_secrets_in_the_versions_files_are_not_kept(project, version):
    project.write(
        "prompts.py", 'PROMPT = "a"\nDB_PASSWORD = "hunter2-hunter2"\nK = "sk-ant-api03-abcdefghijklmnopqrstuvwxyz"\n'
    )
    project.write(".env", "X=plain-looking")
    project.write("t_eval.py", EVAL.format(', watch=[".env"]'))
    kept = "".join(prepare(find_evals([project.root])[0]).texts.values())
    assert 'PROMPT = "a"' in kept
    assert [secret for secret in ("hunter2", "sk-ant", "plain-looking") if secret in kept] == []


def test_the_values_bound_to_a_partial_count():
    def answer(text, prompt):
        return prompt

    evals = [Eval("t", cases=[("a", "a")], system=functools.partial(answer, prompt=prompt)) for prompt in "aab"]
    one, same, other = (prepare(each).version.id for each in evals)
    assert one == same != other


def test_an_object_made_in_the_eval_file_is_versioned_by_that_file_and_not_by_its_state(project, version):
    project.write(
        "app.py",
        "import uuid\nclass classify:\n    def __init__(self, prompt):\n"
        "        self.session = uuid.uuid4().hex\n    def ask(self, text): ...\n",
    )
    project.write("t_eval.py", EVAL.format('("um").ask'))
    before = version()
    assert version() == before
    project.write("t_eval.py", EVAL.format('("dois").ask'))
    assert version().id != before.id


def test_recorded_outputs_belong_to_the_version_and_not_to_the_cases():
    one, other = (prepare(Eval("t", cases=[Case("q", "a", extra={"output": out})], system=Recorded())) for out in "ab")
    assert (one.keys == other.keys, one.version.id == other.version.id) == (True, False)


LIBRARY = """
class Bot:
    def __init__(self, prompt): ...
    def __call__(self, text): ...
    def ask(self, text): ...

def make(prompt):
    return lambda text: prompt
"""


@pytest.mark.parametrize("name", ["bot", "bot.ask", "made"])
@pytest.mark.parametrize("door", ["yaml", "flags"])
def test_a_system_named_by_its_module_is_versioned_by_that_module_and_not_only_by_its_class(project, name, door):
    project.write("library.py", LIBRARY)
    project.write("shop/__init__.py", "")
    project.write(
        "shop/app.py", "from library import Bot, make\nfrom .texts import PROMPT\nbot, made = Bot(PROMPT), make(PROMPT)"
    )
    project.write("c.csv", "input,expected\na,a\n")
    project.write("t_eval.yaml", f"cases: c.csv\nsystem: shop.app:{name}\n")

    def with_prompt(prompt):
        project.write("shop/texts.py", f"PROMPT = {prompt!r}\n")
        eval = find_evals([project.root])[0] if door == "yaml" else eval_from_flags(Flags("c.csv", f"shop.app:{name}"))
        return prepare(eval).version.id

    assert with_prompt("um") == with_prompt("um") != with_prompt("dois")


@pytest.mark.parametrize("top", ["", "../"])
def test_two_watched_files_of_one_name_that_swap_their_texts_are_a_new_version(project, top):
    project.write("evals/t_eval.yaml", f"cases: [[a, a]]\nsystem: json:dumps\nwatch: [{top}live, {top}draft]\n")

    def with_texts(live, draft):
        project.write(f"evals/{top}live/prompt.txt", live)
        project.write(f"evals/{top}draft/prompt.txt", draft)
        return prepare(find_evals([project.root])[0]).version.id

    assert with_texts("um", "dois") != with_texts("dois", "um")


def test_a_watched_file_moved_to_another_folder_is_a_new_version(project, version):
    project.write("t_eval.py", EVAL.format(', watch=["textos"]'))
    live = project.write("textos/live/a.txt", "um")
    before = version()
    live.parent.rename(live.parent.with_name("retired"))
    assert version().id != before.id


@pytest.mark.parametrize(
    "app",
    [
        "import importlib\nname = 'v2'\ntexts = importlib.import_module('texts.' + name)\ndef classify(text): ...\n",
        "import importlib\ndef classify(text, name='v2'):\n    importlib.import_module(f'texts.{name}')\n",
        "import importlib\ndef classify(text):\n    importlib.import_module('.v2', 'texts')\n",
        "from texts import *\ndef classify(text): ...\n",
    ],
)
def test_a_module_of_a_package_that_is_imported_by_a_computed_name_counts(project, version, app):
    project.write("app.py", app)
    project.write("texts/__init__.py", "__all__ = ['v2']\n")
    project.write("texts/v2.py", "PROMPT = 'a'\n")
    assert "texts/v2.py" in version().files


@pytest.mark.parametrize("shape", [lambda text: [("oi", text)], lambda text: {"temperature": text}])
def test_examples_and_settings_bound_to_a_partial_count(shape):
    def answer(text, settings):
        return text

    evals = [Eval("t", cases=[("a", "a")], system=functools.partial(answer, settings=shape(text))) for text in "aab"]
    one, same, other = (prepare(each).version.id for each in evals)
    assert one == same != other


def test_a_secret_with_a_type_annotation_is_not_kept(project, version):
    project.write("prompts.py", 'PROMPT = "a"\nclass Settings:\n    api_key: str | None = "hunter2-hunter2"\n')
    assert "hunter2" not in "".join(prepare(find_evals([project.root])[0]).texts.values())
