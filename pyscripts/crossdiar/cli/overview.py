"""The commands, as `crossdiar --help` lists them. Each is a module of this package."""

GROUPS = {
    "everyday commands": {
        "diarize": "find who spoke when; with a transcript, who said what",
        "stream": "do the same for live audio, as it arrives",
        "adapt": "fit a model to your recordings, with labels or without",
        "score": "measure a diarization's error rate (DER) against true labels",
        "verify": "tell whether two recordings are of one speaker",
        "embed": "turn each recording's voice into a vector (an embedding)",
        "download": "fetch the large model now, to use it later without a network",
    },
    "the recipe's steps: data": {
        "corpus": "turn a known corpus, such as AMI, into data folders",
        "voices": "make the demo's corpus of synthetic speakers",
        "prepare": "check audio and labels, and write a Kaldi data folder",
        "split": "hold a dev set out of a data folder",
        "export": "write a data folder as lhotse manifests",
        "fbank": "extract filterbank features into ark and scp files",
        "wav": "decode audio to WAV on standard output, for wav.scp pipes",
    },
    "the recipe's steps: simulated conversations": {
        "pack": "decode speech, noises or room responses into a bank",
        "generate": "make room responses or noises, if you have no real ones",
        "simulate": "plan conversations from the banks",
        "render": "write planned conversations out as audio",
    },
    "the recipe's steps: models": {
        "pretrain": "train an end-to-end diarization model (EEND)",
        "tune": "choose a model's thresholds and other settings on a dev set",
        "bundle": "join an EEND and a speaker model, for any number of speakers",
        "copy": "write a model, such as large, as a folder of its own",
    },
    "the recipe's steps: results": {
        "report": "score a run's systems, and write report.html",
        "best": "name the tuned model with the lowest DER on the dev set",
        "probe": "show how well a model's encoder tells two domains apart",
        "tables": "score the paper's comparisons, and write its tables",
    },
    "the recipe's steps: bookkeeping": {
        "configure": "merge and check config files",
        "record": "tell whether a step's outputs are up to date",
        "runs": "keep the list of an experiment's tagged runs",
    },
    "the verification recipe's steps": {
        "domains": "simulate speech on several devices and at several distances",
        "trials": "check or make the lists of pairs to verify",
        "train": "train a speaker model, its domain classifier or its adapters",
        "evaluate": "score a verification run's systems, and write its table",
    },
}
COMMANDS = [name for group in GROUPS.values() for name in group]
EXAMPLES = {
    "diarize": "crossdiar diarize meeting.mp4 -o meeting.rttm",
    "stream": "crossdiar stream - --rate 16000",
    "adapt": "crossdiar adapt --target my-calls --out my-model",
    "score": "crossdiar score -r ref.rttm -s meeting.rttm --collar 0.25",
    "verify": "crossdiar verify anna.wav unknown.wav",
    "embed": "crossdiar embed my-speakers -o speakers.npy",
    "download": "crossdiar download",
}


def list_of_commands() -> str:
    lines = []
    for title, group in GROUPS.items():
        lines.append(f"\n{title}")
        for name, summary in group.items():
            lines.append(f"  {name:<11}{summary}")
            if name in EXAMPLES:
                lines.append(f"{'':<15}$ {EXAMPLES[name]}")
    return "\n".join(lines).lstrip()
