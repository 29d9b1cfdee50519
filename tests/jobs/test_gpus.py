"""Jobs that ask for GPUs, on the real schedulers. A script stands in for nvidia-smi."""

from uuid import uuid4

import pytest

grid_engine = pytest.mark.parametrize("launcher", ["queue.pl"], indirect=True)

SHOW = ["bash", "-c", 'echo "${CUDA_VISIBLE_DEVICES-unset}"']
HOLD = ["bash", "-c", 'echo "$CUDA_VISIBLE_DEVICES" >>taken; until [ -e go ]; do sleep 0.1; done']


def host_with(launcher, *used_megabytes):
    uuids = [f"GPU-{uuid4()}" for _ in used_megabytes]
    rows = [f"echo {number}, {uuids[number]}, {used}" for number, used in enumerate(used_megabytes)]
    launcher.put_on_path("nvidia-smi", "\n".join(rows))
    return uuids


def test_a_job_that_was_given_a_gpu_does_not_train_on_the_cpu(launcher, toy):
    (launcher.folder / "conf").mkdir()
    (launcher.folder / "conf/slurm.conf").write_text("command sbatch\noption gpu=*\n")  # the private Slurm has none
    train = ["CUDA_VISIBLE_DEVICES=", "crossdiar", "pretrain", "--source", toy.plans, "--out", "model"]
    train += ["--config", "small", "--config", toy.yaml, "--set", "compute.device=auto"]
    assert launcher.run("--gpu", "1", "a.log", *train, check=False).returncode == 1
    (message,) = launcher.output("a.log")
    assert message.startswith("crossdiar: error: the job was given --gpu, but torch")
    assert not (launcher.folder / "model/model.safetensors").exists()


@pytest.mark.parametrize("launcher", ["slurm.pl"], indirect=True)
@pytest.mark.parametrize(("options", "count"), [([], "1"), (["--gpu", "0"], "0"), (["--gpu", "a100:2"], "2")])
def test_a_job_knows_how_many_gpus_it_asked_for(launcher, options, count):
    (launcher.folder / "site.conf").write_text("command sbatch\noption gpu=*\ndefault gpu=1\n")
    launcher.env["CROSSDIAR_GPUS"] = "8"
    launcher.run("--config", "site.conf", *options, "a.log", "printenv", "CROSSDIAR_GPUS")
    assert launcher.output("a.log") == [count]


@grid_engine
def test_jobs_on_one_host_take_gpus_of_their_own_and_give_them_back(launcher):
    uuids = host_with(launcher, 9000, 0, 0, 0, 0)
    launcher.env |= {"CUDA_VISIBLE_DEVICES": "0", "SGE_GPU": "0"}  # the submitter's, which qsub -V would export
    process = launcher.start("--gpu", "2", "JOB=1:2", "a.JOB.log", *HOLD)
    for uuid in uuids[1:]:
        taken = launcher.read("taken", uuid)
    assert sorted(taken.replace(",", " ").split()) == sorted(uuids[1:]) and len(taken.split()) == 2

    assert launcher.run("--gpu", "2", "b.log", "touch", "ran", check=False).returncode == 1
    assert launcher.output("b.log") == ["queue.pl: the job needs 2 of this host's 5 GPUs, and 1 are free"]
    assert not (launcher.folder / "ran").exists()

    (launcher.folder / "go").touch()
    assert process.wait(120) == 0
    launcher.run("--gpu", "5", "c.log", *SHOW)
    assert launcher.output("c.log") == [",".join([*uuids[1:], uuids[0]])]


@grid_engine
@pytest.mark.parametrize("variable", ["SGE_HGR_gpu=gpu2", "SGE_GPU=2", "CUDA_VISIBLE_DEVICES=2"])
def test_the_sites_own_choice_of_gpu_stands(launcher, variable):
    uuids = host_with(launcher, 0, 0, 500)
    launcher.run("--gpu", "1", "-v", variable, "a.log", *SHOW)
    assert launcher.output("a.log") == ["2" if variable.startswith("CUDA") else uuids[2]]


@grid_engine
def test_a_job_that_sees_only_its_own_gpus_takes_them_all(launcher):
    uuids = host_with(launcher, 0, 0)
    launcher.run("--gpu", "2", "-v", "SGE_HGR_gpu=1 2", "a.log", *SHOW)
    assert launcher.output("a.log") == [",".join(uuids)]


@grid_engine
def test_a_gpu_job_gets_its_signals_as_any_other(launcher):
    host_with(launcher, 0)
    words = ["yes", "|", "head", "-1", ";", "bash", "trainer.sh"]
    done = launcher.run("--gpu", "1", "--time", "0:0:3", "a.log", *words, check=False)
    assert done.stderr == "queue.pl: the job failed (status 75); see a.log\n"
    assert "Broken pipe" not in launcher.read("a.log")
