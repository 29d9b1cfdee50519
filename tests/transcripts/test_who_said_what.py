"""Attribution and the formats. talk.* are Whisper tiny's own output for `talk("ABAB")`, with word times."""

import csv
import io
import json
import shutil
import sys
from pathlib import Path

import av
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from lhotse import Recording, RecordingSet, validate_recordings_and_supervisions

from crossdiar.core.errors import CrossdiarError
from crossdiar.core.turns import Turn
from crossdiar.data.audio import write_audio
from crossdiar.pipeline.result import Result
from talks import talk
from toys import RATE
from writing_support import crossdiar

HERE = Path(__file__).parent
TURNS = [Turn(0, 2, "A"), Turn(4, 8, "B"), Turn(5, 6, "A"), Turn(9, 10, "A")]


def result_of(turns=TURNS, seconds=10):
    speakers = list(dict.fromkeys(turn.speaker for turn in turns))
    return Result(turns, speakers, np.ones((10 * seconds, len(speakers))), seconds)


def segment(*words, space=" "):
    words = [{"start": start, "end": end, "word": text} for start, end, text in words]
    return {"start": words[0]["start"], "end": words[-1]["end"], "words": words} | {
        "text": space.join(word["word"] for word in words)
    }


def said(result):
    return [(cue.speaker, cue.text) for cue in result.cues]


def played(path):
    """The start, the end and the text of each cue, as FFmpeg shows them."""
    with av.open(path) as file:
        return [
            (packet.pts / 1000, (packet.pts + packet.duration) / 1000, each.dialogue.decode().replace("\u2060", ""))
            for packet in file.demux()
            if packet.size
            for each in packet.decode()
        ]


@pytest.fixture
def home(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_audio(Path("talk.wav"), talk("ABAB").samples, RATE)


@pytest.mark.parametrize("space", [" ", ""])
def test_a_cue_is_cut_where_the_speaker_changes_and_a_word_in_a_pause_goes_to_the_nearest(space):
    words = (1, 2, "一"), (2.2, 2.6, "二"), (3.5, 3.5, "三"), (5.2, 5.8, "四"), (7.9, 9.5, "五")
    result = result_of().with_transcript([segment(*words, space=space)])
    assert said(result) == [("A", f"一{space}二"), ("B", f"三{space}四"), ("A", "五")]
    assert [cue[:2] for cue in result.cues] == [(1, 2.6), (3.5, 5.8), (7.9, 9.5)]


def test_no_cut_falls_within_a_written_word():
    words = segment((1, 2, "3"), (4, 5, ".5"), (7, 8, "more")) | {"text": "3.5 more"}
    assert said(result_of().with_transcript([words])) == [("A", "3.5"), ("B", "more")]


def test_a_cue_with_no_word_times_goes_to_whoever_talks_most():
    cues = [{"start": 0, "end": 5.5, "text": "one two"}, {"start": 1, "end": 8, "text": "three"}]
    assert said(result_of().with_transcript(cues)) == [("A", "one two"), ("B", "three")]
    assert said(result_of([]).with_transcript(cues)) == [(None, "one two"), (None, "three")]


LETTERS = st.characters(exclude_categories=["Z", "Cc", "Cs"])


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.lists(st.tuples(st.floats(0, 10), st.floats(0, 10), st.text(LETTERS, min_size=1)), min_size=1))
def test_every_word_comes_out_once_in_order_and_unchanged(words):
    result = result_of().with_transcript([segment(*words)])
    (recording,) = json.loads(result.format("json"))["recordings"]
    assert [word["text"] for word in recording["words"]] == [text for *_, text in words]
    assert " ".join(cue["text"] for cue in recording["cues"]) == " ".join(text for *_, text in words)


def test_a_transcript_may_end_a_little_after_its_audio_but_not_far():
    start = segment((0, 1, "a few words at first"))
    assert result_of().with_transcript([start, segment((9, 30, "Thanks."))]).cues
    for late in segment((9, 60, "late")), segment((13, 20, "much else that is said")):
        with pytest.raises(CrossdiarError, match="far past the audio's end"):
            result_of().with_transcript([start, late])


@pytest.mark.parametrize("kind", ["srt", "vtt"])
def test_ffmpeg_reads_names_and_words_as_text(tmp_path, kind):
    text, name = "1 < 2 & <b>x</b> <unk> --> &amp; 你好", "<i>Zoë & Co"
    result = result_of().renamed({"A": name})
    result.with_transcript([segment((0, 1.5, text)), segment((7, 7, "2"))]).write(path := tmp_path / f"a.{kind}")
    shown = [f"{name}: {text}", "B: 2"] if kind == "srt" else [text, "2"]
    assert played(path) == [(0, 1.5, shown[0]), (7, 7.001, shown[1])]
    assert kind == "srt" or "<v &lt;i&gt;Zoë &amp; Co>" in path.read_text()
    result.write(path)
    assert played(path) == result


def test_a_spreadsheet_gets_no_formula():
    result = result_of().renamed({"A": "=A1"}).with_transcript([segment((0, 1, '-2, "é"'))])
    rows = list(csv.reader(io.StringIO(result.format("csv", "@x").encode().decode("utf-8-sig"))))
    assert rows == [["recording", "start", "end", "speaker", "text"], ["'@x", "0.000", "1.000", "'=A1", '\'-2, "é"']]


def test_text_has_a_paragraph_for_each_turn():
    result = result_of().with_transcript([segment((0, 1, "One.")), segment((1, 2, "Two."), (7, 8, "Three."))])
    assert result.format() == "A (0:00:00 to 0:00:02)\nOne. Two.\n\nB (0:00:07 to 0:00:08)\nThree.\n"


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.lists(st.sets(st.integers(0, 20), min_size=2), min_size=1, max_size=4))
def test_statistics_agree_with_pyannotes(edges):
    spans = (zip(sorted(own)[::2], sorted(own)[1::2], strict=False) for own in edges)
    result = result_of(sorted(Turn(*span, f"s{n}") for n, own in enumerate(spans) for span in own), 20)
    annotation = result.to_pyannote()
    for speaker, own in result.statistics().items():
        timeline, seconds = annotation.label_timeline(speaker), dict(annotation.chart())
        overlap = timeline.crop(annotation.get_overlap()).duration()
        assert own == pytest.approx(
            (seconds[speaker], seconds[speaker] / sum(seconds.values()), len(timeline), overlap)
        )


def test_lhotse_accepts_the_supervisions(home):
    result = result_of(talk("ABAB").turns, 23).with_transcript(HERE / "talk.json")
    supervisions = result.to_lhotse("talk")
    validate_recordings_and_supervisions(RecordingSet([Recording.from_file("talk.wav")]), supervisions)
    assert [(each.speaker, each.text) for each in supervisions] == said(result)
    assert [item.symbol for item in supervisions[0].alignment["word"]] == [word.text for word in result.cues[0].words]


def test_whispers_own_words_go_to_those_who_said_them(home):
    assert crossdiar("diarize", "talk.wav", "--transcript", HERE / "talk.json", "-o", "out.json") == 0
    (found,) = json.loads(Path("out.json").read_text())["recordings"]
    heard = json.loads((HERE / "talk.json").read_text())
    assert [word["text"] for word in found["words"]] == [
        word["word"].strip() for each in heard["segments"] for word in each["words"]
    ]
    assert [cue["text"] for cue in found["cues"]] == [each["text"].strip() for each in heard["segments"]]
    for word in found["words"]:
        turn = min(talk("ABAB").turns, key=lambda turn: max(turn.start - word["end"], word["start"] - turn.end))
        assert word["speaker"] == {"A": "speaker1", "B": "speaker2"}[turn.speaker], word
    assert len(found["embeddings"]["speaker1"]) == 192 and found["statistics"]["speaker2"]["turns"] == 2


@pytest.mark.parametrize("name", ["talk.srt", "talk.vtt"])
def test_whispers_subtitles_keep_their_words_and_get_speakers(home, name):
    assert crossdiar("diarize", "talk.wav", "--transcript", HERE / name, "-o", "out.SRT") == 0
    speakers, texts = zip(*(text.split(": ") for *_, text in played("out.SRT")), strict=True)
    assert [*texts] == [text for *_, text in played(HERE / name)] and {*speakers} == {"speaker1", "speaker2"}


def test_a_faulty_transcript_costs_the_others_nothing(home, capsys, monkeypatch):
    Path("words").mkdir()
    shutil.copy("talk.wav", "cut.wav")
    Path("words/cut.json").write_text(Path(shutil.copy(HERE / "talk.json", "words")).read_text()[:500])
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    assert crossdiar("diarize", "talk.wav", "cut.wav", "--transcript", "words", "--format", "vtt", "-o", "out") == 1
    errors = capsys.readouterr().err
    assert "cut.json: is cut off" in errors and [file.name for file in Path("out").iterdir()] == ["talk.vtt"]
    assert [line.split()[1] for line in errors.splitlines() if line.startswith("talk ")] == ["speaker1", "speaker2"]
