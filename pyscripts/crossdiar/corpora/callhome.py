"""CALLHOME, the conversations of NIST SRE 2000, in the two parts that published results use."""

import logging
from collections.abc import Iterator, Sequence
from pathlib import Path

from crossdiar.core.errors import CrossdiarError, some_of
from crossdiar.corpora.search import Files
from crossdiar.corpora.tables import read_rows
from crossdiar.corpora.telephone import require_sph2pipe, sphere_command
from crossdiar.data.folder import DataFolder
from crossdiar.data.kaldi import write_kaldi
from crossdiar.data.rttm import read_rttm

CALLS = 500
PUBLISHED_SIZES = {(1, 2): 155, (1, 3): 61, (2, 2): 148, (2, 3): 74}  # by part and number of speakers

log = logging.getLogger(__name__)


def write_callhome(corpus: Path, key: Path, out: Path) -> None:
    """CALLHOME (LDC2001S97) with its key (OpenSLR 10): Parts 1 and 2, and their two- and three-speaker calls."""
    require_sph2pipe()
    key_files = Files(key)
    speaker_counts = _read_speaker_counts(key_files.named("reco2num"))
    labelled = _read_calls(Files(corpus), key_files.named("fullref.rttm"), list(speaker_counts))

    # The key alone decides the parts, so that a call without labels or audio moves no other.
    parts = {part: labelled.audio.keys() & calls for part, calls in enumerate(kaldi_halves(list(speaker_counts)), 1)}
    subsets = {f"callhome{part}": calls for part, calls in parts.items()}
    for (part, speakers), size in PUBLISHED_SIZES.items():
        calls = subsets[f"callhome{part}_spk{speakers}"] = {c for c in parts[part] if speaker_counts[c] == speakers}
        if len(calls) != size:
            raise CrossdiarError(
                f"{key}: not the published split: Part {part} has {len(calls)} labelled calls of {speakers} speakers "
                f"and should have {size}; use reco2num and fullref.rttm as OpenSLR 10 has them"
            )
    for name, calls in subsets.items():
        write_kaldi(labelled.subset(calls), out / name)
        log.info("%s: %d calls", out / name, len(calls))


def kaldi_halves(calls: Sequence[str]) -> tuple[list[str], list[str]]:
    """Kaldi's utils/shuffle_list.pl gives each line a random number, and sorts by how Perl prints it."""
    keys = {call: f"{number:.15g}" for call, number in zip(sorted(calls), _perl_random_numbers(), strict=False)}
    shuffled = sorted(keys, key=keys.__getitem__)
    return shuffled[: len(calls) // 2], shuffled[len(calls) // 2 :]


def _perl_random_numbers() -> Iterator[float]:
    """What rand() returns after srand(0): POSIX's drand48."""
    state = 0x330E
    while True:
        state = (state * 0x5DEECE66D + 0xB) % 2**48
        yield state / 2**48


def _read_speaker_counts(table: Path) -> dict[str, int]:
    counts = {}
    for place, (call, count, *_) in read_rows(table, 2):
        if not count.isdecimal():
            raise CrossdiarError(f"{place}: expected a call and its number of speakers, found {count!r}")
        counts[call] = int(count)
    if len(counts) != CALLS:
        raise CrossdiarError(f"{table}: lists {len(counts)} calls, but the published split is a shuffle of all {CALLS}")
    return counts


def _read_calls(corpus: Files, rttm: Path, calls: Sequence[str]) -> DataFolder:
    reference, audio = read_rttm(rttm), corpus.by_stem(".sph")
    turns = {call: reference[call] for call in calls if call in reference}
    if missing := [f"{call}.sph" for call in turns if call not in audio]:
        raise CrossdiarError(f"{corpus.root}: found no {some_of(missing)}")
    # Published results come from md-eval with no UEM, which scores from the reference's first turn to its last.
    spans = {call: [(its_turns[0].start, max(turn.end for turn in its_turns))] for call, its_turns in turns.items()}
    return DataFolder(corpus.root, {call: sphere_command(audio[call]) for call in turns}, turns, spans)
