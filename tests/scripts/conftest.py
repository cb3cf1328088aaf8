import pytest

from envpair.scripts.main import main


@pytest.fixture
def command(capsys):
    """Runs a command that must succeed, and returns what it printed."""

    def run(*words):
        status = main([str(word) for word in words])
        printed = capsys.readouterr()
        assert status == 0, printed.err[-2000:]
        return printed.out

    return run


@pytest.fixture
def mistake(capsys):
    """Runs a command that must fail with one line, and returns that line."""

    def run(*words):
        assert main([str(word) for word in words]) == 1
        (line,) = capsys.readouterr().err.splitlines()
        return line

    return run
