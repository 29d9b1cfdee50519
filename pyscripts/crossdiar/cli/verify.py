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
from crossdiar.data.trials import Trials, read_trials, require_known
from crossdiar.scoring.cosine import COHORT_TOP, score_trials
from crossdiar.scoring.eer import TARGET_PRIOR, ErrorCurve

log = logging.getLogger(__name__)


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("audio", nargs="*", type=Path, metavar="AUDIO", help="two files")
    add("--trials", type=Path, metavar="FILE", help="lines of `enrol test [label]`: audio paths, or ids")
    either = parser.add_mutually_exclusive_group().add_argument
    either("--data", type=Path, metavar="DIR", help="the data folder that has the trials' ids")
    either("--embeddings", type=Path, metavar="FILE", help="their embeddings, from `crossdiar embed`")
    add_speaker_model(parser)
    add("--cohort", type=Path, metavar="FILE", help="other speakers' embeddings, for adaptive score normalisation")
    add("--top", type=positive, default=COHORT_TOP, metavar="N", help="of the cohort that count (%(default)s)")
    add_output_file(parser, "--det", metavar="PICTURE", help="draw the DET curve: .png, .svg or .pdf")


def run(args: Namespace) -> None:
    if len(args.audio) != (0 if args.trials else 2) or (args.audio and (args.data or args.embeddings)):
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
    cohort = read_embeddings(args.cohort).values() if args.cohort else None
    if args.embeddings:
        embeddings, threshold = read_embeddings(args.embeddings), None
        require_known(trials, embeddings, args.trials, f"in {args.embeddings}")
    else:
        embeddings, threshold = _extract(args, trials)
    scores = score_trials(trials, embeddings, cohort, args.top)

    if not args.trials:
        print(f"{scores[0]:.4f}")
        if threshold is not None and not args.cohort:
            verdict = "one speaker" if scores[0] >= threshold else "two speakers"
            log.info(
                "likelier %s: on this model's dev trials, both errors are equally common at %.2f", verdict, threshold
            )
        return
    print("\n".join(trials.lines([f"{score:.6f}" for score in scores.tolist()])))  # at once: output may be unbuffered
    if trials.targets is not None and (args.det or 0 < trials.targets.sum() < len(scores)):
        curve = ErrorCurve.of(scores, trials.targets)
        figures = (curve.eer, curve.eer_threshold, curve.min_dcf(), TARGET_PRIOR, len(scores), trials.targets.sum())
        log.info("EER %.2f%% at a score of %.3f; minDCF %.3f at a prior of %g; %d trials, %d of them targets", *figures)
        if args.det:
            draw_det(args.det, {"cosine" if cohort is None else "normalised": curve}, args.trials.name)


def _extract(args: Namespace, trials: Trials) -> tuple[dict[str, np.ndarray], float | None]:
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

    embedder = Embedder.load(args.model, args.device)
    domains = {name: found.domains.get(own, "") for name, own in ids.items()} if args.domains == "known" else None
    embeddings = {name: result.embedding for name, result in embedder.embed_all(wanted, domains)}
    return embeddings, embedder.extractor.threshold
