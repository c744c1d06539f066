import ast
import json
from pathlib import Path

import pytest

from viewfold import Library, ViewfoldError
from viewfold_app.notebook import show

NOTEBOOK = Path(__file__).parents[2] / "docs/own-method.ipynb"


def run(cell, names):
    """As Jupyter does: the value of a last expression is displayed."""
    *body, last = ast.parse("".join(cell["source"])).body
    exec(compile(ast.Module([*body] if isinstance(last, ast.Expr) else [*body, last], []), "cell", "exec"), names)
    value = eval(ast.unparse(last), names) if isinstance(last, ast.Expr) else None
    return getattr(value, "_repr_html_", str)()


def test_the_notebook_brings_orb_and_an_encoder_into_the_views(open_window, until, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    displayed = [run(cell, names) for cell in json.loads(NOTEBOOK.read_bytes())["cells"] if cell["cell_type"] == "code"]
    assert [page.count("<img") for page in displayed] == [4, 1, 0, 4, 0, 0]
    states = {}
    for process in names["windows"]:
        assert process.poll() is None
        process.kill()
        process.wait()
        states[process.args[-3]] = json.loads(process.args[-1])

    window = open_window(Library("library"))
    ours, theirs = window.show_view("Match", states["Match"]).panels[::-1]
    until(lambda: ours.match and theirs.match)
    assert theirs.verdict.text().startswith("own:orb · HPM")
    assert theirs.match.right[theirs.match.kept].mean() > theirs.match.right.mean() > 0.1
    ranking = window.show_view("Ranking", states["Ranking"])
    until(lambda: {row[0] for row in ranking.table()[1:]} == {"auto", "own:layout"})
    ranking.restore({"page": "Benchmark"})
    until(lambda: len(ranking.benchmark.judged) == 8)


def test_a_window_that_cannot_open_says_why(library):
    with pytest.raises(ViewfoldError, match=r"^There is no view called Matches$"):
        show(library, "Matches")
