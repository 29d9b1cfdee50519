import io
import tarfile
import threading
import zipfile
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

from corpora.open_miniatures import AMI_SPEAKERS, MEETING_TURNS, MEETINGS, make_ami, make_librispeech, make_voxconverse
from crossdiar.cli.main import main
from crossdiar.core.errors import CrossdiarError
from crossdiar.corpora.ami import ANNOTATIONS, write_ami
from crossdiar.corpora.combine import combine_speech
from crossdiar.corpora.lhotse_recipes import write_conversations, write_utterances
from crossdiar.data.kaldi import read_kaldi
from support import ROOT, run


@pytest.mark.parametrize(("microphone", "ending"), [("ihm-mix", "Mix-Headset"), ("sdm", "Array1-01")])
def test_ami_has_its_three_sets_from_the_chosen_microphone(root, out, caplog, microphone, ending):
    before = sorted(make_ami(root).rglob("*"))
    write_ami(microphone, root, out)
    for part, meetings in MEETINGS.items():
        folder = read_kaldi(out / f"ami-{part}")
        assert folder.audio == {name: root / f"wav_db/{name}/audio/{name}.{ending}.wav" for name in meetings}
        assert folder.turns[meetings[0]] == [(start, end, AMI_SPEAKERS[who]) for start, end, who in MEETING_TURNS]
    assert "the test set lacks EN2002a" in caplog.text
    assert sorted(root.rglob("*")) == before


def test_amis_annotations_are_an_archive_or_its_folder(root, out):
    archive = make_ami(root) / f"{ANNOTATIONS}.zip"
    whole = archive.read_bytes()
    archive.write_bytes(whole[:1000])
    with pytest.raises(CrossdiarError, match="zip: is damaged or cut short"):
        write_ami("sdm", root, out)
    archive.unlink()
    with pytest.raises(CrossdiarError, match=f"found no {archive.name}"):
        write_ami("sdm", root, out)
    zipfile.ZipFile(io.BytesIO(whole)).extractall(root / ANNOTATIONS)
    write_ami("sdm", root, out)
    assert list(read_kaldi(out / "ami-test").turns) == MEETINGS["test"]


def test_ami_without_the_microphones_files_is_refused(root, out):
    for file in list(make_ami(root).rglob("*.Array1-01.wav")):
        file.unlink()
    with pytest.raises(CrossdiarError, match=r"found no .*Array1-01\.wav"):
        write_ami("sdm", root, out)


def test_utterances_are_left_to_speech_detection(root, out):
    write_utterances("librispeech", make_librispeech(root, "dev-clean", ["84", "174"]), out)
    folder = read_kaldi(out / "dev-clean")
    assert folder.speakers == {"84-70-0000": "84", "84-70-0001": "84", "174-70-0000": "174", "174-70-0001": "174"}
    assert not folder.turns


def test_conversations_are_not_utterances(root, out):
    with pytest.raises(CrossdiarError, match="expected one speaker in each recording, but not so in abjxc"):
        write_utterances("voxconverse", make_voxconverse(root), out)
    write_conversations("voxconverse", root, out)
    with pytest.raises(CrossdiarError, match="dev: expected a speaker for each recording"):
        combine_speech([out / "dev"], out / "speech")


@pytest.mark.parametrize(
    ("recipe", "options", "message"),
    [
        ("librispech", [], "did you mean librispeech"),
        ("librispeech", [("parts", "dev-clean")], "unexpected keyword argument 'parts'"),
        ("librispeech", [], "could not prepare librispeech: ValueError: Could not find any"),
    ],
)
def test_what_lhotse_refuses_is_an_error_for_the_user(root, out, recipe, options, message):
    with pytest.raises(CrossdiarError, match=message):
        write_utterances(recipe, root, out, options)


def test_the_script_that_the_docs_show(root, out):
    script = ROOT / "local/voxconverse.sh"
    assert script.read_text() in (ROOT / "docs/corpora.md").read_text()
    run(script, make_voxconverse(root), out, cwd=ROOT)
    assert read_kaldi(out / "dev").turns == {"abjxc": [(0.5, 2, "spk00"), (1.5, 3, "spk01")]}
    assert read_kaldi(out / "test").audio == {"aepyx": root / "test/aepyx.wav"}

    assert "is up to date" in run(script, root, out, cwd=ROOT).stderr
    moved = root.rename(root.with_name("moved"))
    run(script, moved, out, cwd=ROOT)
    assert read_kaldi(out / "test").audio == {"aepyx": moved / "test/aepyx.wav"}


@pytest.fixture
def mirror(tmp_path, monkeypatch):
    """The address of a server on this machine that has one part of LibriSpeech, and a few AMI meetings."""
    (tmp_path / "site/12").mkdir(parents=True)
    with tarfile.open(tmp_path / "site/12/dev-clean.tar.gz", "w:gz") as archive:
        archive.add(make_librispeech(tmp_path / "original", "dev-clean", ["84"]), "LibriSpeech")
    ami = make_ami(tmp_path / "site/AMICorpusAnnotations")
    (tmp_path / "site/AMICorpusMirror").mkdir()
    (ami / "wav_db").rename(tmp_path / "site/AMICorpusMirror/amicorpus")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path / "site")) as server:
        threading.Thread(target=server.serve_forever).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_a_download_is_ready_to_prepare_or_says_why_not(mirror, root, out, capsys):
    download = ["corpus", "download", "librispeech", str(root), f"base_url={mirror}"]
    assert main([*download, "dataset_parts=[dev-clean]"]) == 0
    write_utterances("librispeech", root / "LibriSpeech", out)
    assert list(read_kaldi(out / "dev-clean").audio) == ["84-70-0000", "84-70-0001"]

    assert main([*download, "dataset_parts=[dev-other]"]) == 1
    assert "lhotse could not download librispeech: HTTPError: HTTP Error 404" in capsys.readouterr().err


def test_ami_downloads_one_microphone(mirror, root, out):
    assert main(["corpus", "download", "ami", str(root / "ami"), "mic=sdm", f"url={mirror}"]) == 0
    write_ami("sdm", root / "ami", out)
    assert list(read_kaldi(out / "ami-test").turns) == MEETINGS["test"]
    assert not list(root.rglob("*Headset*"))
