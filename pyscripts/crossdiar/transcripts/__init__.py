"""Words and cues in, attributed text out. Nothing here needs torch."""
