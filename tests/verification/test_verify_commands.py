import pickle

import kaldiio
import numpy as np
import pytest
import soundfile

from crossdiar.core.errors import CrossdiarError
from crossdiar.data.audio import write_audio
from crossdiar.data.embedding_files import read_embeddings
from crossdiar.data.kaldi import read_table
from crossdiar.speakers.embedder import Embedder
from toys import RATE, hum


@pytest.fixture
def command(command):
    """The toy voices are hums, which are no speech."""
    return lambda *words, **options: command(*words, "--assume-speech", **options)


def test_two_files_an_array_and_a_trial_list_give_one_score(voices, command, tmp_path):
    first, same, other = (voices.data / name for name in ("s0/s0-0.wav", "s0/s0-2.wav", "s3/s3-0.wav"))
    embedder = Embedder.load(voices.backbone, assume_speech=True)
    expected = [embedder.verify(first, same), embedder.verify(first, other)]
    assert expected[0] > expected[1] + 0.2
    assert embedder.verify(*(soundfile.read(file, dtype="int16")[0] for file in (first, same)), RATE) == expected[0]
    assert float(command("verify", first, same, "--model", voices.backbone).out) == pytest.approx(expected[0], abs=0.01)

    (tmp_path / "trials").write_text(f"{first} {same} 1\n{first} {other} 0\n")
    out = command(
        "verify", "--trials", tmp_path / "trials", "--model", voices.backbone, "--det", tmp_path / "d.png"
    ).out
    lines = [line.split() for line in out.splitlines()]
    assert [line[:2] for line in lines] == [[str(first), str(same)], [str(first), str(other)]]
    assert [float(line[2]) for line in lines] == pytest.approx(expected, abs=0.01)
    assert (tmp_path / "d.png").read_bytes().startswith(b"\x89PNG")


def test_ark_npy_text_and_jobs_hold_the_same_embeddings(voices, command, tmp_path):
    embed = ["embed", voices.data, "--model", voices.adapters]
    (tmp_path / "text.ark").write_text(command(*embed).out)
    for name in "a.ark", "a.npy":
        command(*embed, "-o", tmp_path / name)
    for words in ["--job", "1/2"], ["--job", "2/2"], ["--join", 2]:
        command(*embed, "-o", tmp_path / "jobs.ark", *words)
    expected = kaldiio.load_scp(str(tmp_path / "a.scp"))
    assert len(expected) == 24 and not list(tmp_path.glob("jobs.1.*"))
    for name in "a.ark", "a.npy", "text.ark", "jobs.ark":
        found = read_embeddings(tmp_path / name)
        np.testing.assert_allclose([found[key] for key in expected], list(expected.values()), atol=0.02)


def test_the_classifier_names_the_domains_of_speakers_it_never_heard(voices, command, tmp_path):
    command("embed", voices.data, "--model", voices.adapters, "--guesses", tmp_path / "guesses")
    guesses = read_table(tmp_path / "guesses")
    assert [guesses[f"s{speaker}-{session}"] for speaker in (4, 5) for session in range(4)] == ["bright", "dull"] * 4


def test_known_domains_steer_the_adapters_unless_predicted_ones_are_asked_for(voices, own_data, command):
    def embedded(*words):
        return command("embed", own_data, "--model", voices.adapters, *words).out

    before = embedded(), embedded("--domains", "predicted")
    (own_data / "utt2domain").write_text("s0/s0-0.wav dull\n")
    assert embedded() != before[0] and embedded("--domains", "predicted") == before[1]
    (own_data / "utt2domain").write_text("nobody dull\n")
    assert "names nobody" in command("embed", own_data, "--model", voices.adapters, status=1).err


def test_kaldis_segments_are_the_utterances(voices, command, tmp_path):
    write_audio(tmp_path / "data/both.wav", np.concatenate([hum(100, 1), hum(235, 1)]), RATE)
    (tmp_path / "data/wav.scp").write_text("both both.wav\n")
    (tmp_path / "data/segments").write_text("low both 0 1\nhigh both 1 -1\n")
    command("embed", tmp_path / "data", "--model", voices.backbone, "-o", tmp_path / "out.npy")
    found, embed = read_embeddings(tmp_path / "out.npy"), Embedder.load(voices.backbone, assume_speech=True)
    assert found["low"] @ embed(hum(100, 1), RATE) > 0.99 < found["high"] @ embed(hum(235, 1), RATE)


@pytest.mark.parametrize("source", ["--data", "--embeddings"])
def test_missing_ids_are_listed_before_any_score(voices, command, tmp_path, source):
    command("embed", voices.data, "--model", voices.backbone, "-o", tmp_path / "all.ark")
    (tmp_path / "trials").write_text("s0-0 s0-1 target\ns0-0 gone nontarget\nlost s1-0 nontarget\n")
    where = voices.data if source == "--data" else tmp_path / "all.ark"
    printed = command("verify", "--trials", tmp_path / "trials", source, where, "--model", "no-model", status=1)
    assert printed.out == "" and "names lost, gone, not found" in printed.err


def test_an_arks_index_never_replaces_a_list_of_the_users(voices, command, tmp_path):
    (tmp_path / "calls.scp").write_text("a a.wav\n")
    assert "calls.scp: would be replaced" in command("embed", voices.data, "-o", tmp_path / "calls.ark", status=1).err
    assert (tmp_path / "calls.scp").read_text() == "a a.wav\n"


def test_a_silent_file_is_named_and_the_others_keep_their_embeddings(voices, own_data, command, tmp_path):
    write_audio(own_data / "s0/s0-0.wav", np.zeros(RATE), RATE)
    printed = command("embed", own_data, "--model", voices.backbone, "-o", tmp_path / "out.ark", status=1)
    assert "s0-0.wav: is silent" in printed.err and len(read_embeddings(tmp_path / "out.ark")) == 23


@pytest.mark.parametrize("content", [b"", b"a PKL" + pickle.dumps([1.0]), b"a \0BFV \4\7", b"a [ 1 2 ]\nb [ 1 ]\n"])
def test_a_damaged_or_pickled_ark_is_refused(tmp_path, content):
    (tmp_path / "a.ark").write_bytes(content)
    with pytest.raises(CrossdiarError, match=r"a\.ark: damaged"):
        read_embeddings(tmp_path / "a.ark")


@pytest.mark.parametrize("name", ["out.ark", "out.npy"])
def test_a_run_in_which_a_file_fails_does_not_replace_fuller_results(voices, own_data, command, tmp_path, name):
    embed = ["embed", own_data, "--model", voices.backbone, "-o", out := tmp_path / name]
    command(*embed)
    before, partial = out.read_bytes(), out.with_stem("out.partial")
    for session in 0, 1:
        (own_data / f"s0/s0-{session}.wav").write_text("damaged")
        error = command(*embed, status=1).err
        assert "s0-0.wav" in error and f"{name} is kept" in error and str(partial) in error
        assert out.read_bytes() == before and len(read_embeddings(partial)) == 23 - session
    command(*embed, "--job", "1/1", status=1)
    assert "is kept, as the jobs left no embeddings of s0-0, s0-1" in command(*embed, "--join", 1, status=1).err
    assert out.read_bytes() == before
