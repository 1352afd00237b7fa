import ast
from pathlib import Path

import stumpc


def test_editors_see_the_names_that_programs_get():
    tree = ast.parse(Path(stumpc.__file__).read_text())
    declared = {node.asname for node in ast.walk(tree) if isinstance(node, ast.alias)} - {None}
    assert declared == set(stumpc.__all__) - {"Error"}
    assert all(hasattr(stumpc, name) for name in declared)
