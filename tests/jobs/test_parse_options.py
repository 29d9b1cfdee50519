import pytest

from support import ENV, ROOT, run

SCRIPT = """set -euo pipefail
cd "$(dirname "$0")"
. "$ROOT/cmd.sh"
stage=0
stop_stage=6
exp=
clean=false
help_message="usage: step.sh [--stage N], 100% of it"
. "$ROOT/utils/parse_options.sh"
printf '%s\\n' "$stage" "$stop_stage" "$exp" "$clean" "$cmd" "$@"
"""


@pytest.fixture
def step(tmp_path):
    (tmp_path / "steps").mkdir()
    (tmp_path / "steps/step.sh").write_text(SCRIPT)
    (tmp_path / "steps/my settings").write_text("stage=4\nstop_stage=5\n")

    def step(*words, **inherited):
        return run("bash", "steps/step.sh", *words, cwd=tmp_path, env={**ENV, "ROOT": ROOT, **inherited}, check=False)

    return step


@pytest.mark.parametrize(
    ("words", "values"),
    [
        ([], ["0", "6", "", "false", "run.pl"]),
        (["--stop-stage", "2", "--clean=true", "a b", "--stage"], ["0", "2", "", "true", "run.pl", "a b", "--stage"]),
        (["--stage", "1", "--config", "my settings", "--", "--x"], ["1", "5", "", "false", "run.pl", "--x"]),
        (
            ["--exp", "--config", "--cmd=slurm.pl --mem=4G", ""],
            ["0", "6", "--config", "false", "slurm.pl --mem=4G", ""],
        ),
        (["--exp", "", "--stop_stage", "-1"], ["0", "-1", "", "false", "run.pl"]),
    ],
)
def test_options_set_variables_and_leave_the_rest(step, words, values):
    assert step(*words).stdout.splitlines() == values


def test_a_config_with_windows_line_ends_is_refused(step, tmp_path):
    (tmp_path / "steps/windows").write_bytes(b"exp=mine\r\n")
    done = step("--config", "windows")
    assert done.returncode and "windows: has Windows line ends" in done.stderr


def test_a_value_is_never_evaluated(step):
    value = """it's "$HOME" $(echo ran) `echo ran` \\n %s *"""
    assert step("--exp", value).stdout.splitlines()[2] == value


def test_an_option_works_even_if_the_environment_has_its_name(step):
    done = step("--stage", "3", "--cmd", "queue.pl", stage="0", cmd="run.pl")
    assert done.stdout.splitlines() == ["3", "6", "", "false", "queue.pl"]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--stpo-stage", "1"], "unknown option --stpo-stage; did you mean --stop-stage?"),
        (["--stages", "1"], "unknown option --stages; did you mean --stage?"),
        (["--stagess", "1"], "unknown option --stagess; did you mean --stage?"),
        (["--PATH", "x"], "unknown option --PATH;"),
        (["--help-message", "x"], "unknown option --help-message;"),
        (["--st*", "x"], "unknown option --st*;"),
        (["--exp"], "--exp needs a value"),
        (["--clean", "yes"], "--clean takes true or false, not 'yes'"),
        (["--cmd", ""], "--cmd is empty"),
        (["--config", "missing"], "missing: cannot read this --config file"),
    ],
)
def test_mistakes_stop_the_script(step, words, message):
    done = step(*words, stages="inherited")
    assert (done.returncode, done.stdout) == (1, "")
    assert done.stderr.startswith(f"steps/step.sh: {message}")


def test_help(step):
    done = step("--stage", "1", "--help")
    assert (done.returncode, done.stdout) == (0, "usage: step.sh [--stage N], 100% of it\n")
