"""The command line, in this process or in one of its own."""

import json
import subprocess
import sys

from click.testing import CliRunner

from tastebridge.cli import main


class Cli:
    """Runs commands in this process, in the current folder. An exception that would be a traceback fails the test."""

    def invoke(self, *arguments, **options):
        return CliRunner().invoke(main, [str(part) for part in arguments], catch_exceptions=False, **options)

    def __call__(self, *arguments, **options):
        """Run a command that must succeed. The result has `stdout` and `stderr`."""
        result = self.invoke(*arguments, **options)
        assert result.exit_code == 0, result.output
        return result

    def rows(self, *arguments, **options):
        """The rows that a command prints, as dicts."""
        return json.loads(self("--format", "json", *arguments, **options).stdout)

    def error(self, *arguments, **options):
        """The message of a command that must fail."""
        result = self.invoke(*arguments, **options)
        assert result.exit_code != 0, result.output
        return result.stderr


def start_process(*arguments, before="", **options):
    """Start the command line in a new process, after the Python code in `before`. The caller must end it."""
    program = f"{before}\nfrom tastebridge.cli import main\nmain(prog_name='tastebridge')"
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True} | options
    return subprocess.Popen([sys.executable, "-c", program, *map(str, arguments)], **options)


def run_process(*arguments, **options):
    """`start_process`, to its end: a `CompletedProcess`."""
    with start_process(*arguments, **options) as process:
        try:
            output = process.communicate(timeout=300)
        finally:
            process.kill()
    return subprocess.CompletedProcess(arguments, process.returncode, *output)
