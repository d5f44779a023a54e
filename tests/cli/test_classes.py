import json

import numpy as np
import pandas as pd
import pytest


@pytest.fixture
def fit(tmp_path, monkeypatch):
    """The words of a run, in a folder that holds its files."""
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    for name, hertz in (("source", (4, 5)), ("target", (3, 7))):
        labels = np.repeat(["H", "=crack"], [60, 40])
        changes = rng.normal(0, 0.001, (100, 2)) - np.outer(labels != "H", [0.02, 0.005])
        frame = pd.DataFrame(hertz * np.exp(changes), columns=["Mode 1", "Mode 2"]).assign(Label=labels)
        frame.to_csv(f"{name}.csv", index=False, sep=";", decimal=",")
    return ["classify", "--source", "source.csv", "--target", "target.csv", "--healthy", "1:30", "-o", "out"]


def test_a_run_writes_predictions_and_a_classifier_that_labels_again(cli, fit, tmp_path):
    assert cli(*fit).stdout.startswith("Damage found: 40 of 70 rows")
    table = pd.read_csv("out/predictions.csv")
    assert list(table)[:5] == ["row", "label", "p_H", "p_=crack", "p_unknown"]
    assert table["row"].tolist() == list(range(1, 101))
    assert table["label"].tolist() == ["H"] * 60 + ["'=crack"] * 40
    assert "Confusion matrix" in (tmp_path / "out" / "report.html").read_text(encoding="utf-8")

    again = cli(
        "classify", "--classifier", "out/classifier.json", "--target", "target.csv", "-o", "out", "--json"
    )
    assert json.loads(again.stdout)["rows"] == {"H": 60, "=crack": 40, "unknown": 0}


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--classifier", "source.csv"], "takes no --source"),
        (["--source", "lost.csv"], "lost.csv: no such file"),
        (["--target-bridge", "lost"], "no such bridge"),
        (["--method", "magic"], "choose from none, nca, jda, dann, mixture"),
    ],
)
def test_bad_input_exits_2_and_writes_nothing(cli, fit, tmp_path, words, message):
    result = cli(*fit, *words)
    assert (result.exit_code, message in result.stderr) == (2, True)
    assert not (tmp_path / "out").exists()


def test_a_run_needs_healthy_rows(cli, fit):
    assert "give --healthy" in cli(*fit[:5], "-o", "out").stderr


def test_a_run_does_not_overwrite_its_input(cli, fit, tmp_path):
    (tmp_path / "target.csv").rename("predictions.csv")
    assert "is an input" in cli(*fit, "--target", "predictions.csv", "-o", ".").stderr
