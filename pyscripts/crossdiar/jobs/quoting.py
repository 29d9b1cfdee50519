"""Join a job's words into a bash command in which operators work and everything else stays text."""

import re
import shlex

_SEPARATORS = {"|", "|&", "||", "&&", ";", "&", "(", ")", "{", "}", "!"}
_REDIRECT = re.compile(r"(\d?(?:>>|>&|<&|>|<)|&>>?)([^\s<>]*)")  # '>', '2>&1' and '>out', but not '<unk>'
_ASSIGNMENT = re.compile(r"([A-Za-z_][A-Za-z0-9_]*=)(.*)", re.DOTALL)


def shell_command(words: list[str]) -> str:
    return " ".join(map(_shell_word, words))


def _shell_word(word: str) -> str:
    if word in _SEPARATORS:
        return word
    # Bash sees an assignment only if its name is bare. As a mere argument, the word means the same either way.
    if match := _REDIRECT.fullmatch(word) or _ASSIGNMENT.fullmatch(word):
        syntax, text = match.groups()
        return syntax + (shlex.quote(text) if text else "")
    return shlex.quote(word)
