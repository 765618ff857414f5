from bancada.graders import no_personal_data


def test_it_names_the_kinds_and_never_the_values():
    grade = no_personal_data()({"texto": "CPF 529.982.247-25, ana@exemplo.com"})
    assert (grade.passed, grade.reason) == (False, "personal data in the output: 1 CPF, 1 EMAIL")


def test_placeholders_orders_and_allowed_values_pass():
    grader = no_personal_data(allowed=["(11) 3456-7890"])
    assert grader("[CPF_1], pedido 4521 de R$ 1.234,56. Ligue 11 3456-7890.").passed
    assert not grader("Ligue 11 3456-7891.").passed


def test_the_projects_rules_apply_and_change_its_identity(project):
    before = no_personal_data().bound(project.root).identity()
    project.write("pyproject.toml", "[tool.bancada.mask]\npatterns = { matricula = 'MAT-[0-9]+' }\n")
    assert not no_personal_data()("MAT-7").passed
    assert no_personal_data().bound(project.root).identity() != before
