"""What a step that is out of date removes, and what stands."""

import shutil

from crossdiar import pretrained, records
from crossdiar.core.files import write_text
from crossdiar.core.overwriting import Rule, writing_by
from crossdiar.models.speaker_folder import load_speaker_model
from support import ENV, ROOT, run


def test_a_steps_old_model_stands_while_it_runs_again(tmp_path):
    step = records.describe_step({}, [])
    records.start_step(tmp_path, step)
    shutil.copytree(pretrained.EMBEDDING, tmp_path, dirs_exist_ok=True)
    records.finish_step(tmp_path)
    for _ in "stopped", "started again":
        records.start_step(tmp_path, step)
        assert load_speaker_model(tmp_path) and not (tmp_path / "README.md").exists()
        assert records.why_out_of_date(tmp_path, step, []) == "it has not been run to its end"
    records.finish_step(tmp_path)
    (tmp_path / "model.safetensors").unlink()
    assert "model.safetensors is changed or gone" in records.why_out_of_date(tmp_path, step, [])


def test_only_results_as_they_were_written_are_withdrawn(tmp_path):
    with writing_by(Rule(folders=[tmp_path])):
        for name in "results.md", "results.json", "report/report.html":
            write_text(tmp_path / name, name)
    (tmp_path / "report/report.html").rename(tmp_path / "report.html")
    (tmp_path / "results.md").write_text("with my notes")
    run("bash", "-c", ". utils/step.sh; withdraw_results", cwd=ROOT, env=ENV | {"CROSSDIAR_EXP": str(tmp_path)})
    assert [file.name for file in tmp_path.glob("re*.*")] == ["results.md"]


def test_a_report_that_no_list_names_is_withdrawn_before_its_step_is_cleared(tmp_path):
    records.start_step(report := tmp_path / "report", records.describe_step({"option": "old"}, []))
    for folder in tmp_path, report:
        (folder / "results.json").write_text("[]")
    records.finish_step(report)
    script = '. utils/step.sh; begin_step "$CROSSDIAR_EXP/report"'
    run("bash", "-c", script, cwd=ROOT, env=ENV | {"CROSSDIAR_EXP": str(tmp_path)})
    assert not list(tmp_path.rglob("results.json"))
