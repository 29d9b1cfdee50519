"""egs/tables on a corpus of a few seconds."""

import json
import shutil

from crossdiar.models.folder import read_config
from crossdiar.scoring.report.tables import write_tables
from recipe_support import run_with_jobs_here
from support import ROOT
from toys import TINY_YAML, write_speakers
from writing_support import assert_keeps_the_rule

SYSTEMS = {
    "cb.yaml": "model: {architecture: cb}",
    "sa.yaml": "features: {num_bins: 23}\nmodel: {architecture: sa}",
    "eda.yaml": "features: {num_bins: 23}\nmodel: {architecture: eda}",
    "xvector.yaml": """
model: {num_speakers: 1}
linking: {method: agglomerative}
verification:
  model: {backbone: xvector, channels: 8, embedding_size: 8}
  training: {epochs: 1, steps_per_epoch: 4, batch_size: 8, chunk_seconds: 0.5}
""",
    "search": "# a note\r\nfinetune\r\n\r\n dann adaptation.head_rate_factor=3 \r\nunlabelled",
}


def test_one_command_makes_every_table(toy, tmp_path, capsys):
    (home := tmp_path / "my home").mkdir()
    for name, text in {**SYSTEMS, "tiny.yaml": TINY_YAML}.items():
        (home / name).write_text(text)
    write_speakers(home / "others", 4)
    for count in 2, 3:
        shutil.copy(toy.calls / "ref.rttm", home / f"turns{count}.rttm")
    data = {"speech": toy.path / "speakers", "target-speech": toy.path / "speakers", "test-speech": "others"}
    data |= {
        "noise": toy.path / "noises",
        "rirs": toy.path / "rooms",
        "turns": "turns{n}.rttm",
        "train-config": "tiny.yaml",
    }
    words = (word for name, value in data.items() for word in (f"--{name}", value))
    options = "--exp", "exp", "--systems", ".", "--seeds", 1, "--nj", 1, "--jobs", 4
    run_with_jobs_here(ROOT / "egs/tables/run.sh", *options, "custom", *words, cwd=home)

    rows, text = json.loads((home / "exp/results.json").read_text()), (home / "exp/results.md").read_text()
    assert len(rows) == 2 * 10 + 2 * 5 + 4
    assert all(row["simulated"] and row["der_interval"][0] <= row["der_interval"][1] for row in rows)
    assert sum(text.count(verdict) for verdict in ("| held", "| failed", "| cannot be told")) == 15
    assert (home / "exp/probe/encoder.png").stat().st_size > 1000
    assert not (home / "exp/spk3/banks").exists()

    def saved(name):
        return read_config(home / "exp/spk3/tuned" / name)

    assert [saved(f"sm-{name}-finetune").model.architecture for name in ("sa", "cb", "eda")] == ["sa", "cb", "eda"]
    assert saved("sm-xvector-finetune").linking.num_speakers == 3
    assert (saved("sc-bsac-mean").adaptation.pooling, saved("sc-bsac-mean").adaptation.head_rate_factor) == ("mean", 3)
    control, dann = (saved(f"sc-bsac-{name}-1").adaptation for name in ("control", "dann"))
    assert dann.domain_weight > 0 and control == dann.model_copy(update={"domain_weight": 0})
    unlabelled = saved("sc-bsac-unlabelled").provenance
    assert (unlabelled.method, unlabelled.target_labels, unlabelled.tuned_on) == ("dann", False, "source-dev")

    assert (home / "exp/results.tex").read_text().count(r"\begin{tabular}") == 7
    assert len((home / "exp/results.csv").read_text().splitlines()) == 1 + len(rows)

    for folder in (home / "exp").glob("spk?/*/sm-*"):
        if "bsac" not in folder.name:
            folder.rename(folder.with_name(f"unused-{folder.name}"))
    alone = write_tables(home / "exp", 1, with_baselines=False)
    assert "EDA" not in alone and "After SM, DANN beats fine-tuning" in alone and "Statistics beats the mean" in alone

    for name in "results.md", "results.json", "results.csv", "results.tex":
        (home / "exp" / name).unlink()
    assert_keeps_the_rule(["tables", home / "exp", "--seeds", 1, "--no-baselines"], home / "exp", capsys)
