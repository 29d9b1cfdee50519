"""Tell whether recordings are of one speaker. Prints the score of two files, or `enrol test score` for each trial."""

import logging
from argparse import ArgumentParser, Namespace
from pathlib import Path

import numpy as np

from crossdiar.cli.options import add_speaker_model, positive
from crossdiar.cli.writing import add_output_file
from crossdiar.core.errors import CrossdiarError
from crossdiar.core.overwriting import check_outputs
from crossdiar.data.embedding_files import read_embeddings
from crossdiar.data.embedding_records import CAMPPLUS, ModelRecord, common_model, read_record
from crossdiar.data.trials import Trials, read_trials, require_known
from crossdiar.scoring.cosine import COHORT_TOP, score_trials
from crossdiar.scoring.eer import TARGET_PRIOR, ErrorCurve

# A model's threshold keeps apart two people on one microphone. One person in two sessions often scores less: down to
# these, where both errors were equally common on the dev trials of benchmarks/thresholds.py.
ACROSS_SESSIONS = {CAMPPLUS: 0.47, "TDNN": 0.3}

log = logging.getLogger(__name__)


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("audio", nargs="*", type=Path, metavar="AUDIO", help="two files, or two ids of --embeddings")
    add("--trials", type=Path, metavar="FILE", help="lines of `enrol test [label]`: audio paths, or ids")
    either = parser.add_mutually_exclusive_group().add_argument
    either("--data", type=Path, metavar="DIR", help="the data folder that has the trials' ids")
    either("--embeddings", type=Path, metavar="FILE", help="their embeddings, from `crossdiar embed`")
    add_speaker_model(parser)
    add("--cohort", type=Path, metavar="FILE", help="other speakers' embeddings, for adaptive score normalisation")
    add("--top", type=positive, default=COHORT_TOP, metavar="N", help="use the N closest of the cohort (%(default)s)")
    add_output_file(parser, "--det", metavar="PICTURE", help="draw misses against false alarms: .png, .svg or .pdf")


def run(args: Namespace) -> None:
    if len(args.audio) != (0 if args.trials else 2) or (args.audio and args.data):
        raise CrossdiarError("give two audio files, or --trials FILE")
    trials = (
        read_trials(args.trials)
        if args.trials
        else Trials(list(map(str, args.audio)), np.array([0]), np.array([1]), None)
    )
    if args.det:
        from crossdiar.scoring.pictures import check_picture_path, draw_det

        check_picture_path(args.det)
        check_outputs([args.det])
        if trials.targets is None:
            raise CrossdiarError("--det needs --trials with labels")
    cohort = read_embeddings(args.cohort) if args.cohort else {}
    records = {str(args.cohort): read_record(args.cohort, cohort)} if cohort else {}
    if args.embeddings:
        embeddings = read_embeddings(args.embeddings)
        require_known(trials, embeddings, args.trials or "the command", f"in {args.embeddings}")
        records = {str(args.embeddings): read_record(args.embeddings, embeddings)} | records
        model = common_model(records, args.assume_same_model)
    else:
        embeddings, model = _extract(args, trials, records)
    scores = score_trials(trials, embeddings, cohort.values() if cohort else None, args.top)
    threshold = model.threshold if model and not cohort else None  # it is for plain cosines

    if not args.trials:
        print(f"{scores[0]:.4f}")
        if model and threshold is not None:
            log.info("likelier %s", _verdict(scores[0], model.name, threshold))
        return
    if threshold is not None:
        log.info(
            "%d of %d trials reach the model's threshold of %.2f", (scores >= threshold).sum(), len(scores), threshold
        )
    print("\n".join(trials.lines([f"{score:.6f}" for score in scores.tolist()])))  # at once: output may be unbuffered
    if trials.targets is not None and (args.det or 0 < trials.targets.sum() < len(scores)):
        curve = ErrorCurve.of(scores, trials.targets)
        figures = (curve.eer, curve.eer_threshold, curve.min_dcf(), TARGET_PRIOR, len(scores), trials.targets.sum())
        log.info("EER %.2f%% at a score of %.3f; minDCF %.3f at a prior of %g; %d trials, %d of them targets", *figures)
        if args.det:
            draw_det(args.det, {"cosine" if cohort is None else "normalised": curve}, args.trials.name)


def _verdict(score: float, model: str, threshold: float) -> str:
    lower = min(ACROSS_SESSIONS.get(model, threshold), threshold)
    if score >= threshold:
        return f"one speaker: the score reaches this model's threshold of {threshold:.2f}"
    if score < lower:
        return f"two speakers: the score is under {lower:.2f}"
    return (
        "two speakers if they were recorded together, and the same person if in different sessions: "
        f"from {lower:.2f} to {threshold:.2f} this model's score depends on that"
    )


def _extract(
    args: Namespace, trials: Trials, records: dict[str, ModelRecord | None]
) -> tuple[dict[str, np.ndarray], ModelRecord | None]:
    """`records` are those of the stored embeddings that the new ones are to meet."""
    from crossdiar.data.utterances import Utterance, Utterances, open_utterances

    found = open_utterances(args.data) if args.data else Utterances({})
    ids = {name: found.aliases.get(name, name) for name in trials.names}
    wanted = {name: found.audio[own] for name, own in ids.items() if own in found.audio}
    for name in ids.keys() - wanted.keys():
        places = [Path(name), *([args.trials.parent / name] if args.trials else [])]
        if found_at := [place for place in places if args.audio or place.is_file()]:
            wanted[name] = Utterance(found_at[0])
    require_known(trials, wanted, args.trials, f"in {args.data}" if args.data else "as files; for ids, give --data")
    from crossdiar.speakers.embedder import Embedder

    embedder = Embedder.load(args.model, args.device, assume_speech=args.assume_speech)
    model = common_model({"the audio": embedder.record} | records, args.assume_same_model)
    domains = {name: found.domains.get(own, "") for name, own in ids.items()} if args.domains == "known" else None
    embeddings = {name: result.embedding for name, result in embedder.embed_all(wanted, domains)}
    return embeddings, model
