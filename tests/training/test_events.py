"""The curves, read back by TensorBoard's own loader."""

import json

import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from crossdiar.training.events import VARIABLE, Events
from crossdiar.training.runs import pretrain


def curve(folder, name):
    return [(event.step, event.value) for event in EventAccumulator(str(folder)).Reload().Scalars(name)]


def test_tensorboard_shows_the_history(toy, tmp_path, monkeypatch):
    monkeypatch.setenv(VARIABLE, str(tmp_path / "curves"))
    pretrain(toy.config(), toy.plans, tmp_path / "model", dev=toy.calls)
    history = [json.loads(line) for line in (tmp_path / "model/history.jsonl").read_text().splitlines()]
    [run] = (tmp_path / "curves").iterdir()
    for name in "loss", "dev_loss", "learning_rate":
        assert curve(run, name) == [(point["step"], pytest.approx(point[name])) for point in history]


def test_a_resumed_run_replaces_what_was_drawn_past_its_checkpoint(tmp_path, monkeypatch):
    monkeypatch.setenv(VARIABLE, str(tmp_path))
    for first, loss in (1, 5), (2, 7):
        events = Events("run", first, wanted=True)
        for step in range(first, 4):
            events.add({"step": step, "loss": loss})
        events.close()
        for file in (tmp_path / "run").glob("events.out.tfevents.[1-9]*"):  # a name has the time only to the second
            file.rename(file.with_name(f"events.out.tfevents.0{first}"))
    assert curve(tmp_path / "run", "loss") == [(1, 5), (2, 7), (3, 7)]
