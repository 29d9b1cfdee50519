"""DER and count accuracy of the included model beside the peers, on labelled data folders.

Run it as `benchmarks/run.sh accuracy FOLDER...`. The peers' RTTMs are kept, and are not made again.
"""

import argparse
import tempfile
from pathlib import Path

from tabulate import tabulate

from benchmarks.harness import CROSSDIAR, ROOT, output_of, peer_diarizer
from crossdiar.core.files import write_text
from crossdiar.data.audio import read_audio, write_audio
from crossdiar.data.folder import DataFolder
from crossdiar.data.kaldi import write_table
from crossdiar.data.labels import speakers_in
from crossdiar.data.layouts import open_folder
from crossdiar.data.rttm import read_rttm, write_rttm
from crossdiar.fingerprints import fingerprint
from crossdiar.pipeline.diarizer import Diarizer
from crossdiar.scoring.der import Errors, diarization_errors

SYSTEMS = ("crossdiar", "senko", "crossdiar-given", "sherpa-onnx")  # the last two are given each recording's count
COLLAR, PEER_RATE = 0.25, 16000
OUTPUTS = ROOT / "exp" / "accuracy"


def rttm_of(system: str, folder: DataFolder) -> Path:
    path = OUTPUTS / system / f"{folder.path.name}-{fingerprint(folder.path)}.rttm"
    if system == "crossdiar":
        write_text(path, output_of(*CROSSDIAR, "diarize", folder.path))
    elif system == "crossdiar-given":
        diarize = Diarizer.load()
        segmented = diarize.segment_folder(folder, sorted(folder.audio))
        write_rttm(
            path,
            {
                name: diarize.decide(own, name, diarize.speaker_count(_count(folder, name), None, None))
                for name, own in segmented
            },
        )
    elif not path.exists():
        with tempfile.TemporaryDirectory() as work:
            wavs = {name: Path(work) / f"{name}.wav" for name in folder.audio}
            for name, wav in wavs.items():
                write_audio(wav, *read_audio(folder.audio[name], PEER_RATE))
            write_table(counts := Path(work) / "counts", {name: _count(folder, name) for name in wavs})
            write_text(path, output_of(*peer_diarizer(system), *wavs.values(), "--counts", counts))
    return path


def _count(folder: DataFolder, name: str) -> int:
    return len(speakers_in(folder.turns.get(name, [])))


def _rows(system: str, folder: DataFolder) -> list[list[object]]:
    found = read_rttm(rttm_of(system, folder))
    errors = diarization_errors(folder.turns, found, folder.labelled_regions(), COLLAR)
    groups = {folder.path.name: list(errors)}
    if folder.simulated:
        for name in sorted(errors, key=lambda name: _count(folder, name)):
            groups.setdefault(f"{folder.path.name}, {_count(folder, name)} speakers", []).append(name)
    rows: list[list[object]] = []
    for group, names in groups.items():
        right = sum(len(speakers_in(found.get(name, []))) == _count(folder, name) for name in names)
        total = sum((errors[name] for name in names), Errors())
        rows.append([group, system, *total.rates().values(), f"{right} of {len(names)}"])
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(prog="benchmarks/run.sh accuracy", description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path, metavar="FOLDER")
    parser.add_argument("--systems", nargs="+", choices=SYSTEMS, default=SYSTEMS)
    args = parser.parse_args()
    folders = [open_folder(path.absolute()) for path in args.folders]
    rows = [row for folder in folders for system in args.systems for row in _rows(system, folder)]
    headers = ["Set", "System", "DER", "Miss", "False alarm", "Confusion", "Count right"]
    print(tabulate(sorted(rows, key=lambda row: str(row[0])), headers, "github", floatfmt=".1f"))


if __name__ == "__main__":
    main()
