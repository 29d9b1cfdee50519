"""Plan conversations from single-speaker speech, and render them."""
