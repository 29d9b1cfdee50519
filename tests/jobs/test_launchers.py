"""What all three launchers do alike."""

import re
import shutil
import signal

import pytest

from support import ROOT

AWKWARD = "it's $HOME `touch ran` $(touch ran) 100%a, a:b é"


def test_kaldi_idioms_take_effect_in_the_job(launcher):
    launcher.run(
        *["--mem", "100M", "JOB=2:3", "--time", "0:10:00", "--gpu", "0", "--max-jobs-run", "2", "log/JOB/a.log"],
        *["WORD=number JOB", "printenv", "WORD", "|", "tr", "n", "N", ">", "out.JOB", ";"],
        *["bash", "-c", "echo complaint >&2", "2>&1", "|", "tr", "c", "C", ">>out.JOB", "&&"],
        *["(", "false", "||", "printf", "%s", "ark:gunzip -c JOB.gz|", ")", "<", "/dev/null"],
    )
    for task in (2, 3):
        assert launcher.read(f"out.{task}") == f"Number {task}\nComplaint\n"
        assert launcher.output(f"log/{task}/a.log") == [f"ark:gunzip -c {task}.gz|"]
    assert sorted(path.name for path in (launcher.folder / "log").rglob("*")) == ["2", "3", "a.log", "a.log"]


def test_a_log_has_command_start_end_and_status(launcher):
    (launcher.folder / "1st.log").write_text("an earlier run\n")
    done = launcher.run("1st.log", "bash", "-c", "echo out; echo err >&2\nexit 100", check=False)
    assert done.returncode == 1
    assert done.stderr == f"{launcher.name}: the job failed (status 100); see 1st.log\n"
    assert launcher.output("1st.log") == ["out", "err"]
    assert re.fullmatch(
        r"# bash -c 'echo out; echo err >&2\n# exit 100'\n.*# Started at .*\n# Ended \(code 100\) at [^\n]*\n",
        launcher.read("1st.log"),
        re.DOTALL,
    )


def test_awkward_names_stay_text(launcher):
    checkout = launcher.folder / f"JOB {AWKWARD}"
    for part in ("utils", "conf", "pyscripts/crossdiar/jobs", "pyscripts/crossdiar/core"):
        shutil.copytree(ROOT / part, checkout / part)
    for part in ("path.sh", "pyscripts/crossdiar/__init__.py"):
        shutil.copy(ROOT / part, checkout / part)
    link = launcher.folder / "link"
    link.symlink_to(checkout / "utils" / launcher.name)
    launcher.command, launcher.folder = [link], checkout
    del launcher.env["PYTHONPATH"]

    words = [AWKWARD, "it's", "$HOME", "$(touch${IFS}ran)", "a;touch", 'say "x"', "*", "~", "<unk>", "a\\b", "", "> x"]
    launcher.run("JOB=1:2", f"{AWKWARD}/JOB.log", "printf", r"[%s]\n", *words, "&&", "pwd", ">", f"{AWKWARD}.JOB")
    assert launcher.output(f"{AWKWARD}/2.log") == [f"[{word}]" for word in words]
    assert launcher.read(f"{AWKWARD}.2") == f"{checkout.resolve()}\n"
    assert not list(checkout.parent.rglob("ran"))


def test_a_failed_task_is_named_and_the_others_finish(launcher):
    done = launcher.run("JOB=1:3", "a.JOB.log", "test", "JOB", "-ne", "2", "&&", "echo", "done", check=False)
    assert done.returncode == 1
    assert done.stderr == f"{launcher.name}: 1 of 3 jobs failed (status 1); see a.2.log\n"
    assert [launcher.output(f"a.{task}.log") for task in (1, 2, 3)] == [["done"], [], ["done"]]


def test_a_task_killed_with_its_shell_fails(launcher):
    launcher.shorten("cluster.PATIENCE[cluster.State.ENDED] = 0")
    done = launcher.run("JOB=1:2", "a.JOB.log", "test", "JOB", "=", "1", "||", "kill", "-KILL", "0", check=False)
    assert done.returncode == 1
    assert done.stderr == f"{launcher.name}: 1 of 2 jobs failed (killed or never started); see a.2.log\n"


def test_term_cancels_the_launchers_own_jobs_and_no_others(launcher):
    bystander = launcher.start("b.log", "bash", "trainer.sh", "9")
    stopped = launcher.start("--max-jobs-run", "2", "JOB=1:3", "a.JOB.log", "bash", "trainer.sh", "JOB")
    job_id = [launcher.read(f"running{task}").strip() for task in (9, 1, 2)][-1]
    stopped.terminate()
    assert stopped.wait(120) == -signal.SIGTERM
    assert "cancelled its jobs; see a.1.log" in stopped.stderr.read()
    if launcher.name == "queue.pl":  # qdel kills outright
        listed = f"while qstat -j {job_id} >/dev/null; do sleep 0.2; done"
        launcher.scheduler("timeout", "60", "bash", "-c", listed)
    else:
        assert "# Ended (code 75)" in launcher.read("a.2.log", "# Ended")
    assert bystander.poll() is None
    assert not (launcher.folder / "running3").exists()
    assert not (launcher.folder / "saved9").exists()


@pytest.mark.parametrize("launcher", ["run.pl"], indirect=True)
@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("a.log", "expected [options] [JOB=1:N] LOG COMMAND"),
        ("JOB=0:2 a.JOB.log true", "JOB=0:2: a job range is"),
        ("JOB=3:2 a.JOB.log true", "JOB=3:2: a job range is"),
        ("JOB=1: a.JOB.log true", "JOB=1:: a job range is"),
        ("JOB=1:2 a.log true", "a.log: 2 jobs would share this log"),
        ("--max-jobs-run 0 a.log true", "--max-jobs-run takes a whole number above 0"),
        ("--mem --gpu 1 a.log true", "--mem needs a value"),
        ("trainer.sh/a.log true", "trainer.sh: File exists"),
    ],
)
def test_a_bad_command_line_is_explained(launcher, words, message):
    done = launcher.run(*words.split(), check=False)
    assert done.returncode == 1
    assert done.stderr.startswith(f"run.pl: {message}")
