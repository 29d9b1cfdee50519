"""Compare a system's turns with the true ones, both as RTTM files. The diarization error rate (DER) is the percentage
of speech that is missed, invented or given to the wrong speaker. The flags, columns and numbers are dscore's."""

import argparse
import json
import logging
from dataclasses import asdict
from pathlib import Path

from crossdiar.core.errors import CrossdiarError
from crossdiar.core.files import read_text
from crossdiar.data.rttm import read_tracks
from crossdiar.data.uem import read_uem
from crossdiar.scoring.scores import Rule, check_recordings, score

log = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    for role, flag in ("reference", "-r"), ("system", "-s"):
        either = parser.add_mutually_exclusive_group(required=True)
        either.add_argument(
            flag, dest=role, nargs="+", action="extend", type=Path, metavar="RTTM", help=f"{role} files"
        )
        either.add_argument(
            flag.upper(), dest=f"{role}_list", type=Path, metavar="LIST", help=f"a file of {role} paths, one a line"
        )
    add = parser.add_argument
    add(
        "-b",
        "--baseline",
        nargs="+",
        action="extend",
        type=Path,
        metavar="RTTM",
        help="another system's files: compare the two DERs by a paired bootstrap over recordings",
    )
    add("-u", "--uem", type=Path, help="the regions to score (default: from each recording's first to its last turn)")
    add("--collar", type=float, default=Rule.collar, metavar="S", help="DER skips S on each side of a boundary (0)")
    add("--ignore_overlaps", "--ignore-overlaps", action="store_true", help="DER skips overlapped reference speech")
    add(
        "--jer_min_ref_dur",
        type=float,
        default=Rule.jer_min_ref_dur,
        metavar="S",
        help="JER skips reference speakers who talk for less than S (0)",
    )
    add("--step", type=float, default=Rule.step, metavar="S", help="frame step of all columns but DER (%(default)s)")
    add("--metrics", choices=["all", "der"], default="all", help="der: only DER and its three parts")
    add("--n_digits", type=int, choices=range(16), default=2, metavar="N", help="decimals in the table (%(default)s)")
    add("--table_fmt", default="simple", metavar="NAME", help="a format of the tabulate package (%(default)s)")
    add("--json", action="store_true", help="print JSON, not a table")


def run(args: argparse.Namespace) -> None:
    rule = Rule(args.collar, args.ignore_overlaps, args.step, args.jer_min_ref_dur)
    reference = read_tracks(*args.reference or _paths_in(args.reference_list))
    system = read_tracks(*args.system or _paths_in(args.system_list))
    uem = read_uem(args.uem) if args.uem else None
    check_recordings(reference, system, uem)
    scores = score(reference, system, uem, rule, der_only=args.metrics == "der")
    comparison = None
    if args.baseline:
        from crossdiar.scoring.significance import compare_outputs

        comparison = compare_outputs(reference, system, read_tracks(*args.baseline), uem, rule)

    regions = f"regions from {args.uem}" if args.uem else "no UEM, so from the first to the last turn of either side"
    log.info("DER: %s; %s", rule, regions)
    if args.json:
        result = {"rule": asdict(rule) | {"uem": args.uem and str(args.uem)}} | vars(scores)
        print(json.dumps(result | ({"comparison": vars(comparison)} if comparison else {}), indent=2))
    else:
        from crossdiar.scoring.table import OVERALL, score_table  # tabulate is slow to load

        rows = [([name], row) for name, row in (*scores.files.items(), (OVERALL, scores.overall))]
        print(score_table(["File"], rows, args.n_digits, args.table_fmt))
        if comparison:
            print(f"\n{comparison}")


def _paths_in(listing: Path) -> list[Path]:
    paths = [Path(line.strip()) for line in read_text(listing).split("\n") if line.strip()]
    if not paths:
        raise CrossdiarError(f"{listing}: lists no RTTM files")
    return paths
