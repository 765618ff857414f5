import csv
import shutil

import pytest

from tests.conftest import REPOSITORY

EXAMPLE = REPOSITORY / "examples" / "support"
with (EXAMPLE / "support.csv").open(encoding="utf-8") as file:
    LABELS = {row["mensagem"]: row["esperado"] for row in csv.DictReader(file)}


@pytest.fixture
def support(project):
    shutil.copytree(EXAMPLE, project.root, dirs_exist_ok=True, ignore=shutil.ignore_patterns(".*", "__*"))
    return project


def test_on_a_hosted_model_asking_for_a_reason_breaks_only_the_format(support, server):
    def model(request):
        answer = LABELS[request.user.split('"')[1]]
        return f"{answer}\nJustificativa: é o assunto." if "Justifique" in request.system else answer

    server.script = model
    support.env |= {"BANCADA_MODEL": "anthropic/claude-haiku-4-5", "PROMPT": ""}
    before = support.bancada("run", "--json")
    assert (before.code, before.json["overall"]["rate"]) == (0, 1)
    assert set(before.json["categories"]) == {"fatura", "pedido", "outro"}
    examples = " ".join(turn["content"] for turn in server.requests[0].messages[:-1])
    assert not [message for message in LABELS if message in examples]

    after = support.bancada("run", "--json", env={"PROMPT": "justification"})
    assert (after.code, len(after.json["comparison"]["broken"])) == (1, len(LABELS))
    assert "format_break" in after.warnings


@pytest.mark.model
def test_on_the_local_model_the_five_messages_pass_until_a_reason_is_asked_for(support):
    support.write("support.csv", "".join(support.read("support.csv").splitlines(keepends=True)[:6]))
    before = support.bancada("run", "--json", "--no-confirm", env={"PROMPT": ""}, timeout=900)
    assert (before.code, before.json["overall"]["rate"]) == (0, 1)

    after = support.bancada("run", "--json", "--no-confirm", env={"PROMPT": "justification"}, timeout=900)
    assert (after.code, after.json["overall"]["rate"]) == (1, 0)
    assert all("Justificativa" in case["trials"][0]["output"] for case in after.json["cases"])
    assert "format_break" in after.warnings
