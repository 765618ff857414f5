import ast
import string

import msgspec
import pytest

from bancada import messages
from bancada.messages import LANGUAGES, Message, catalogue, language, render, say, translated
from tests.conftest import REPOSITORY

SOURCE = REPOSITORY / "src" / "bancada"
TOPICS = sorted({file.stem for file in (SOURCE / "messages").glob("*/*.json")})


def parameters(wording):
    return {name for _, name, _, _ in string.Formatter().parse(wording) if name}


@pytest.mark.parametrize("topic", TOPICS)
def test_every_language_states_the_same_facts(topic):
    english, *others = ({name: parameters(text) for name, text in catalogue(each, topic).items()} for each in LANGUAGES)
    assert others == [english] * len(others)


def test_every_message_in_the_source_has_a_wording_and_gives_it_its_parameters():
    wrong = []
    for file in SOURCE.rglob("*.py"):
        for call in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(call, ast.Call) and getattr(call.func, "id", "") in ("say", "tell") and call.args:
                topic, _, name = str(getattr(call.args[0], "value", "")).partition(".")
                given = {keyword.arg for keyword in call.keywords}
                if not (topic.isidentifier() and name.isidentifier()) or None in given:
                    continue
                wording = catalogue("en", topic).get(name)
                if wording is None or not parameters(wording) <= given:
                    wrong.append(f"{file.name}, line {call.lineno}: {topic}.{name}")
    assert wrong == []


@pytest.fixture
def wording(monkeypatch):
    def use(text):
        monkeypatch.setattr(messages, "catalogue", lambda _, topic: {"inner": "<{x}>", "outer": text})
        messages._wording.cache_clear()

    yield use
    messages._wording.cache_clear()


@pytest.mark.parametrize(
    ("text", "value", "english", "portuguese"),
    [
        ("{x}", 1234, "1,234", "1.234"),
        ("{x:.1%}", 0.125, "12.5%", "12,5%"),
        ("{x} {x:case|cases}", 1, "1 case", "1 case"),
        ("{x} {x:case|cases}", 0, "0 cases", "0 cases"),
        ("{x}", "1.5 {x} {0}", "1.5 {x} {0}", "1.5 {x} {0}"),
        ("{x}", ["a", say("t.inner", x=0.5)], "a, <0.5>", "a, <0,5>"),
        ("{x:sentences}", ["A.", "B."], "A. B.", "A. B."),
    ],
)
def test_parameters_are_spelt_for_the_language_also_after_being_stored(wording, text, value, english, portuguese):
    wording(text)
    said = say("t.outer", x=value)
    for each in (said, msgspec.json.decode(msgspec.json.encode(said), type=Message)):
        assert (str(each), render(each, "pt")) == (english, portuguese)


@pytest.mark.parametrize("said", [None, say("gone.code"), say("../x.y"), say("common.listed")])
def test_a_stored_text_with_no_usable_code_is_shown_as_it_is(said):
    assert translated(said, "as stored", "pt") == "as stored"


@pytest.mark.parametrize(
    ("own", "system", "chosen"), [("", "pt_BR.UTF-8", "pt"), ("en", "pt_BR", "en"), ("PT", "C", "pt"), ("", "de", "en")]
)
def test_the_terminal_follows_lang_unless_bancada_lang_is_set(monkeypatch, own, system, chosen):
    for name, value in {"BANCADA_LANG": own, "LC_ALL": "", "LC_MESSAGES": "", "LANG": system}.items():
        monkeypatch.setenv(name, value)
    assert language() == chosen
