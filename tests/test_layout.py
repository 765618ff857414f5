"""What `lint-imports` does not see: it holds packages to their order, and this holds single files."""

import ast
import graphlib
import importlib

import pytest

import bancada
from bancada import graders
from tests.conftest import REPOSITORY

SOURCE = REPOSITORY / "src"


def imports_by_module(source):
    """Every import counts, also one inside a function or for type checking alone."""
    files = {".".join(f.relative_to(source).with_suffix("").parts): f for f in source.rglob("*.py")}
    files = {name.removesuffix(".__init__"): file for name, file in files.items()}
    graph = {name: set() for name in files}
    for name, file in files.items():
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.Import):
                graph[name].update(alias.name for alias in node.names if alias.name in files)
            elif isinstance(node, ast.ImportFrom):
                assert node.level == 0, f"{file}: import by the full name"
                named = [f"{node.module}.{alias.name}" for alias in node.names]
                graph[name].update(each if each in files else node.module for each in named)
    return {name: imported - {name} for name, imported in graph.items()}


def test_no_files_import_each_other_in_a_circle():
    graph = imports_by_module(SOURCE)
    assert set(graphlib.TopologicalSorter(graph).static_order()) >= graph.keys()


def test_a_circle_through_a_late_import_is_found(project):
    project.write("p/a.py", "from p import b\n")
    project.write("p/b.py", "def f():\n    from p.a import g\n")
    with pytest.raises(graphlib.CycleError):
        graphlib.TopologicalSorter(imports_by_module(project.root)).prepare()


def test_each_grader_is_in_the_file_of_its_name():
    files = {file.stem for file in (SOURCE / "bancada" / "graders" / "builtin").glob("[a-z]*.py")}
    assert files == set(graders.__all__)
    for name in files:
        assert getattr(graders, name) is getattr(importlib.import_module(f"bancada.graders.builtin.{name}"), name)


@pytest.mark.parametrize("name", bancada.__all__)
def test_each_public_name_loads(name):
    assert getattr(bancada, name).__name__ == name
