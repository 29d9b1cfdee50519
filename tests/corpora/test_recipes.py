"""egs/callhome and egs/ami, through all their stages."""

import json
import math
import shutil

import pytest

from corpora.ldc_miniatures import SWITCHBOARD, make_sre, make_switchboard
from corpora.open_miniatures import MEETINGS, RATE, make_ami, make_librispeech, make_musan, make_rirs
from crossdiar.data.kaldi import read_kaldi
from crossdiar.simulation.bank import Bank
from crossdiar.simulation.plans import Plans
from recipe_support import run_with_jobs_here

SYSTEMS = {"one-speaker", "pretrained", "finetuned", "adapted"}


def scores_on(name, exp):
    scores = {row["system"]: row["der"] for row in json.loads((exp / "results.json").read_text()) if row["set"] == name}
    assert scores.keys() == SYSTEMS
    assert all(map(math.isfinite, scores.values()))
    return scores


def recordings(folder):
    return {*read_kaldi(folder).audio}


@pytest.fixture
def callhome_options(root, callhome):
    (root / "LDC2001S97").symlink_to(callhome[0])
    make_switchboard(root, "LDC99S79")
    noises_and_rooms = ["--musan", make_musan(root / "musan"), "--simulated-rirs", make_rirs(root / "rirs")]
    return ["--ldc", root, "--callhome-key", callhome[1], *noises_and_rooms]


@pytest.mark.usefixtures("sph2pipe")
def test_callhome(recipe, callhome_options, root, out):
    for index, number in enumerate(SWITCHBOARD):
        make_switchboard(root, number, {f"3100{index}": (f"100{index}", "1009")})
    options = [*callhome_options, "--sre-speakers", make_sre(root)[0], "--num-speakers", 3]
    recipe("callhome", *options, runner=run_with_jobs_here)

    assert len(Bank(out / "banks/speech").clips) == 2 * (10 + 4)  # two utterances on each side that has a speaker
    assert Plans(out / "plans/train").config.simulation.method == "sc"
    train, dev, test = (recordings(out / "fbank" / name) for name in ("target", "target-dev", "callhome2_spk3"))
    assert (len(train), len(dev), len(test)) == (46, 15, 74)
    assert train | dev == recordings(out / "corpus/callhome/callhome1_spk3")
    assert not (train | dev) & test
    # Collars of 0.25 s leave 1 s of the first speaker in each call, and 0.25 s of each of the others.
    assert scores_on("callhome2_spk3", out)["one-speaker"] == pytest.approx(100 / 3, abs=0.01)


@pytest.mark.usefixtures("sph2pipe")
def test_callhome_with_sm_and_one_release(recipe, callhome_options, out):
    recipe("callhome", *callhome_options, "--simulation", "sm", "--stop-stage", 0)
    recipe("callhome", *callhome_options, "--simulation", "sm", "--stage", 1, "--stop-stage", 1)
    assert Plans(out / "plans/train").config.simulation.method == "sm"
    assert (len(recordings(out / "data/target")), len(recordings(out / "data/callhome2_spk2"))) == (155, 148)


@pytest.mark.usefixtures("sph2pipe")
def test_a_wrong_split_stops_callhome_in_stage_0(recipe, callhome_options, callhome, root):
    key = shutil.copytree(callhome[1], root / "key")
    (key / "reco2num").write_text((key / "reco2num").read_text().replace("iaaa", "zzzz"))
    done = recipe("callhome", *callhome_options, "--callhome-key", key, check=False)
    assert done.returncode and "not the published split" in done.stderr and "Stage 1" not in done.stderr


@pytest.mark.skipif(shutil.which("sph2pipe"), reason="sph2pipe is installed")
def test_a_missing_sph2pipe_stops_callhome_in_stage_0(recipe, callhome_options):
    done = recipe("callhome", *callhome_options, check=False)
    assert done.returncode and "sph2pipe is not on PATH" in done.stderr and "Stage 1" not in done.stderr


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--num-speakers", 4], "--num-speakers is 2 or 3"),
        (["--simulation", "SC"], "--simulation is sc or sm"),
        (["--ldc", ""], "CALLHOME is needed"),
        (["--musan", ""], "--musan and --simulated-rirs are needed"),
        ([], "--sre-speakers is needed for "),
    ],
)
def test_callhome_checks_its_options_before_it_writes(recipe, callhome_options, root, out, options, message):
    make_sre(root)
    done = recipe("callhome", *callhome_options, *options, check=False)
    assert done.returncode and message in done.stderr
    assert not out.exists()


def test_ami(recipe, root, out):
    """lhotse finds the three downloads finished, by the marks that it leaves, and so asks no server."""
    parts = {"dev-clean": ["1", "2", "3", "4"], "train-clean-100": ["11", "12", "13"], "train-other-500": ["21", "22"]}
    for part, speakers in parts.items():
        (make_librispeech(root / "LibriSpeech", part, speakers) / part / ".completed").touch()
    make_musan(root / "musan")
    make_rirs(root / "RIRS_NOISES/simulated_rirs", RATE)
    (root / ".musan_completed").touch()
    (root / "rirs_noises.zip").touch()
    corpora = ["--download", root, "--ami", make_ami(root / "ami"), "--mic", "sdm"]
    recipe("ami", *corpora, "--librispeech-parts", "train-clean-100 train-other-500", runner=run_with_jobs_here)

    speech = Bank(out / "banks/speech")
    assert speech.sample_rate == RATE
    assert {session.speaker for session in speech.sessions} == {"11", "12", "13", "21", "22"}
    assert len(speech.clips) == 2 * len(speech.sessions)  # each file is cut at its pause
    assert len({turn.speaker for turn in Plans(out / "plans/train").turns(0)}) == 4
    for name, part in (("target", "train"), ("target-dev", "dev"), ("ami-test", "test")):
        assert recordings(out / "fbank" / name) == {*MEETINGS[part]}
    # Of 20 s of talk, 2.5 s are overlap and the busiest speaker has 7.5 s. There is no collar.
    assert scores_on("ami-test", out)["one-speaker"] == pytest.approx(100 * (20 - 7.5) / 20, abs=0.01)


@pytest.mark.parametrize(("options", "message"), [([], "--download is needed"), (["--mic", "mdm"], "ihm-mix or sdm")])
def test_ami_checks_its_options(recipe, options, message):
    done = recipe("ami", *options, check=False)
    assert done.returncode and message in done.stderr
