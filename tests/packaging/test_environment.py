import importlib.util
import subprocess
from pathlib import Path

import pytest

CHECKOUT = Path(__file__).parents[2]


@pytest.fixture
def environment():
    spec = importlib.util.spec_from_file_location("environment", CHECKOUT / "packaging" / "environment.py")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


@pytest.mark.parametrize(
    ("system", "driver", "build"),
    [
        ("Linux", None, "cpu"),
        ("Linux", 580, None),
        ("Linux", 550, "cu126"),
        ("Windows", None, None),
        ("Windows", 591, "cu130"),
        ("Darwin", None, None),
    ],
)
def test_the_torch_build_suits_the_machine(environment, system, driver, build):
    assert environment.torch_build(system, driver) == build


def test_set_up_runs_once_and_again_only_after_a_failure(environment, tmp_path, monkeypatch, capsys):
    commands, status = [], [1]
    monkeypatch.setattr(environment, "VENV", tmp_path)
    monkeypatch.setattr(environment, "PYTHON", Path(__file__))
    monkeypatch.setattr(
        subprocess, "call", lambda words, **_: commands.append(words) or ("--editable" in words and status[0])
    )
    with pytest.raises(SystemExit, match="installation failed"):
        environment.prepare("dev")
    status[0] = 0
    for extra in ("dev", "dev", ""):
        environment.prepare(extra)
    assert [words[-1] for words in commands if "--editable" in words] == [".[dev]"] * 2
    assert capsys.readouterr().out == ""


def test_the_pins_agree_with_the_launcher(environment):
    assert f"torch=={environment.TORCH}" in environment.PINS.read_text().splitlines()
