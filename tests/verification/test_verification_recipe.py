import itertools
import json
import shutil

import numpy as np
import pytest

from crossdiar.cli.main import main
from crossdiar.config import read_yaml
from crossdiar.data.audio import write_audio
from crossdiar.data.kaldi import read_table
from crossdiar.data.trials import read_trials
from crossdiar.simulation.generated import write_generated
from recipe_support import run_with_jobs_here
from support import ROOT, run
from toys import RATE, SPEAKER_YAML, hum

SYSTEMS = ["no-adapter", "block", "embedding", "both", "both-predicted", "more-steps", "domain-means"]
RECIPE = ROOT / "egs/verification/run.sh"


def write_3d_speaker(path):
    (path / "files").mkdir(parents=True)
    for part, speakers in ("train", [1, 2, 3]), ("test", [6154, 6155]):
        names = {}
        for speaker, device, distance in itertools.product(speakers, (1, 3, 9), (0, 2)):
            name = f"3D_SPK_{speaker:05d}_001_Device{device:02d}_Distance{distance:02d}_Dialect00"
            names[name] = name[:12]
            samples = np.pad(hum(90 + 40 * (speaker % 7) + device + distance, 1), 2000)
            write_audio(path / part / name[:12] / f"{name}.wav", samples, RATE)
        (path / f"files/{part}_utt2spk").write_text("".join(f"{name} {own}\n" for name, own in names.items()))
    pairs = itertools.combinations([name for name in names if "Device09" not in name], 2)
    lines = "".join(f"{a} {b} {'target' if names[a] == names[b] else 'nontarget'}\n" for a, b in pairs)
    for kind in "device", "distance", "dialect":
        (path / f"files/trials_cross_{kind}").write_text(lines)
    return path


def test_3d_speaker_goes_through_every_stage_with_resnet34(tmp_path):
    corpus, exp = write_3d_speaker(tmp_path / "3D Speaker's"), tmp_path / "e $xp"
    yaml = SPEAKER_YAML.replace("tdnn, channels: 16", "resnet34, channels: 2").replace("epoch: 15", "epoch: 1")
    (tmp_path / "tiny.yaml").write_text(yaml.replace("epoch: 60", "epoch: 2"))
    write_generated("rooms", tmp_path / "rooms", 2, 16000)
    write_generated("noises", tmp_path / "noises", 1, 16000)
    sounds = ["--rirs", tmp_path / "rooms", "--noise", tmp_path / "noises"]
    options = "--corpus", corpus, "--exp", exp, "--train-config", tmp_path / "tiny.yaml", "--nj", 1
    done = run_with_jobs_here(RECIPE, *options, *sounds)

    domains = set(read_table(exp / "corpus/train/utt2domain").values())
    assert domains == {f"Device{device}_Distance{distance}" for device in ("01", "03") for distance in ("00", "02")}
    rows = json.loads((exp / "results.json").read_text())
    lists = ["cross-device", "cross-dialect", "cross-distance"]
    assert [(row["list"], row["system"]) for row in rows] == list(itertools.product(lists, SYSTEMS))
    assert {row["trials"] for row in rows} == {28}
    added = {row["system"]: row["added_parameters"] for row in rows}
    assert added["both"] == added["block"] + added["embedding"] > added["no-adapter"] == added["more-steps"] == 0
    assert done.stdout == (exp / "results.md").read_text() and "of the 8 utterances from its 4 domains" in done.stdout
    eers = {row["system"]: row["eer"] for row in rows if row["list"] == lists[0]}
    for row in rows[: len(SYSTEMS)]:
        assert row["main_change"] == pytest.approx(100 * (eers["both"] - row["eer"]) / max(row["eer"], 0.01))
    assert "| both, against" in done.stdout
    assert "both-predicted" in (exp / "det/test-cross-device.svg").read_text()


def test_a_corpus_that_lacks_a_trials_audio_is_refused(tmp_path, capsys):
    corpus = write_3d_speaker(tmp_path / "corpus")
    shutil.rmtree(corpus / "test/3D_SPK_06155")
    assert main(["corpus", "3d-speaker", str(corpus), str(tmp_path / "out")]) == 1
    assert "trials_cross_device: names 3D_SPK_06155" in capsys.readouterr().err


def test_own_folders_without_domains_get_trials_and_the_plain_model(voices, own_data, tmp_path):
    (own_data / "utt2domain").unlink()
    write_generated("rooms", tmp_path / "rooms", 1, RATE)
    words = ["--speech", own_data, "--dev", voices.data, "--cohort", own_data, "--backbone", voices.backbone]
    words += ["--rirs", tmp_path / "rooms", "--noise", tmp_path / "rooms", "--exp", tmp_path / "exp", "--nj", 2]
    assert "No adapters" in run(RECIPE, *words).stderr
    rows = json.loads((tmp_path / "exp/results.json").read_text())
    assert [(row["system"], row["list"], row["trials"]) for row in rows] == [
        ("no-adapter", "all", 24 * 23 // 2),
        ("no-adapter", "cross-domain", 8 * 8),
    ]
    assert rows[0]["eer"] < 30

    step = ROOT / "steps/evaluate.sh", "--sets", "dev", tmp_path / "exp", "no-adapter", voices.backbone
    assert "Scores are cosines" in run(*step, cwd=ROOT).stdout  # which replaces its own results
    (tmp_path / "exp/results.md").write_text("mine")
    assert run(*step, cwd=ROOT, check=False).returncode and (tmp_path / "exp/results.md").read_text() == "mine"


def test_the_systems_that_are_asked_for_are_trained_on_a_cache(voices, own_data, tmp_path):
    write_generated("rooms", tmp_path / "rooms", 1, RATE)
    words = ["--speech", own_data, "--dev", voices.data, "--backbone", voices.backbone, "--exp", tmp_path / "exp"]
    words += ["--rirs", tmp_path / "rooms", "--noise", tmp_path / "rooms", "--nj", 1, "--stop-stage", 3]
    words += ["--train-config", voices.path / "tiny.yaml", "--set", "verification.cache={crops: 16, centre_seconds: 1}"]
    for systems, cause in ("transform", "needs --cache true"), ("shared", "is not one of: block, embedding"):
        assert cause in run(RECIPE, *words, "--systems", systems, check=False).stderr
    run_with_jobs_here(RECIPE, *words, "--systems", "shared-code", "--cache", "true")
    assert {model.name for model in (tmp_path / "exp/models").iterdir()} == {"classifier", "shared-code"}
    saved = read_yaml(tmp_path / "exp/models/shared-code/config.yaml")
    assert saved["adapters"]["shared_code"] and saved["whitenings"] == 1


@pytest.fixture(scope="module")
def simulated(voices, tmp_path_factory):
    path = tmp_path_factory.mktemp("domains")
    banks = ["--speech", voices.bank]
    for kind, option in ("devices", "devices"), ("rooms", "rirs"), ("noises", "noise"):
        write_generated(kind, path / kind, 3, RATE)
        assert (
            main(["pack", "noise" if kind == "noises" else "responses", str(path / kind), str(path / f"{kind}.bank")])
            == 0
        )
        banks += [f"--{option}", path / f"{kind}.bank"]
    for purpose in "training", "trials":
        words = ["domains", purpose, path / purpose, *banks, "--config", voices.path / "tiny.yaml"]
        assert main([str(word) for word in words]) == 0
    return path


def test_training_never_hears_the_unseen_device_and_only_some_of_it_is_labelled(simulated):
    trained, tested = (set(read_table(simulated / part / "utt2domain").values()) for part in ("training", "trials"))
    (unseen,) = tested - trained
    names = read_table(simulated / "training/wav.scp")
    assert len(trained) == 6 and not any(unseen.removesuffix("unseen") in name for name in names)
    assert 0.5 < len(read_table(simulated / "training/utt2domain")) / len(names) < 1


@pytest.mark.parametrize(
    ("name", "rule"),
    [
        ("clean", lambda a, b: a == b == ["clean"]),
        ("cross-device", lambda a, b: a[0] != b[0] and a[1] == b[1] != "unseen"),
        ("cross-distance", lambda a, b: a[0] == b[0] and a[1] != b[1]),
        ("unseen-domain", lambda a, b: [a[1], b[1]].count("unseen") == 1),
    ],
)
def test_each_simulated_list_pairs_the_domains_that_it_names(simulated, name, rule):
    trials, domains = read_trials(simulated / "trials/trials" / name), read_table(simulated / "trials/utt2domain")
    pairs = [(trials.names[a], trials.names[b]) for a, b in zip(trials.enrol, trials.test, strict=True)]
    assert all(rule(*(domains.get(each, "clean").rsplit("-", 1) for each in pair)) for pair in pairs)
    assert trials.targets.tolist() == [a[:2] == b[:2] for a, b in pairs] and 0 < trials.targets.mean() < 0.5
