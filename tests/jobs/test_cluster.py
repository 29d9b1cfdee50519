"""slurm.pl and queue.pl on the real schedulers. Only answers that would take a broken cluster are stood in for."""

import shlex
import shutil

import pytest

both = pytest.mark.parametrize("launcher", ["slurm.pl", "queue.pl"], indirect=True)
slurm = pytest.mark.parametrize("launcher", ["slurm.pl"], indirect=True)
grid_engine = pytest.mark.parametrize("launcher", ["queue.pl"], indirect=True)

NO_PATIENCE = "cluster.PATIENCE |= dict.fromkeys(set(cluster.State) - {cluster.State.ALIVE}, 0)"
DEAD_NODE = """<job_info><queue_info><Queue-List><name>all.q@far</name><state>au</state>
<job_list><JB_job_number>$(cat running)</JB_job_number><state>r</state></job_list>
</Queue-List></queue_info></job_info>"""


def on(launcher, *, slurm, grid_engine):
    return slurm if launcher.name == "slurm.pl" else grid_engine


@both
def test_a_job_sources_path_sh_with_the_submitters_environment_named(launcher):
    bare = on(launcher, slurm="sbatch --export=PATH --parsable", grid_engine="qsub -cwd -terse -S /bin/bash")
    threads = on(launcher, slurm="-c $0", grid_engine="-pe smp $0")
    (launcher.folder / "conf").mkdir()
    (launcher.folder / "conf" / launcher.name.replace(".pl", ".conf")).write_text(
        f"command {bare}\noption num_threads=* {threads}\n"
    )
    (launcher.folder / "path.sh").write_text('export SEEN="path.sh saw $CROSSDIAR_ENV"\n')
    launcher.env["CROSSDIAR_ENV"] = "/envs/it's, $mine"
    launcher.run("--num-threads", "3", "a.log", "printenv", "SEEN", "OMP_NUM_THREADS")
    assert launcher.output("a.log") == ["path.sh saw /envs/it's, $mine", "3"]


@both
def test_a_task_cancelled_from_outside_fails(launcher):
    launcher.shorten(NO_PATIENCE)
    (launcher.folder / "saved1").touch()
    process = launcher.start("JOB=1:2", "a.JOB.log", "bash", "trainer.sh", "JOB")
    job_id = launcher.read("running2").strip()
    launcher.read("a.1.log", "# Ended")
    launcher.scheduler(on(launcher, slurm="scancel", grid_engine="qdel"), job_id)
    assert process.wait(120) == 1
    assert process.stderr.read().endswith("see a.2.log\n")
    assert on(launcher, slurm="CANCELLED", grid_engine="no longer in the queue") in launcher.read("a.2.log")


@both
def test_a_requeued_job_is_waited_for(launcher):
    process = launcher.start("a.log", "bash", "trainer.sh")
    job_id = launcher.read("running").strip()
    if launcher.name == "slurm.pl":
        launcher.scheduler("scontrol", "requeue", job_id)
        launcher.read("a.log", "# Ended (code 75)")
        # Slurm holds a requeued job back for two minutes. The pause lets the launcher see it waiting.
        launcher.scheduler("bash", "-c", f"sleep 3; scontrol update JobId={job_id} StartTime=now")
    else:
        (launcher.folder / "saved").touch()
        launcher.scheduler("qmod", "-rj", job_id)
    assert process.wait(180) == 0
    assert launcher.read("a.log").count("# Started") == 2
    assert launcher.output("a.log")[-1] == "resumed"


@slurm
@pytest.mark.parametrize("name", ["TERM", "USR1"])
def test_a_signal_to_the_batch_shell_alone_reaches_the_program(launcher, name):
    process = launcher.start("a.log", "bash", "trainer.sh")
    launcher.scheduler("scancel", "--batch", f"--signal={name}", launcher.read("running").strip())
    assert process.wait(120) == 1
    assert process.stderr.read() == "slurm.pl: the job failed (status 75); see a.log\n"


@grid_engine
def test_the_time_limit_lets_a_job_save(launcher):
    done = launcher.run("--time", "0:0:3", "a.log", "bash", "trainer.sh", check=False)
    assert done.stderr == "queue.pl: the job failed (status 75); see a.log\n"


@both
def test_a_passing_hiccup_does_not_fail_a_healthy_job(launcher):
    query = on(launcher, slurm="squeue", grid_engine="qstat")
    real = shlex.quote(shutil.which(query, path=launcher.env["PATH"]))
    nothing = on(launcher, slurm="", grid_engine="<job_info/>")
    launcher.put_on_path(
        query,
        f"""echo >>asked; case $(($(wc -l <asked))) in
        1) echo 'cannot reach the controller' >&2; exit 1 ;;
        2) printf '{nothing}' ;;
        *) touch go; exec {real} "$@" ;; esac""",
    )
    launcher.run("a.log", "bash", "-c", "until [ -e go ]; do sleep 0.1; done; echo finished")
    assert launcher.output("a.log") == ["finished"]


@pytest.mark.parametrize(
    ("launcher", "query", "answer", "remark"),
    [
        ("slurm.pl", "squeue", "echo NODE_FAIL NodeDown", "NODE_FAIL"),
        ("slurm.pl", "squeue", "echo PENDING launch failed requeued held", "PENDING launch failed requeued held"),
        ("slurm.pl", "squeue", "echo no controller >&2; exit 1", "squeue failed: no controller"),
        ("queue.pl", "qstat", f'echo "{DEAD_NODE}"', "no contact with all.q@far"),
    ],
    indirect=["launcher"],
    ids=["node-failed", "held-after-failure", "controller-down", "node-silent"],
)
def test_a_lost_job_is_not_waited_for(launcher, query, answer, remark):
    launcher.shorten(NO_PATIENCE)
    launcher.put_on_path(query, f"until [ -e running ]; do sleep 0.1; done; {answer}")
    done = launcher.run("a.log", "bash", "trainer.sh", check=False)
    job_id = launcher.read("running").strip()
    if remark == "NODE_FAIL":  # in truth it is still running
        launcher.scheduler("scancel", job_id)
    assert done.returncode == 1
    assert done.stderr.endswith("(killed or never started); see a.log\n")
    assert f"# No exit status from job {job_id}: {remark}\n" in launcher.read("a.log")


@grid_engine
def test_a_job_in_the_error_state_fails(launcher):
    launcher.shorten(NO_PATIENCE)
    done = launcher.run("-wd", launcher.folder / "missing", "a.log", "true", check=False)
    assert done.returncode == 1
    assert "in state Eqw" in launcher.read("a.log")


@both
def test_a_refused_job_gets_the_schedulers_reason(launcher):
    done = launcher.run(on(launcher, slurm="-p", grid_engine="-q"), "nowhere", "a.log", "true", check=False)
    assert done.returncode == 1
    assert " failed: " in done.stderr
    assert "nowhere" in done.stderr


@slurm
@pytest.mark.parametrize("flags", [[], ["--parsable"]], ids=["plain", "parsable"])
def test_a_job_on_another_cluster_is_polled_and_cancelled_there(launcher, flags):
    """Slurm's -M needs an accounting database. So wrappers take the option, and answer as Slurm does with it."""
    real = {name: shutil.which(name, path=launcher.env["PATH"]) for name in ("sbatch", "squeue", "scancel")}
    name = ";far" if flags else " on cluster far"
    launcher.put_on_path("sbatch", f'[ "$1 $2" = "-M busy,far" ] && echo "$({real["sbatch"]} "${{@:3}}"){name}"')
    for command, heading in ("squeue", "echo CLUSTER: far"), ("scancel", ":"):
        on_far = f'[ "$1" = --clusters=far ] || exit 1; echo >{command}-asked; {heading}'
        launcher.put_on_path(command, f'{on_far}; exec {real[command]} "${{@:2}}"')
    (launcher.folder / "site.conf").write_text(f"command sbatch -M busy,far {' '.join(flags)}\n")
    launcher.shorten(NO_PATIENCE)

    process = launcher.start("--config", "site.conf", "a.log", "bash", "trainer.sh")
    launcher.read("running")
    launcher.read("squeue-asked")
    process.terminate()
    launcher.read("a.log", "# Ended (code 75)")
    assert (launcher.folder / "scancel-asked").exists()

    done = launcher.run("--config", "site.conf", "b.log", "false", check=False)  # the heading is no living task
    assert done.stderr == "slurm.pl: the job failed (status 1); see b.log\n"
