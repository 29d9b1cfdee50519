"""DER and count accuracy of our models beside the peers, on labelled data folders.

Run it as `benchmarks/run.sh accuracy FOLDER...`. The peers' RTTMs are kept, and are not made again.
"""

import argparse
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path

from tabulate import tabulate

from benchmarks.harness import CROSSDIAR, ROOT, output_of, peer_diarizer
from crossdiar.core.files import write_text
from crossdiar.core.turns import Turn
from crossdiar.data.audio import read_audio, write_audio
from crossdiar.data.folder import DataFolder
from crossdiar.data.kaldi import write_table
from crossdiar.data.labels import speakers_in
from crossdiar.data.layouts import open_folder
from crossdiar.data.rttm import read_rttm
from crossdiar.fingerprints import fingerprint
from crossdiar.scoring.der import Errors, diarization_errors

OURS = {
    "large": ("--model", "large"),
    "included": ("--model", "included"),
    "no-campplus": ("--model", "large", "--embedding", "included"),
    "no-segmentation": ("--model", "included", "--embedding", "large"),
}
PEERS = ("senko", "sherpa-onnx")  # the last is given each recording's count
COLLAR, PEER_RATE = 0.25, 16000
OUTPUTS = ROOT / "exp" / "accuracy"

Scores = Sequence[tuple[Errors, bool]]  # of each recording, with whether its count of speakers is right


def rttm_of(system: str, folder: DataFolder) -> Path:
    path = OUTPUTS / system / f"{folder.path.name}-{fingerprint(folder.path)}.rttm"
    if system in OURS:
        write_text(path, output_of(*CROSSDIAR, "diarize", folder.path, *OURS[system]))
    elif not path.exists():
        with tempfile.TemporaryDirectory() as work:
            wavs = {name: Path(work) / f"{name}.wav" for name in folder.audio}
            for name, wav in wavs.items():
                write_audio(wav, *read_audio(folder.audio[name], PEER_RATE))
            write_table(counts := Path(work) / "counts", {name: _count(folder.turns, name) for name in wavs})
            write_text(path, output_of(*peer_diarizer(system), *wavs.values(), "--counts", counts))
    return path


def _count(turns: Mapping[str, Sequence[Turn]], name: str) -> int:
    return len(speakers_in(turns.get(name, [])))


def _scores(system: str, folder: DataFolder) -> Scores:
    found = read_rttm(rttm_of(system, folder))
    errors = diarization_errors(folder.turns, found, folder.labelled_regions(), COLLAR)
    return [(own, _count(found, name) == _count(folder.turns, name)) for name, own in errors.items()]


def _row(name: str, system: str, scores: Scores) -> list[object]:
    errors, right = zip(*scores, strict=True)
    return [name, system, *sum(errors, Errors()).rates().values(), f"{sum(right)} of {len(right)}"]


def main() -> None:
    parser = argparse.ArgumentParser(prog="benchmarks/run.sh accuracy", description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path, metavar="FOLDER")
    parser.add_argument("--systems", nargs="+", choices=[*OURS, *PEERS], default=[*OURS, *PEERS])
    args = parser.parse_args()
    folders = [open_folder(path.absolute()) for path in args.folders]
    scores = {system: [_scores(system, folder) for folder in folders] for system in args.systems}
    rows = [_row(each.path.name, system, own[n]) for n, each in enumerate(folders) for system, own in scores.items()]
    rows += [_row("all", system, [score for each in own for score in each]) for system, own in scores.items()]
    headers = ["Set", "System", "DER", "Miss", "False alarm", "Confusion", "Count right"]
    print(tabulate(rows, headers, "github", floatfmt=".1f"))


if __name__ == "__main__":
    main()
