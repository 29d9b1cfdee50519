"""From a folder of recordings to a better model for them."""
