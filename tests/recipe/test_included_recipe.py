"""egs/included on a corpus of a few seconds."""

import numpy as np

from crossdiar.data.audio import read_audio, write_audio
from crossdiar.models.storage import save_model
from crossdiar.pipeline.diarizer import Diarizer
from recipe_support import run_with_jobs_here
from support import ROOT
from toys import RATE, SPEAKER_YAML, TINY_YAML, untrained


def test_it_trains_a_model_that_links_speakers(toy, tmp_path):
    for file in (toy.path / "speakers").rglob("*.wav"):  # with pauses long enough to cut noise from
        samples = np.pad(read_audio(file)[0], 2 * RATE)
        noisy = samples + np.random.default_rng(0).normal(0, 1e-3, len(samples))
        write_audio(tmp_path / "speech" / file.parent.name / file.name, noisy, RATE)
    speaker_settings = SPEAKER_YAML[SPEAKER_YAML.index("verification") : SPEAKER_YAML.index("compute")]
    (tmp_path / "tiny.yaml").write_text(TINY_YAML + speaker_settings)
    save_model(tmp_path / "start", *untrained("model.kernel=5"))
    folders = {"speech": tmp_path / "speech", "dev-speech": toy.path / "speakers", "dev": toy.calls}
    folders |= {"noise": toy.path / "noises", "rirs": toy.path / "rooms", "turns": toy.calls / "ref.rttm"}
    folders |= {"start": tmp_path / "start", "train-config": tmp_path / "tiny.yaml", "exp": tmp_path / "exp", "nj": 1}
    run_with_jobs_here(
        ROOT / "egs/included/run.sh", *(word for name, value in folders.items() for word in (f"--{name}", value))
    )

    diarizer = Diarizer.load(tmp_path / "exp/model")
    assert (
        diarizer.stages.config.provenance.tuned_on == "simulated-dev, calls"
        and diarizer.stages.config.model.num_speakers == 3
    )
    assert diarizer.stages.extractor and diarizer(toy.calls / "call00.wav").seconds > 4
