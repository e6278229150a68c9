"""`python -m edlasr` is the `edlasr` command."""

from edlasr.cli.main import main

if __name__ == "__main__":
    raise SystemExit(main())
