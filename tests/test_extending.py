"""The examples of docs/extending.md, made in a copy of the package and run."""

import json
import re
import shlex
import shutil
import sys

import yaml

from crossdiar.data.audio import write_audio
from crossdiar.data.rttm import read_rttm
from support import ENV, ROOT, run
from talks import talk
from toys import RATE, TINY_YAML, write_calls

PAGE = (ROOT / "docs/extending.md").read_text()
COMMANDS = """
import json, sys
from crossdiar.cli.main import main
for words in json.loads(sys.argv[1]):
    assert main(words) == 0, words
"""


def blocks(language):
    return re.findall(rf"^```{language}\n(.*?)^```", PAGE, re.DOTALL | re.MULTILINE)


def make_the_changes(checkout):
    for block in blocks("python"):
        (path := checkout / block.partition("\n")[0].removeprefix("# ")).parent.mkdir(exist_ok=True)
        path.write_text(block)
    for change in re.split(r"^--- ", "".join(blocks("diff")), flags=re.MULTILINE)[1:]:
        name, *lines = change.splitlines()
        old, new = ("\n".join(line[1:] for line in lines if line[0] in kept) for kept in (" -", " +"))
        text = (checkout / name).read_text()
        assert text.count(old) == 1, f"{name} no longer has {old!r}; mend docs/extending.md"
        (checkout / name).write_text(text.replace(old, new))


def test_the_examples_run(tmp_path):
    shutil.copytree(ROOT / "pyscripts", tmp_path / "pyscripts")
    make_the_changes(tmp_path)
    (preset := tmp_path / "pyscripts/crossdiar/presets/small.yaml").unlink()
    preset.write_text(TINY_YAML)
    turns = read_rttm(write_calls(tmp_path / "interviews") / "ref.rttm")
    rows = [f"{name},{start},{end},{speaker}\n" for name in turns for start, end, speaker in turns[name]]
    (tmp_path / "interviews/turns.csv").write_text("".join(["recording,start,end,speaker\n", *rows]))
    write_audio(tmp_path / "call.wav", talk("ABAB").samples, RATE)

    script, *commands = (shlex.split(line)[1:] for line in "".join(blocks("sh")).replace("\\\n", "").splitlines())
    options = {"cwd": tmp_path, "env": ENV | {"PYTHONPATH": str(tmp_path / "pyscripts")}}
    run(sys.executable, *script, **options)
    run(sys.executable, "-c", COMMANDS, json.dumps(commands), **options)

    assert read_rttm(tmp_path / "data/interviews/rttm") == turns
    saved = yaml.safe_load((tmp_path / "gru-dann/config.yaml").read_text())
    assert (saved["model"]["architecture"], saved["adaptation"]["pooling"]) == ("gru", "max")
    assert len({turn.speaker for turn in read_rttm(tmp_path / "call.rttm")["call"]}) == 2
