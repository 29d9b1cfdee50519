import pytest

from crossdiar.cli.main import main
from crossdiar.config import Config, Section, load_config, read_yaml, write_yaml
from crossdiar.core.errors import CrossdiarError
from crossdiar.fingerprints import digest
from support import ROOT

SMALL, PAPER = ROOT / "conf/small.yaml", ROOT / "conf/paper.yaml"


@pytest.fixture
def saved(tmp_path):
    def save(text, encoding="utf-8"):
        (tmp_path / "my.yaml").write_bytes(text.encode(encoding))
        return tmp_path / "my.yaml"

    return save


@pytest.mark.parametrize("files", [[], [PAPER], [SMALL, PAPER], ["paper"], ["small", "paper"]])
def test_the_defaults_are_the_papers(files):
    assert load_config(files) == Config()


def test_small_is_a_preset_unless_it_is_a_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "small").write_text("model: {blocks: 9}")
    assert load_config(["small"]) == load_config([SMALL]) != Config()
    assert load_config(["./small"]).model.blocks == 9
    with pytest.raises(
        CrossdiarError, match="smal: no such file, and not one of the presets: paper, resnet34, small, tdnn"
    ):
        load_config(["smal"])


def test_later_layers_win_key_by_key(saved):
    file = saved("training: {epochs: 3, seed: 4, spec_augment: {time_frames: 5}}")
    training = load_config(["small", file], ["training.seed=6", "training.seed = 7"]).training
    small = load_config(["small"]).training
    assert (training.epochs, training.seed, training.batch_size) == (3, 7, small.batch_size)
    assert training.spec_augment == small.spec_augment.model_copy(update={"time_frames": 5})


@pytest.mark.parametrize(
    ("key", "text", "value"),
    [
        ("training.learning_rate", "1e-4", 0.0001),
        ("mixtures.train", "2e4", 20000),
        ("training.steps_per_epoch", "null", None),
        ("simulation.snrs", "[0, 1e1]", [0, 10]),
        ("simulation.utterances", "[3, 4]", (3, 4)),
        ("adaptation.pooling", "multi-head", "multi-head"),
        ("scoring.ignore_overlaps", "yes", True),
    ],
)
def test_values_in_a_file_and_in_a_setting(saved, key, text, value):
    section, name = key.split(".")
    config = load_config(["small"], [f"{key}={text}"])
    assert config == load_config(["small", saved(f"{section}:\n  {name}: {text}\n")])
    assert getattr(getattr(config, section), name) == value


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("training.epoch=3", r"unknown key training.epoch; did you mean training.epochs\?"),
        ("trainig.epochs=3", r"unknown key trainig; did you mean training\?"),
        ("collar=0", r"unknown key collar; did you mean scoring.collar\?"),
        ("training.time_masks=0", r"did you mean training.spec_augment.time_masks\?"),
        ("training.epochs=ten", r"training.epochs: .*integer.*\(given 'ten'\)"),
        ("training.epochs=1.5", "training.epochs: .*integer"),
        ("training.epochs=yes", "training.epochs: takes no yes or no"),
        ("training.epochs=0", "training.epochs: .*greater than 0"),
        ("training.learning_rate=0,001", "decimal point"),
        ("training.learning_rate=.nan", "training.learning_rate: .*finite"),
        ("training.optimizer=sgd", "'adam' or 'muon'"),
        ("simulation.snrs=10", "simulation.snrs: .*list"),
        ("model.heads=3", "model: width must be a multiple of heads"),
        ("training=3", "training: .*dictionary"),
        ("training.epochs", "a setting is KEY=VALUE"),
        ("simulation.snrs=[1,", "not valid YAML"),
    ],
)
def test_faulty_settings(setting, message):
    with pytest.raises(CrossdiarError, match=message):
        load_config(settings=[setting])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("training:\n  epochs: 1\ntraining:\n  seed: 2\n", ":3: .*training is given twice"),
        ("training:\n  epochs: 1\n\tseed: 1\n", r":3: not valid YAML.*\\t"),
        ("training:\nepochs: 1\n", "unknown key epochs; did you mean training.epochs"),
        ("training.epochs: 1\n", "indent epochs below `training:`"),
        ("epochs=1\n", "expected sections"),
        ("training: {seed: 2024-13-01}\n", "not valid YAML"),
        ("training: !!python/name:os.getcwd\n", "not valid YAML"),
    ],
)
def test_faulty_files(saved, text, message):
    with pytest.raises(CrossdiarError, match=f"my.yaml.*{message}"):
        load_config([saved(text)])


@pytest.mark.parametrize("text", ["", "# nothing\n", "---\ntraining:\n#  epochs: 3\n"])
def test_empty_files_and_sections_change_nothing(saved, text):
    assert load_config(["small", saved(text)]) == load_config(["small"])


def test_anchors_and_a_file_from_windows(saved):
    text = "training: &shared\r\n  epochs: 3\r\nadaptation:\r\n  <<: *shared\r\n  seed: 1 # é\r\n"
    assert load_config([saved(text, "utf-8-sig")]).adaptation.epochs == 3
    with pytest.raises(CrossdiarError, match="save it as UTF-8"):
        load_config([saved(text, "utf-16")])


def test_a_written_config_loads_as_it_was(tmp_path):
    files = [str(SMALL), str(ROOT / "conf/demo.yaml")]
    assert main(["configure", str(tmp_path / "all.yaml"), "--config", files[0], "--config", files[1]]) == 0
    assert load_config([tmp_path / "all.yaml"]) == load_config(files)


def test_text_that_looks_like_a_number_stays_text(tmp_path):
    class Named(Section):
        name: str

    write_yaml(tmp_path / "a.yaml", Named(name="1e5"))
    assert read_yaml(tmp_path / "a.yaml") == {"name": "1e5"}


def test_sections_that_name_stored_work_are_written_as_format_1_wrote_them():
    """Records and checkpoints are found by these. A new key with its default would make finished work run again."""
    written = load_config().model_dump(exclude={"verification", "linking", "target_audio", "compute"})
    assert digest(written) == "f5d57b20593e55d4"
