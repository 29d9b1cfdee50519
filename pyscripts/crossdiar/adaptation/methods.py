"""The parts that a method of adaptation is made of."""

from crossdiar.core.errors import CrossdiarError, suggestion

PARTS = {
    "finetune": "trained the segmenter on your labels",
    "self-training": "trained the segmenter to find a teacher's turns in degraded copies of your audio",
    "matched": "trained the segmenter on new conversations, made of your speakers, noise and turn-taking",
    "dann": "trained the segmenter on the source too, against a head that tells the domains apart",
    "adapters": "put all this into a domain of its own, and left the rest of the model as it was",
    "distillation": "trained the embedding to find your speakers as alike as the teacher's does",
    "whitening": "centred the embedding on your speakers, and shrank the ways in which one speaker varies",
    "settings": "tuned the linking to find a teacher's speakers in degraded audio",
}
AUTO = frozenset({"finetune", "self-training", "matched", "distillation", "whitening"})
FOR_THE_SEGMENTER = frozenset({"finetune", "self-training", "matched", "dann"})
FOR_THE_EMBEDDING = frozenset({"distillation", "whitening"})
FROM_A_TEACHER = frozenset({"self-training", "matched"})
THE_PAPERS = frozenset({"finetune", "dann"})  # which need no teacher


def parts_of(method: str, has_labels: bool, has_source: bool) -> frozenset[str]:
    """Names joined by `+`. `auto` stands for the default ones, and `adapters` alone has them too."""
    named = {name.strip() for name in method.split("+")}
    for name in named - {"auto", *PARTS}:
        raise CrossdiarError(f"unknown method {name}{suggestion(name, ['auto', *PARTS])}")
    if "dann" in named and not has_source:
        raise CrossdiarError("DANN trains on both domains: give the pre-training mixtures with --source")
    if "finetune" in named and not has_labels:
        raise CrossdiarError(
            "fine-tuning needs target labels that fit their audio, as RTTM or Audacity labels; the other methods do not"
        )
    if "auto" in named or named == {"adapters"}:
        named |= AUTO - (set() if has_labels else {"finetune"})
    if "adapters" in named and not named & FOR_THE_SEGMENTER:
        raise CrossdiarError(
            f"adapters need something to learn from: add one of {', '.join(sorted(FOR_THE_SEGMENTER))}"
        )
    return frozenset(named - {"auto"})
