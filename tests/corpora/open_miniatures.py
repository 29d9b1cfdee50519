"""The free corpora in miniature, laid out as their archives unpack."""

import zipfile

import numpy as np

from corpora.sounds import monologue, talk, write_sound
from crossdiar.core.files import write_lines

RATE = 16000
MEETINGS = {"train": ["ES2002a", "EN2001a"], "dev": ["ES2011a"], "test": ["ES2004a", "IS1009a"]}
MEETING_SECONDS = 24
AMI_SPEAKERS = {"A": "FEE001", "B": "MEE002", "C": "FEE003", "D": "MEE004"}
MEETING_TURNS = [(1.0 + 2 * index, 3.5 + 2 * index - index % 2, "ABCD"[index % 4]) for index in range(10)]


def make_musan(root):
    """Noises 0001 and 0003 are the backgrounds."""
    rng = np.random.default_rng(0)
    for name in [*(f"free-sound/noise-free-sound-000{index}" for index in range(4)), "sound-bible/noise-sound-bible-0"]:
        write_sound(root / "noise" / f"{name}.wav", rng.normal(0, 0.1, RATE), RATE)
    backgrounds = ["Background noises:", "noise-free-sound-0001", "noise-free-sound-0003"]
    write_lines(root / "noise/free-sound/ANNOTATIONS", backgrounds)
    write_lines(root / "music/fma/ANNOTATIONS", ["music-fma-0000 blues N Somebody"])
    return root


def make_rirs(root, rate=8000):
    """Three sizes of two rooms, with two responses each."""
    rng = np.random.default_rng(0)
    for size in ("small", "medium", "large"):
        files = [f"{size}room/Room00{room}/Room00{room}-0000{index}.wav" for room in (1, 2) for index in (1, 2)]
        for file in files:
            write_sound(root / file, 0.2 * rng.normal(size=800) * np.exp(-np.arange(800) / 100), rate)
        rows = (f"--rir-id {index:05d} --room-id {size} {root.name}/{file}" for index, file in enumerate(files, 1))
        write_lines(root / f"{size}room/rir_list", rows)
    return root


def make_librispeech(root, part, speakers):
    for speaker in speakers:
        chapter, names = root / part / speaker / "70", [f"{speaker}-70-000{index}" for index in range(2)]
        for name in names:
            write_sound(chapter / f"{name}.flac", monologue(speaker, RATE), RATE)
        write_lines(chapter / f"{speaker}-70.trans.txt", (f"{name} TWO WORDS" for name in names))
    return root


def make_ami(root):
    """As lhotse downloads it. The table microphone is a tenth as loud as the headsets."""
    meetings = [meeting for part in MEETINGS.values() for meeting in part]
    samples = talk(MEETING_TURNS, MEETING_SECONDS, RATE)
    for meeting in meetings:
        write_sound(root / f"wav_db/{meeting}/audio/{meeting}.Mix-Headset.wav", samples, RATE)
        write_sound(root / f"wav_db/{meeting}/audio/{meeting}.Array1-01.wav", samples / 10, RATE)
    speakers = "".join(
        f'<speaker channel="{channel}" nxt_agent="{agent}" global_name="{name}"/>'
        for channel, (agent, name) in enumerate(AMI_SPEAKERS.items())
    )
    with zipfile.ZipFile(root / "ami_public_manual_1.6.2.zip", "w") as archive:
        rows = (f'<meeting observation="{meeting}">{speakers}</meeting>' for meeting in meetings)
        archive.writestr("corpusResources/meetings.xml", _nite_xml(rows))
        for agent in AMI_SPEAKERS:
            turns = [(start, end) for start, end, who in MEETING_TURNS if who == agent]
            segments = [f'<segment transcriber_start="{a - 0.2}" transcriber_end="{b + 0.2}"/>' for a, b in turns]
            words = [f'<w starttime="{start}" endtime="{end}">Okay</w>' for start, end in turns]
            for meeting in meetings:
                archive.writestr(f"segments/{meeting}.{agent}.segments.xml", _nite_xml(segments))
                archive.writestr(f"words/{meeting}.{agent}.words.xml", _nite_xml(words))
    return root


def _nite_xml(elements):
    return f'<nite:root xmlns:nite="http://nite.sourceforge.net/">{"".join(elements)}</nite:root>'


def make_voxconverse(root):
    for part, name in (("dev", "abjxc"), ("test", "aepyx")):
        write_sound(root / part / f"{name}.wav", talk([(0.5, 2, "spk00"), (1.5, 3, "spk01")], 4, RATE), RATE)
        rows = (f"SPEAKER {name} 1 {index}.50 1.50 <NA> <NA> spk0{index} <NA> <NA>" for index in range(2))
        write_lines(root / part / f"{name}.rttm", rows)
    return root
