"""Extract speaker embeddings, of length 1. Without -o, they are printed as a Kaldi text ark."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

import numpy as np

from crossdiar.cli.options import add_job, add_speaker_model, positive
from crossdiar.cli.writing import add_output_file
from crossdiar.core.errors import CrossdiarError, some_of
from crossdiar.core.files import all_or_none
from crossdiar.core.overwriting import check_outputs, count_as_named, is_stream
from crossdiar.core.shard import WHOLE, Shard
from crossdiar.data.embedding_files import (
    check_embedding_path,
    has_own_index,
    index_of,
    read_embeddings,
    text_ark,
    write_embeddings,
)
from crossdiar.data.kaldi import read_table, write_table
from crossdiar.data.layouts import open_recordings
from crossdiar.data.utterances import Utterance, Utterances, open_utterances


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("audio", nargs="+", type=Path, metavar="AUDIO", help="audio files, or data folders")
    add_speaker_model(parser)
    add_output_file(
        parser, "-o", "--output", metavar="FILE", help="X.ark, which also gets X.scp, or X.npy, which gets X.ids"
    )
    add_output_file(
        parser, "--guesses", metavar="FILE", help="also write the domain classifier's guesses, as an utt2domain"
    )
    add_job(parser, default=None)
    add("--join", type=positive, metavar="N", help="only join the outputs of N jobs")


def run(args: Namespace) -> None:
    if args.output:
        check_embedding_path(args.output)
    elif args.job or args.join:
        raise CrossdiarError("--job and --join need -o")
    _check_outputs(args)
    if len(args.audio) == 1 and args.audio[0].is_dir():
        found = open_utterances(args.audio[0])
    else:
        found = Utterances({name: Utterance(source) for name, source in open_recordings(args.audio).audio.items()})
    if args.join:
        return _join(args, sorted(found.audio))
    from crossdiar.speakers.embedder import Embedder

    embedder = Embedder.load(args.model, args.device)
    mine = {name: found.audio[name] for name in (args.job or WHOLE).of(sorted(found.audio))}
    embeddings, guesses = {}, dict[str, str]()
    try:
        for name, result in embedder.embed_all(mine, found.domains if args.domains == "known" else None):
            embeddings[name] = result.embedding
            guesses |= {name: result.domain} if result.domain else {}
            if not args.output:
                print(text_ark(name, result.embedding), end="")
    except CrossdiarError:
        if embeddings:  # one bad file does not cost the others their results
            _save(args, embeddings, guesses)
        raise
    return _save(args, embeddings, guesses)


def _check_outputs(args: Namespace) -> None:
    job = args.job.job if args.job else None
    paths, others = [_of_job(path, job) for path in (args.output, args.guesses) if path], []
    if args.output and (args.output.suffix == ".npy" or not is_stream(args.output)):
        paths.append(index := index_of(paths[0]))
        if has_own_index(paths[0]):
            count_as_named(index)
        elif index.suffix == ".scp":
            others.append(index)
    check_outputs(paths, may_be_same=lambda path: path not in others)


def _of_job(path: Path, job: int | None) -> Path:
    return path.with_stem(f"{path.stem}.{job}") if job and not is_stream(path) else path


@all_or_none()
def _save(args: Namespace, embeddings: dict[str, np.ndarray], guesses: dict[str, str]) -> None:
    job = args.job.job if args.job else None
    if args.output and embeddings:
        write_embeddings(_of_job(args.output, job), dict(sorted(embeddings.items())))
    if args.guesses and guesses:
        write_table(_of_job(args.guesses, job), guesses)


def _join(args: Namespace, names: list[str]) -> None:
    def parts(path: Path | None) -> list[Path]:
        return [part for job in range(1, args.join + 1) if path and (part := _of_job(path, job)).exists()]

    busy = [job for job in range(1, args.join + 1) if Shard(job, args.join).of(names)]
    if missing := [path for job in busy if not (path := _of_job(args.output, job)).exists()]:
        raise CrossdiarError(f"{some_of(missing)}: not found; run all {args.join} jobs before joining them")
    arks, tables = parts(args.output), parts(args.guesses)
    embeddings = {name: vector for part in arks for name, vector in read_embeddings(part).items()}
    _save(args, embeddings, {name: domain for part in tables for name, domain in read_table(part).items()})
    for part in [*tables, *arks, *(index_of(ark) for ark in arks if has_own_index(ark))]:
        part.unlink(missing_ok=True)
