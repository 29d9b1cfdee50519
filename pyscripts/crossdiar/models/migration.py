"""Bring the config of a model folder that an earlier release wrote up to today's format. The weights need no change."""

from typing import Any

FORMAT = 2
_DISTANCE_BEFORE_WHITENING = 0.24


def migrated(values: dict[str, Any]) -> dict[str, Any]:
    """Format 1 has the same keys, less those at their defaults."""
    if values.get("format") != 1:
        return values
    linking, provenance = values.get("linking"), values.get("provenance")
    # The longer distance that it stored after whitening was fitted to another clustering, and now merges speakers.
    whitened = isinstance(provenance, dict) and "whitening" in str(provenance.get("method"))
    if (
        whitened
        and isinstance(linking, dict)
        and "method" not in linking
        and isinstance(linking.get("distance"), float)
    ):
        values = values | {"linking": linking | {"distance": min(linking["distance"], _DISTANCE_BEFORE_WHITENING)}}
    return values | {"format": FORMAT}
