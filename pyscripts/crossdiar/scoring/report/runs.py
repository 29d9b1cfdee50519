"""The runs of an experiment folder, one for each tag: their settings, and where their systems' files lie."""

import logging
import shutil
import subprocess
from collections.abc import Iterator, Sequence
from pathlib import Path

from pydantic import BaseModel, ValidationError
from pydantic_core import to_json

import crossdiar
from crossdiar.config import DANN_SETTINGS, Config, Section
from crossdiar.core.errors import CrossdiarError, suggestion
from crossdiar.core.files import read_text, write_text
from crossdiar.core.written import checksum
from crossdiar.fingerprints import digest, fingerprint

UNTAGGED = "untagged"
START = "pretrain"  # the method of the system that the others are adapted from

log = logging.getLogger(__name__)


class SystemFiles(BaseModel):
    """The folders are below the experiment's."""

    name: str
    method: str = ""
    trained: Path
    tuned: Path
    outputs: dict[str, Path]  # by set
    dev_output: Path | None = None  # of a system with adapters
    mark: str = ""  # of the tuned model, the outputs and the sets, as the run left them
    commit: str = ""


class Run(BaseModel):
    tag: str = UNTAGGED
    settings: dict[str, str] = {}  # such as adaptation.domain_weight, and options such as --labels
    dev: str | None = None  # a mark of the target's dev set, if the systems were tuned on one
    dev_set: Path | None = None
    sets: dict[str, Path]
    systems: list[SystemFiles]

    @classmethod
    def of(cls, methods: dict[str, str], sets: Sequence[str], tagged: Sequence[Path] = ()) -> Run:
        """`methods` is by system. `tagged` has the folders, such as models/adapted@a, that stand for the usual ones."""
        places = {str(path).rpartition("@")[0]: path for path in tagged}

        def place(usual: str) -> Path:
            return places.get(usual, Path(usual))

        systems = [
            SystemFiles(
                name=name,
                method=method,
                trained=place(f"models/{name}"),
                tuned=place(f"tuned/{name}/target"),
                outputs={each: place(f"diarize/{name}/{each}") for each in sets},
                dev_output=place(f"diarize/{name}/target-dev") if "adapters" in method else None,
            )
            for name, method in methods.items()
        ]
        return cls(
            sets={name: place(f"fbank/{name}") for name in sets}, dev_set=place("fbank/target-dev"), systems=systems
        )

    def mark_of(self, exp: Path, system: SystemFiles) -> str:
        folders = [system.tuned, *system.outputs.values(), *self.sets.values()]
        return digest([fingerprint(exp / folder) for folder in folders])

    def settings_of(self, system: SystemFiles) -> dict[str, str]:
        """Without those that its method never reads."""
        unused = {
            START: ("adaptation.", "target_audio."),
            "finetune": (*DANN_SETTINGS, "target_audio."),
            "dann": ("target_audio.",),
            "dann-control": ("adaptation.domain_", "target_audio."),
        }.get(system.method, () if "dann" in system.method else DANN_SETTINGS)
        return {key: value for key, value in self.settings.items() if not key.startswith(unused)}


def save_run(exp: Path, run: Run) -> None:
    """A system whose files are as an earlier run left them keeps that run's commit."""
    commits = {system.mark: system.commit for tag in known_tags(exp) for system in _read_run(exp, tag).systems}
    for system in run.systems:
        system.mark = run.mark_of(exp, system)
        system.commit = commits[system.mark] if system.mark in commits else current_commit()
    write_text(run_file(exp, run.tag), run.model_dump_json(indent=2) + "\n")


def read_runs(exp: Path, tags: Sequence[str] = ()) -> list[Run]:
    """All of them, unless some are named. Systems whose files have changed since their run are left out."""
    check_tags(exp, tags)
    if not (runs := [_read_run(exp, tag) for tag in dict.fromkeys(tags or known_tags(exp))]):
        raise CrossdiarError(f"{exp}: no run has finished stage 5 there; give --systems and --sets")
    for run in runs:
        if stale := [system.name for system in run.systems if system.mark != run.mark_of(exp, system)]:
            log.warning(
                "warning: %s: left out until it is run again, as files have changed: %s", run.tag, ", ".join(stale)
            )
            run.systems = [system for system in run.systems if system.name not in stale]
    return runs


def known_tags(exp: Path) -> list[str]:
    return sorted((path.stem for path in (exp / "runs").glob("[!.]*.json")), key=lambda tag: (tag != UNTAGGED, tag))


def check_tags(exp: Path, tags: Sequence[str], coming: Sequence[str] = ()) -> None:
    for tag in tags:
        check_among(tag, [*known_tags(exp), *coming], exp)


def check_among(tag: str, known: Sequence[str], exp: Path) -> None:
    if tag not in known:
        raise CrossdiarError(f"no finished run in {exp} has the tag {tag}{suggestion(tag, known)}")


def run_file(exp: Path, tag: str) -> Path:
    return exp / "runs" / f"{tag}.json"


def _read_run(exp: Path, tag: str) -> Run:
    try:
        return Run.model_validate_json(read_text(path := run_file(exp, tag))).model_copy(update={"tag": tag})
    except ValidationError:
        raise CrossdiarError(f"{path}: is not the record of a run; move it, and run again") from None


def mark_of_set(folder: Path) -> str:
    """The same for two folders with the same audio and labels, whatever their features."""
    tables = [folder / name for name in ("wav.scp", "reco2dur", "rttm", "uem")]
    return digest([checksum(table) if table.is_file() else None for table in tables])


def flat_settings(config: Config) -> dict[str, str]:
    """Every setting that can shape a diarization system, by its dotted key."""
    return {key: value for key, value in _flatten(config) if not key.startswith(("compute.", "verification."))}


def _flatten(section: Section, prefix: str = "") -> Iterator[tuple[str, str]]:
    for name, value in section:
        if isinstance(value, Section):
            yield from _flatten(value, f"{prefix}{name}.")
        else:
            yield prefix + name, value if isinstance(value, str) else to_json(value).decode()


def current_commit() -> str:
    """That of the checkout which this package runs from, if any."""
    checkout = Path(crossdiar.__file__).resolve().parents[2]
    if not (checkout / ".git").exists() or not shutil.which("git"):
        return ""
    command = ["git", "describe", "--always", "--dirty", "--abbrev=12", "--exclude=*"]
    return subprocess.run(command, cwd=checkout, capture_output=True, text=True).stdout.strip()
