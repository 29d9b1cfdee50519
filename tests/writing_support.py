"""The rule for writing, as a check that any command can be put through."""

from pathlib import Path

from crossdiar.cli.main import main

PRECIOUS = b"precious 1\n"


def crossdiar(*words):
    return main([str(word) for word in words])


def visible(folder):
    """The content of each file below a folder, hidden ones and checkpoints aside."""
    files = (file for file in Path(folder).rglob("*") if file.is_file())
    return {
        file: file.read_bytes()
        for file in files
        if not any(part[0] == "." or part == "checkpoints" for part in file.relative_to(folder).parts)
    }


def assert_keeps_the_rule(words, home, capsys, named=()):
    """`home` holds all that the command reads and writes, and `named` are the files that its options name."""
    inputs = visible(home)
    assert crossdiar(*words) == 0
    first = visible(home)
    outputs = sorted(first.keys() - inputs.keys())
    assert outputs and {*named} <= {*outputs} and inputs.items() <= first.items()
    assert crossdiar(*words) == 0, "the same content again is no conflict"
    assert visible(home).keys() == first.keys()

    unnamed = [file for file in outputs if file not in named]
    for file in {(file.parent.name, file.suffix or file.name): file for file in unnamed}.values():  # one of each kind
        ours = file.read_bytes()
        file.write_bytes(PRECIOUS)
        before = visible(home)
        capsys.readouterr()
        status = crossdiar(*words)
        assert visible(home) == before, file
        if file.name != "history.jsonl":  # the same model needs no writing, whatever its curves say
            assert status == 1 and "--overwrite" in capsys.readouterr().err, file
        file.write_bytes(ours)

    for file in outputs:
        file.write_bytes(PRECIOUS)
    assert crossdiar(*words, "--overwrite") == 0
    assert PRECIOUS not in visible(home).values() and inputs.items() <= visible(home).items()
    assert not list(home.rglob(".part*"))
    return outputs
