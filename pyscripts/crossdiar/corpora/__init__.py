"""Turn a corpus's own layout into standard data folders."""
