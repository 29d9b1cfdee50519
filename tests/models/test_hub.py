"""Downloads, from a server on the loopback address. Small stand-ins take the place of the pinned files."""

import hashlib
import os
import socket
import stat
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest

from crossdiar import Diarizer
from crossdiar.cli.main import main
from crossdiar.core.errors import CrossdiarError
from crossdiar.data.audio import write_audio
from crossdiar.models import hub
from crossdiar.models.downloading import Patience
from support import run
from talks import talk
from toys import RATE

CONTENT = bytes(range(256)) * 40
PINNED = hub.SEGMENTATION, hub.CAMPPLUS
FILES = [file._replace(size=len(CONTENT), sha256=hashlib.sha256(CONTENT).hexdigest()) for file in PINNED]


def send(request, content=CONTENT, length=None, pause=0):
    request.send_response(200)
    request.send_header("Content-Length", length or len(content))
    request.end_headers()
    for first in range(0, len(content), 1024):
        request.wfile.write(content[first : first + 1024])
        time.sleep(pause)


@pytest.fixture
def server(tmp_path, monkeypatch):
    """Stands for both hubs. Its `answer` can be changed, and `ended` releases an answer that hangs."""
    state = SimpleNamespace(answer=send, asked=[], ended=threading.Event(), folder=tmp_path / "my models")

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            state.asked.append(self.path)
            state.answer(self)

        def log_message(self, *words):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as http:
        threading.Thread(target=http.serve_forever, args=[0.01]).start()
        for variable in "HF_ENDPOINT", "MODELSCOPE_ENDPOINT":
            monkeypatch.setenv(variable, f"http://127.0.0.1:{http.server_port}/")
        for variable, value in {"CROSSDIAR_MODELS": state.folder, "HF_HUB_OFFLINE": 0, "no_proxy": "*"}.items():
            monkeypatch.setenv(variable, str(value))
        monkeypatch.setattr(hub, "SEGMENTATION", FILES[0])
        monkeypatch.setattr(hub, "CAMPPLUS", FILES[1])
        yield state
        state.ended.set()
        http.shutdown()


def left_in(folder):
    return {file.name: file.read_bytes() for file in folder.glob("*")}


def test_files_are_fetched_once_with_progress_and_the_umasks_mode(server, capsys, caplog):
    before = os.umask(0o027)
    try:
        assert main(["download"]) == main(["download", "large"]) == 0
    finally:
        os.umask(before)
    assert capsys.readouterr().out.splitlines() == [str(file.path) for file in FILES] * 2
    assert sorted(server.asked) == sorted(f"/{file.location}" for file in FILES)
    assert left_in(server.folder) == {file.name: CONTENT for file in FILES}
    assert {stat.S_IMODE(file.path.stat().st_mode) for file in FILES} == {0o640}
    assert "downloading segmentation-3.0 and CAM++" in caplog.text


def test_a_terminal_gets_a_bar(server, capsys, monkeypatch):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    hub.fetch(FILES, required=True)
    assert "downloading segmentation-3.0 and CAM++:   0%|" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        (lambda request: send(request, CONTENT[::-1]), "sent another file"),
        (lambda request: send(request, CONTENT * 2), "sent another file"),
        (lambda request: send(request, CONTENT[:5000], len(CONTENT)), "cut the download off"),
        (lambda request: request.send_error(404), "answers with status 404"),
        (lambda request: None, "cannot be reached"),
    ],
)
def test_a_bad_download_is_named_and_leaves_nothing(server, answer, cause):
    server.answer = answer
    with pytest.raises(CrossdiarError, match=rf"127\.0\.0\.1:\d+ {cause}"):
        hub.fetch(FILES, required=True)
    assert not left_in(server.folder)
    server.answer = send
    assert len(hub.fetch(FILES, required=True)) == 2


def test_another_file_of_the_name_stands_and_the_other_stage_is_still_had(server, caplog, capsys):
    server.folder.mkdir()
    FILES[0].path.write_bytes(CONTENT[::-1])
    assert [*hub.fetch(FILES, required=False)] == [FILES[1]] and "in place of segmentation-3.0 (" in caplog.text
    assert main(["download"]) == 1 and f"{FILES[0].path}: is not the pinned file" in capsys.readouterr().err
    assert left_in(server.folder) == {FILES[0].name: CONTENT[::-1], FILES[1].name: CONTENT}


def test_a_read_only_folder_serves_what_it_has_and_nothing_is_fetched_for_it(server, monkeypatch):
    hub.fetch(FILES[:1], required=True)
    monkeypatch.setattr(os, "access", lambda path, mode: not mode & os.W_OK)  # a mode would not stop root
    assert [*hub.fetch(FILES, required=False)] == FILES[:1]
    with pytest.raises(CrossdiarError, match=r"my models: you may not write in this folder.*CROSSDIAR_MODELS"):
        hub.fetch(FILES, required=True)
    assert len(server.asked) == 1


def test_two_processes_fetch_at_once(server):
    both = threading.Barrier(2, timeout=60)
    server.answer = lambda request: (both.wait(), send(request))
    program = f"from crossdiar.models.hub import *; fetch([{FILES[0]!r}], required=True)"
    env = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda _: run(sys.executable, "-c", program, env=env), range(2)))
    assert len(server.asked) == 2 and left_in(server.folder) == {FILES[0].name: CONTENT}


@pytest.mark.parametrize("hanging", ["name", "answer", "body"])
def test_hubs_that_hang_are_given_up_together(server, monkeypatch, caplog, hanging):
    assert hub.BRIEF.before_first_byte < 5
    monkeypatch.setattr(hub, "BRIEF", Patience(1, 1))
    waiting = []

    def hang(*words, **options):
        waiting.append(words)
        server.ended.wait()
        raise socket.gaierror

    if hanging == "name":
        monkeypatch.setattr(socket, "getaddrinfo", hang)
    part = CONTENT[:2048] if hanging == "body" else None
    server.answer = lambda request: (part and send(request, part, len(CONTENT)), server.ended.wait())
    assert not hub.fetch(FILES, required=False) and len(waiting or server.asked) == 2
    assert ("stopped sending" if part else "does not answer") in caplog.text and not left_in(server.folder)


def test_a_slow_download_is_not_cut_off_and_a_required_one_may_start_late(server, monkeypatch):
    monkeypatch.setattr(hub, "BRIEF", Patience(1, 1))
    server.answer = lambda request: send(request, pause=0.15)
    assert hub.fetch(FILES[:1], required=False)
    monkeypatch.setattr(hub, "BRIEF", Patience(0, 0))
    server.answer = lambda request: (time.sleep(0.2), send(request))
    assert hub.fetch(FILES[1:], required=True)


def test_offline_asks_no_hub(server, monkeypatch):
    monkeypatch.setenv("HF_HUB_OFFLINE", "True")
    with pytest.raises(CrossdiarError, match="HF_HUB_OFFLINE is set"):
        Diarizer.load("large")
    assert not server.asked


def test_modelscopes_older_variable_names_a_host(monkeypatch):
    monkeypatch.delenv("MODELSCOPE_ENDPOINT", raising=False)
    monkeypatch.setenv("MODELSCOPE_DOMAIN", "localhost")
    assert hub.CAMPPLUS.url.startswith("https://localhost/api/v1/models/iic/")


def test_without_the_files_the_default_is_the_included_model_and_one_line_says_so(server, tmp_path):
    """`included` is run first, to see that it imports nothing that downloads."""
    server.answer = lambda request: request.send_error(503)
    write_audio(call := tmp_path / "call.wav", talk("AB").samples, RATE)
    program = """import sys; from crossdiar.cli.main import main
for words in ["diarize", sys.argv[1]], ["embed", sys.argv[1]]:
    assert main([*words, "--model", "included"]) == 0
assert not {"pooch", "requests"} & sys.modules.keys()
print("then"), main(["diarize", sys.argv[1]])"""
    done = run(sys.executable, "-c", program, call, env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)})
    included, default = done.stdout.split("then\n")
    assert default and included.startswith(default) and len(server.asked) == 2
    (line,) = done.stderr.splitlines()
    assert line.startswith("using the included model in place of segmentation-3.0 and CAM++ (127.0.0.1")
    assert "crossdiar download" in line
