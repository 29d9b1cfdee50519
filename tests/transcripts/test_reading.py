"""Transcripts as recognisers write them, and as editors save them."""

import json
import random
from contextlib import suppress
from pathlib import Path
from types import SimpleNamespace

import pytest

from crossdiar.core.errors import CrossdiarError
from crossdiar.core.turns import Cue, Word
from crossdiar.transcripts.reading import Transcripts, read_transcript

SRT = "1\n00:00:01,000 --> 00:00:02,500\nCafé & <i>more</i>\nof it\n\n2\n00:00:03,000 --> 00:00:04,000\n42\n"
VTT = "WEBVTT\n\n00:01.000 --> 00:02.500\nCafé &amp; more\nof it\n\n00:03.000 --> 00:04.000\n42\n"
CUES = [Cue(1, 2.5, "Café & more of it"), Cue(3, 4, "42")]
WORDS = (Word(1, 1.5, "Hello,"), Word(1.5, 2, "world."))
SEGMENT = {"start": 1, "end": 2, "text": " Hello, world."}
WHISPER = SEGMENT | {"words": [{"word": f" {text}", "start": start, "end": end} for start, end, text in WORDS]}


@pytest.fixture
def read(tmp_path):
    def read(content, name="a.json"):
        content = content if isinstance(content, str | bytes) else json.dumps(content)
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return read_transcript(tmp_path / name)

    return read


def cpp(text, start, end, **more):
    return {"offsets": {"from": start, "to": end}, "text": text, **more}


def test_each_recognisers_words_are_the_same(read):
    whisperx = SEGMENT | {"words": [{"word": text, "start": start, "end": end} for start, end, text in WORDS]}
    tokens = [cpp("[_BEG_]", 0, 0), cpp(" Hel", 1000, 1200), cpp("lo", 1200, 1400), cpp(",", 1400, 1500)]
    tokens += [cpp(" world", 1500, 1900), cpp(".", 1900, 2000), cpp("[_TT_100]", 2000, 2000)]
    faster = SimpleNamespace(**SEGMENT, words=[SimpleNamespace(**word) for word in WHISPER["words"]])
    for cues in (
        read({"text": "", "segments": [WHISPER]}),
        read([WHISPER]),
        read({"segments": [whisperx], "word_segments": whisperx["words"]}),
        read({"transcription": [cpp(" Hello, world.", 1000, 2000, tokens=tokens)]}),
        read(";; a comment\na B 1.5 0.5 world.\na A 0 1 <eps>\na A 1.0 0.5 Hello, 0.9\n", "a.ctm"),
        read_transcript(iter([faster])),
    ):
        assert cues == [Cue(1, 2, "Hello, world.", WORDS)]


def test_a_word_with_no_times_and_a_corrected_text_are_kept(read):
    words = [{"word": "In", "start": 1, "end": 2}, {"word": "2014"}, {"word": "teh", "start": 3, "end": 4}]
    (cue,) = read([{"start": 1, "end": 5, "text": "In 2014 the", "words": words}])
    assert cue.words == (Word(1, 2, "In"), Word(2, 2, "2014 the"))


def test_whisper_cpp_may_part_a_letter_or_a_word(read):
    tokens = [cpp("@1", 0, 100), cpp("@2", 100, 200), cpp("好", 200, 300), cpp("。", 300, 400)]
    content = json.dumps({"transcription": [cpp("你好。", 0, 400, tokens=tokens)]}).encode()
    (cue,) = read(content.replace(b"@1", "你".encode()[:2]).replace(b"@2", "你".encode()[2:]))
    assert cue.words == (Word(0, 0.2, "你"), Word(0.2, 0.4, "好。"))
    parts = [cpp("", 0, 100), cpp(" Hel", 100, 200), cpp("lo", 200, 300), cpp(" you", 300, 400)]
    assert read({"transcription": parts}) == [Cue(0.1, 0.3, "Hello"), Cue(0.3, 0.4, "you")]


@pytest.mark.parametrize(
    "content",
    [
        SRT,
        VTT,
        SRT.replace("\n", "\r\n").encode("utf-8-sig"),
        SRT.replace("\n", "\r\n").encode("utf-16"),
        SRT.replace("\n", "\r").strip(),
        VTT.replace("\n\n", "\n \n2\n").replace("\n42", "\n \n42") + "\n  \n",
        "\n\n" + SRT.replace(",", ".").replace("\n\n", "\n \n\n"),
        SRT.replace("\n\n", "\n").replace("42\n", '{\\an8}{\\i1}<font color="red">42</font>\n\n\n'),
        SRT.removeprefix("1\n").replace("\n2\n", "\n"),
        SRT + "\n3\n00:00:05,000 --> 00:00:06,000\n\n",
        VTT.replace("WEBVTT\n", "WEBVTT\nKind: captions\n\nNOTE by hand\n\nSTYLE\n::cue {}\n").encode("utf-8-sig"),
        VTT.replace(
            "00:03.000 --> 00:04.000\n42", "last\n00:00:03.000 --> 00:00:04.000 align:start\n<v Bo><c.x>42</c>"
        ),
    ],
)
def test_subtitles_as_editors_save_them(read, content):
    assert read(content, "a.srt") == CUES


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.json", json.dumps({"segments": [WHISPER]})[:-30], "is cut off"),
        ("a.json", "", "is empty"),
        ("a.json", '{"segments": [],}', "line 1: not JSON"),
        ("a.json", '{"text": "Hello"}', "has no times"),
        ("a.json", '[{"text": "Hello"}]', "segment 1 has no times"),
        ("a.json", '[{"text": "Hello", "start": "soon", "end": 1}]', "not a number of seconds"),
        ("a.txt", "Hello, world.", "has no times"),
        ("a.srt", SRT[:-4], "is cut off"),
        ("a.srt", SRT[:-12], "is cut off"),
        ("a.srt", SRT[: SRT.index("\n2\n") + 2], "is cut off"),
        ("a.vtt", VTT[:-12], "is cut off"),
        ("a.srt", SRT.replace("03,000 -->", "03,000 ->"), "do not start a cue"),
        ("a.vtt", VTT.replace("03.000", "03,000"), "line 7"),
        ("a.srt", SRT.encode("cp1252"), "save it as UTF-8"),
        ("a.ctm", "a 1 0.5 0.2 yes\na 1 0.9", "line 2: is cut off"),
        ("a.ctm", "a 1 0.5 0.2 New York", "line 1: has a field out of place"),
    ],
)
def test_a_fault_is_named_with_its_file(read, name, content, cause):
    with pytest.raises(CrossdiarError, match=f"{name}: .*{cause}"):
        read(content, name)


def test_files_are_matched_by_name_and_a_ctm_by_id(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("day").mkdir()
    for name in "my call.wav.json", "my call.srt", "b.en.srt", "day/c.srt", "d.en.srt", "d.fr.srt":
        Path(name).write_text(json.dumps([WHISPER]) if name.endswith("json") else SRT)
    folder = Transcripts(Path(), "ab")
    found = [str(folder.of(name)[0]) for name in ("my_call", "b", "c", "day-c")]
    assert found == ["my call.wav.json", "b.en.srt", "day/c.srt", "day/c.srt"]
    for name, cause in ("d", "keep one"), ("e", "has no transcript e"):
        with pytest.raises(CrossdiarError, match=cause):
            folder.of(name)
    with pytest.raises(CrossdiarError, match="is one transcript, for 2"):
        Transcripts(Path("b.en.srt"), "ab")
    Path("all.ctm").write_text("a 1 0 1 one\nb 1 0 1 two\n")
    assert Transcripts(Path("all.ctm"), "ab").of("b")[1][0].text == "two"
    with pytest.raises(CrossdiarError, match="none for c"):
        Transcripts(Path("all.ctm"), "c").of("c")


def test_a_damaged_file_is_read_or_refused(read):
    rng = random.Random(0)
    tokens = [cpp(" a", 0, 10), cpp("b", 10, 20)]
    whole = {"a.srt": SRT, "a.vtt": VTT, "a.ctm": "a 1 0.5 0.2 yes 0.9\n", "a.json": json.dumps([WHISPER])}
    whole["b.json"] = json.dumps({"transcription": [cpp(" ab", 0, 20, tokens=tokens), cpp("c", 20, 30)]})
    for name, text in [*whole.items()] * 150:
        at, put = rng.randrange(len(text)), rng.choice(["", "\n", "9" * 30, "null", "-", '"', "[", "\\ud800", "<", " "])
        with suppress(CrossdiarError):
            cues = read(text[:at] + put + text[at + rng.randrange(4) :], name)
            assert all(0 <= cue.start <= cue.end and cue.text == cue.text.strip() != "" for cue in cues)
