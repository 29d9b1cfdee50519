"""Small recordings and folders whose right results are known."""

import av
import numpy as np
import soundfile

from crossdiar.cli.main import main

RATE = 8000
SPEECH = [(0.5, 1.3), (2.0, 3.2)]


def talk(spans=SPEECH, seconds=4.0, rate=RATE, hertz=200, noise=0.001):
    """A buzz during each span, over faint noise."""
    times = np.arange(round(seconds * rate)) / rate
    talking = sum(((start <= times) & (times < end) for start, end in spans), np.zeros(len(times)))
    buzz = sum(np.sin(2 * np.pi * harmonic * hertz * times) / harmonic for harmonic in (1, 2, 3))
    return (0.2 * talking * buzz + np.random.default_rng(0).normal(0, noise, len(times))).astype(np.float32)


def share_near(samples, hertz, rate=RATE):
    """How much of the energy lies within 20 Hz of a frequency."""
    energy = np.abs(np.fft.rfft(samples)) ** 2
    return energy[np.abs(np.fft.rfftfreq(len(samples), 1 / rate) - hertz) < 20].sum() / energy.sum()


def save(path, samples=None, rate=RATE, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, talk(rate=rate) if samples is None else samples, rate, **options)
    return path


def save_with_ffmpeg(path, codec, samples, rate, video=False):
    with av.open(path, "w") as container:
        if video:
            pictures = container.add_stream("mpeg4", rate=1, width=16, height=16)
        if codec:
            sound = container.add_stream(codec, rate=rate, layout="mono")
            frame = av.AudioFrame.from_ndarray(samples[None], "flt", "mono")
            frame.sample_rate, frame.pts = rate, 0
            container.mux([*sound.encode(frame), *sound.encode(None)])
        if video:
            picture = av.VideoFrame.from_ndarray(np.zeros((16, 16, 3), np.uint8))
            container.mux([*pictures.encode(picture), *pictures.encode(None)])
    return path


def write_files(folder, **files):
    """Keywords are file names, with `_scp` for `.scp`; values are lists of lines."""
    folder.mkdir(parents=True, exist_ok=True)
    for name, lines in files.items():
        (folder / name.replace("_scp", ".scp")).write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
    return folder


def save_manifests(folder, recordings, supervisions, pattern="{}.jsonl.gz"):
    import lhotse

    folder.mkdir(exist_ok=True)
    lhotse.RecordingSet(recordings).to_file(folder / pattern.format("recordings"))
    lhotse.SupervisionSet(supervisions).to_file(folder / pattern.format("supervisions"))
    return folder


def rttm(name, turns=((0.5, 1.3, "A"), (2.0, 3.2, "B"))):
    return [f"SPEAKER {name} 1 {start} {end - start:.6f} <NA> <NA> {who} <NA> <NA>" for start, end, who in turns]


def calls(folder, labelled=("a", "b"), unlabelled=()):
    """Loose audio files, with an RTTM for some of them."""
    for name in (*labelled, *unlabelled):
        save(folder / f"{name}.wav")
    return write_files(folder, **{"ref.rttm": [line for name in labelled for line in rttm(name)]} if labelled else {})


def rows(path):
    return [line.split() for line in path.read_text(encoding="utf-8").splitlines()]


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def crossdiar(*words):
    return main([str(word) for word in words])


def assert_valid_for_kaldi(path):
    """What Kaldi's validate_data_dir.sh asks of a folder that has no text."""
    names = ("wav.scp", "segments", "utt2spk", "spk2utt", "reco2dur", "feats.scp")
    tables = {name: rows(path / name) for name in names if (path / name).exists()}
    keys = {name: [row[0] for row in table] for name, table in tables.items()}
    for name, its_keys in keys.items():
        assert its_keys and its_keys == sorted(set(its_keys), key=str.encode), name
    assert tables["utt2spk"] == [[utterance, row[0]] for row in tables["spk2utt"] for utterance in row[1:]]
    assert keys.get("segments", keys["wav.scp"]) == keys["utt2spk"] == keys.get("feats.scp", keys["utt2spk"])
    if "segments" in tables:
        assert all(float(start) < float(end) for _, _, start, end in tables["segments"])
        assert {row[1] for row in tables["segments"]} == set(keys["wav.scp"])
    assert keys["reco2dur"] == keys["wav.scp"]
    assert all(float(seconds) > 0 for _, seconds in tables["reco2dur"])
