"""The trial lists of a dev or test folder: its own, checked against its audio, or else lists made from its speakers."""

import logging
from pathlib import Path

import numpy as np

from crossdiar.core.errors import CrossdiarError
from crossdiar.data.kaldi import write_tables
from crossdiar.data.prepare import refuse_to_overwrite
from crossdiar.data.sources import walk_files
from crossdiar.data.trials import Trials, pair_up, read_trials, require_known, write_trials
from crossdiar.data.utterances import DOMAINS, Utterances, open_utterances

MOST_UTTERANCES = 8000  # that are paired up; more are sampled

log = logging.getLogger(__name__)


def prepare_trials(source: Path, out: Path, most_trials: int) -> None:
    """Write OUT/lists/NAME, with the speakers and the domains of the utterances beside them."""
    refuse_to_overwrite(out, source)
    found = open_utterances(source)
    files = [file for top in sorted(source.glob("trials*")) for file in (walk_files(top) if top.is_dir() else [top])]
    lists = {_list_name(file): _checked(file, found, source) for file in files} or _made(found, most_trials)
    lists = {name: trials for name, trials in lists.items() if files or _has_both_kinds(trials)}
    if not lists:
        raise CrossdiarError(
            f"{source}: has no file named trials*, and trials cannot be made: that needs two speakers, "
            "one of them in two sessions (SPEAKER/FILE, SPEAKER/SESSION/FILE, or an utt2spk)"
        )
    for name, trials in lists.items():
        write_trials(out / "lists" / name, trials)
        log.info("%s: %s has %d trials", source, name, len(trials.enrol))
    write_tables(out, {"utt2spk": found.speakers, DOMAINS: found.domains})


def _list_name(file: Path) -> str:
    return file.name.removeprefix("trials").lstrip("_-.") or "trials"


def _has_both_kinds(trials: Trials) -> bool:
    return trials.targets is not None and 0 < trials.targets.sum() < len(trials.targets)


def _checked(path: Path, found: Utterances, source: Path) -> Trials:
    trials = read_trials(path)
    trials = trials._replace(names=[found.aliases.get(name, name) for name in trials.names])
    require_known(trials, found.audio, path, f"in {source}")
    if not _has_both_kinds(trials):
        raise CrossdiarError(f"{path}: an error rate needs trials labelled target, and others labelled nontarget")
    return trials


def _made(found: Utterances, most_trials: int) -> dict[str, Trials]:
    names = sorted(found.speakers.keys() & found.audio.keys())
    names = sorted(np.random.default_rng(0).permutation(names)[:MOST_UTTERANCES].tolist())
    folders = {name: Path(path).parent for path, name in found.aliases.items() if len(Path(path).parts) > 2}
    sessions = np.array([str(folders.get(name, found.recordings[name])) for name in names])
    speakers = np.array([found.speakers[name] for name in names])
    conditions = {"all": np.ones((len(names), len(names)), bool)}
    if found.domains:
        known = np.array([name in found.domains for name in names])
        domains = np.unique([found.domains.get(name, "") for name in names], return_inverse=True)[1]
        conditions["cross-domain"] = (domains[:, None] != domains) & known[:, None] & known
    return {name: pair_up(names, speakers, sessions, allowed, most_trials) for name, allowed in conditions.items()}
