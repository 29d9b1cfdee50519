"""The parts that a method of adaptation is made of."""

from crossdiar.core.errors import CrossdiarError, suggestion

PARTS = {
    "finetune": "trained the EEND on your labels",
    "self-training": "trained the EEND to hear in degraded audio what a teacher heard in yours",
    "matched": "trained the EEND on new conversations, made of your voices, noise and turn-taking",
    "dann": "trained the EEND on the source too, against a head that tells the domains apart",
    "adapters": "put all this into a domain of its own, and left the rest of the model as it was",
    "whitening": "centred the embedding on your voices, and shrank the ways in which one voice varies",
    "settings": "tuned the linking to find a teacher's speakers in degraded audio",
}
AUTO = frozenset({"finetune", "self-training", "matched", "whitening"})
FOR_THE_EEND = frozenset({"finetune", "self-training", "matched", "dann"})
THE_PAPERS = frozenset({"finetune", "dann"})  # which need no teacher


def parts_of(method: str, has_labels: bool, has_source: bool) -> frozenset[str]:
    """Names joined by `+`. `auto` stands for the default ones, and `adapters` alone has them too."""
    named = {name.strip() for name in method.split("+")}
    for name in named - {"auto", *PARTS}:
        raise CrossdiarError(f"unknown method {name}{suggestion(name, ['auto', *PARTS])}")
    if "dann" in named and not has_source:
        raise CrossdiarError("DANN trains on both domains: give the pre-training mixtures with --source")
    if "finetune" in named and not has_labels:
        raise CrossdiarError("fine-tuning needs target labels, as RTTM or Audacity labels; the other methods do not")
    if "auto" in named or named == {"adapters"}:
        named |= AUTO - (set() if has_labels else {"finetune"})
    if "adapters" in named and not named & FOR_THE_EEND:
        raise CrossdiarError(f"adapters need something to learn from: add one of {', '.join(sorted(FOR_THE_EEND))}")
    return frozenset(named - {"auto"})
