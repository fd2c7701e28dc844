"""The example notebook, in a real Jupyter kernel."""

import os
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

from run import ROOT


def test_the_notebook_runs_draws_and_stays_small(monkeypatch: pytest.MonkeyPatch, tmp_path: Path) -> None:
    monkeypatch.setenv("PYTHONPATH", str(ROOT), prepend=os.pathsep)
    notebook = nbformat.read(ROOT / "examples/workbench.ipynb", as_version=4)
    assert not any(cell.get("outputs") for cell in notebook.cells), "it is kept without its outputs"
    NotebookClient(notebook, timeout=600, resources={"metadata": {"path": tmp_path}}).execute()
    nbformat.write(notebook, saved := tmp_path / "ran.ipynb")

    outputs = [output for cell in notebook.cells for output in cell.get("outputs", ())]
    pictures = [each.data["text/plain"] for each in outputs if "image/png" in each.get("data", ())]
    kinds = [text[1:].partition(":")[0] for text in pictures]
    assert kinds == ["Experiment", "Experiment", "GradientStudy", "Comparison", "Comparison"]
    assert "advantage: by_step" in pictures[1] and "by_step" in pictures[2].partition("Noise")[2]
    assert "“Mine (advantage: by_step)”, “Critic” and “Nothing”" in pictures[3]
    assert any("On fresh seeds" in each.get("text", "") for each in outputs)
    assert saved.stat().st_size < 10**6
