"""Extract speaker embeddings, of length 1. Without -o, they are printed as a Kaldi text ark."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

import numpy as np

from crossdiar.cli.options import add_job, add_speaker_model, positive
from crossdiar.cli.writing import add_output_file
from crossdiar.core.errors import CrossdiarError, some_of
from crossdiar.core.files import all_or_none
from crossdiar.core.overwriting import Conflict, check_outputs, count_as_named, is_stream
from crossdiar.core.shard import WHOLE, Shard
from crossdiar.data.embedding_files import (
    check_embedding_path,
    has_own_index,
    index_of,
    read_embeddings,
    text_ark,
    write_embeddings,
)
from crossdiar.data.embedding_records import ModelRecord, common_model, has_own_record, read_record, record_of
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

    embedder = Embedder.load(args.model, args.device, assume_speech=args.assume_speech)
    mine = {name: found.audio[name] for name in (args.job or WHOLE).of(sorted(found.audio))}
    embeddings, guesses = {}, dict[str, str]()
    try:
        for name, result in embedder.embed_all(mine, found.domains if args.domains == "known" else None):
            embeddings[name] = result.embedding
            guesses |= {name: result.domain} if result.domain else {}
            if not args.output:
                print(text_ark(name, result.embedding), end="")
    except CrossdiarError as error:
        if not embeddings:
            raise
        # One bad file costs neither the others their results, nor an earlier run its own.
        if not _would_lose(output := _of_job(args, args.output), embeddings):
            _save(output, _of_job(args, args.guesses), embeddings, guesses, embedder.record)
            raise
        assert output
        partial = output.with_stem(f"{output.stem}.partial")
        if _is_as_written(partial):
            count_as_named(partial)
        _claim_companions(partial)
        try:
            _save(partial, None, embeddings, {}, embedder.record)
            rest = f"the others' are in {partial}"
        except Conflict:
            rest = f"the others' are not saved, as {partial} is in the way"
        raise CrossdiarError(f"{error}\n{output} is kept, as it has embeddings that this run lacks; {rest}") from None
    return _save(_of_job(args, args.output), _of_job(args, args.guesses), embeddings, guesses, embedder.record)


def _check_outputs(args: Namespace) -> None:
    output, guesses = _of_job(args, args.output), _of_job(args, args.guesses)
    companions = _claim_companions(output) if output else []
    paths = [path for path in (output, guesses) if path]
    check_outputs([*paths, *companions], may_be_same=lambda path: path not in companions or path.suffix == ".ids")


def _claim_companions(output: Path) -> list[Path]:
    """Its index and its record. Those that are its own are replaced with it."""
    companions = {} if is_stream(output) else {record_of(output): has_own_record(output)}
    if output.suffix == ".npy" or not is_stream(output):
        companions[index_of(output)] = has_own_index(output)
    for path in filter(companions.get, companions):
        count_as_named(path)
    return list(companions)


def _of_job(args: Namespace, path: Path | None) -> Path | None:
    return _part(path, args.job.job) if path and args.job else path


def _part(path: Path, job: int) -> Path:
    return path if is_stream(path) else path.with_stem(f"{path.stem}.{job}")


def _stored(path: Path | None) -> dict[str, np.ndarray]:
    try:
        return read_embeddings(path) if path and path.is_file() and not is_stream(path) else {}
    except CrossdiarError, FileNotFoundError:
        return {}


def _would_lose(output: Path | None, embeddings: dict[str, np.ndarray]) -> bool:
    return bool(_stored(output).keys() - embeddings.keys())


def _is_as_written(path: Path) -> bool:
    return read_record(path, _stored(path)) is not None


@all_or_none()
def _save(
    output: Path | None,
    table: Path | None,
    embeddings: dict[str, np.ndarray],
    guesses: dict[str, str],
    model: ModelRecord | None,
) -> None:
    if output and embeddings:
        write_embeddings(output, dict(sorted(embeddings.items())), model)
    if table and guesses:
        write_table(table, guesses)


def _join(args: Namespace, names: list[str]) -> None:
    def parts(path: Path | None) -> list[Path]:
        return [part for job in range(1, args.join + 1) if path and (part := _part(path, job)).exists()]

    busy = [job for job in range(1, args.join + 1) if Shard(job, args.join).of(names)]
    if missing := [path for job in busy if not (path := _part(args.output, job)).exists()]:
        raise CrossdiarError(f"{some_of(missing)}: not found; run all {args.join} jobs before joining them")
    arks, tables = {ark: read_embeddings(ark) for ark in parts(args.output)}, parts(args.guesses)
    model = common_model({str(ark): read_record(ark, own) for ark, own in arks.items()}, args.assume_same_model)
    embeddings = {name: vector for own in arks.values() for name, vector in own.items()}
    if (failed := sorted({*names} - embeddings.keys())) and _would_lose(args.output, embeddings):
        raise CrossdiarError(f"{args.output}: is kept, as the jobs left no embeddings of {some_of(failed)}")
    guesses = {name: domain for part in tables for name, domain in read_table(part).items()}
    _save(args.output, args.guesses, embeddings, guesses, model)
    indexes = [index_of(ark) for ark in arks if has_own_index(ark)]
    for part in [*tables, *arks, *indexes, *(record_of(ark) for ark in arks if has_own_record(ark))]:
        part.unlink(missing_ok=True)
