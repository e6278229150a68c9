"""`python -m edlasr` is the `edlasr` command."""

from edlasr.cli.main import command

if __name__ == "__main__":
    raise SystemExit(command())
