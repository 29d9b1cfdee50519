import os
import signal

import pytest

from crossdiar.jobs import local
from support import run

pytestmark = pytest.mark.parametrize("launcher", ["run.pl"], indirect=True)
CORES = local.usable_cores()


def alive(pid):
    return run("ps", "-o", "stat=", "-p", pid, check=False).stdout.strip()[:1] not in ("", "Z")


@pytest.mark.parametrize(
    ("options", "limit"), [("", CORES), ("--max-jobs-run 1", 1), ("-tc 3 --max-jobs-run 10", 3)], ids=repr
)
def test_jobs_run_side_by_side_up_to_the_limit(launcher, options, limit):
    wait_for_company = f'until [ "$(grep -c + events)" -ge {limit} ]; do sleep 0.05; done'
    job = f"echo + >>events; {wait_for_company}; sleep 0.1; echo - >>events"
    launcher.run(*options.split(), f"JOB=1:{limit + 2}", "JOB.log", "bash", "-c", job)
    events = launcher.read("events").split()
    assert max(events[:end].count("+") - events[:end].count("-") for end in range(len(events))) == limit


@pytest.mark.parametrize(
    ("options", "users_own", "threads"),
    [
        ("JOB=1", None, CORES),
        ("JOB=1:2", None, max(1, CORES // 2)),
        ("--max-jobs-run 1 JOB=1:2", None, CORES),
        ("--num-threads 5 JOB=1:2", None, 5),
        ("--num-threads=5 JOB=1:2", "7", 7),
    ],
)
def test_threads_of_a_job(launcher, options, users_own, threads):
    launcher.env |= {"OMP_NUM_THREADS": users_own} if users_own else {}
    launcher.run(*options.split(), "JOB.log", "printenv", "OMP_NUM_THREADS")
    assert launcher.output("1.log") == [str(threads)]


def test_a_containers_quota_limits_the_cores(launcher):
    (launcher.folder / "cpu.max").write_text("50000 100000\n")
    launcher.shorten("local._CONTAINER_QUOTA = local.Path('cpu.max')")
    launcher.run("a.log", "printenv", "OMP_NUM_THREADS")
    assert launcher.output("a.log") == ["1"]


def test_scheduler_options_are_ignored(launcher):
    options = "-V -pe smp 4 -l h=a* -sync y --gpu 2 --nodes 3 --config missing.conf --site-option x"
    launcher.run(*options.split(), "a.log", "echo", "ran")
    assert launcher.output("a.log") == ["ran"]


def test_the_job_inherits_variables_unchanged(launcher):
    names = ["job", "status", "signal", "interrupted"]
    launcher.env |= {name: name for name in names}
    launcher.run("a.log", "printenv", *names)
    assert launcher.output("a.log") == names


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT, signal.SIGHUP], ids=lambda number: number.name)
def test_a_stopped_launcher_waits_for_the_save(launcher, number):
    process = launcher.start("a.log", "bash", "trainer.sh", ";", "echo", "went on")
    grandchild = launcher.read("running").strip()
    process.send_signal(number)
    assert process.wait(120) == -number
    assert (launcher.folder / "saved").exists()
    assert "# Ended (code 75)" in launcher.read("a.log")
    assert "went on" not in launcher.output("a.log")
    assert not alive(grandchild)


def test_a_job_that_ignores_term_is_killed_in_the_end(launcher):
    launcher.shorten("local.SECONDS_TO_SAVE = 0.3")
    process = launcher.start("a.log", "bash", "-c", "trap '' TERM; echo $$ >pid; exec sleep 600")
    pid = launcher.read("pid", "\n").strip()
    process.terminate()
    assert process.wait(120) == -signal.SIGTERM
    launcher.scheduler("bash", "-c", f"while ps -o stat= -p {pid} | grep -qv Z; do sleep 0.1; done", timeout=60)
    assert not alive(pid)


def test_nohup_is_respected(launcher):
    launcher.command.insert(0, "nohup")
    process = launcher.start("a.log", "bash", "-c", "touch running; until [ -e go ]; do sleep 0.05; done")
    launcher.read("running")
    os.kill(process.pid, signal.SIGHUP)
    (launcher.folder / "go").touch()
    assert process.wait(120) == 0
