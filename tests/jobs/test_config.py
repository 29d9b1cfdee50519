import re

import pytest

from crossdiar.core.errors import CrossdiarError
from crossdiar.jobs.config import SchedulerConfig
from support import ROOT

SITE = """# A site's own file
command qsub -v PATH -l arch=*64* -M $MAILBOX
option mem=* -l mem_free=$0,ram_free=$0
option mem=0          # nothing
option gpu=0 -q all.q
option gpu=* -l gpu=$0 -q '*.q'
option speed=fast -l fast
default gpu=0
"""


def load(folder, text):
    (folder / "queue.conf").write_bytes(text.encode())
    return SchedulerConfig(folder / "queue.conf")


@pytest.mark.parametrize("text", [SITE, "\ufeff" + SITE.replace("\n", " \r\n\t").replace(" -", "\t-")], ids=["", "dos"])
@pytest.mark.parametrize(
    ("options", "flags"),
    [
        ({}, ["-q", "all.q"]),
        ({"mem": "0", "gpu": "2"}, ["-l", "gpu=2", "-q", "*.q"]),
        ({"mem": "$MAILBOX; x"}, ["-q", "all.q", "-l", "mem_free=$MAILBOX; x,ram_free=$MAILBOX; x"]),
    ],
)
def test_options_become_flags(tmp_path, monkeypatch, text, options, flags):
    monkeypatch.setenv("MAILBOX", "me")
    assert load(tmp_path, text).submit_command(options) == ["qsub", "-v", "PATH", "-l", "arch=*64*", "-M", "me", *flags]


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (SITE, {"men": "1G"}, "queue.conf: no 'option men=...' line describes --men; did you mean --mem?"),
        (SITE, {"speed": "slow"}, "queue.conf: --speed takes fast, not 'slow'"),
        ("option gpu=0\n", {}, "queue.conf: no 'command' line"),
        ("command qsub\noptoin gpu=0\n", {}, "queue.conf:2: expected 'command TEXT'"),
        ("command qsub\n\noption gpu = 0\n", {}, "queue.conf:3: expected 'command TEXT'"),
        ("command qsub -q 'a\n", {}, "queue.conf:1: No closing quotation"),
    ],
)
def test_mistakes_name_the_file_and_the_cause(tmp_path, text, options, message):
    with pytest.raises(CrossdiarError, match=re.escape(message)):
        load(tmp_path, text).submit_command(options)


@pytest.mark.parametrize(
    ("name", "command"),
    [
        ("slurm.conf", "sbatch --ntasks-per-node=1 --nodes=1 --mem=4G --time=1:00:00 --cpus-per-task=8 --gres=gpu:2"),
        ("queue.conf", "qsub -V -S /bin/bash -l mem_free=4G -l s_rt=1:00:00 -pe smp 8 -l gpu=2"),
    ],
)
def test_shipped_configs(name, command):
    options = {"mem": "4G", "time": "1:00:00", "num_threads": "8", "gpu": "2"}
    assert SchedulerConfig(ROOT / "conf" / name).submit_command(options) == command.split()
