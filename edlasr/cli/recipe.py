"""`edlasr recipe NAME`: each kind of recipe is a module beside this one, with `configure` and `run`."""

import argparse
from importlib import import_module

RECIPES = {
    "isolated_words": "train word models, learn the environment, and report WER by SNR",
    "connected_words": "the same for strings of words",
    "denoising": "compare the denoisers by noise and SNR",
}
MODULES = {"isolated_words": "recognition", "connected_words": "recognition", "denoising": "denoising"}


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", choices=RECIPES, help="; ".join(f"{name}: {text}" for name, text in RECIPES.items()))
    parser.add_argument("options", nargs=argparse.REMAINDER, help="see `edlasr recipe NAME --help`")


def run(args: argparse.Namespace) -> int | None:
    recipe = import_module(f"edlasr.cli.recipe_{MODULES[args.name]}")
    parser = argparse.ArgumentParser(f"edlasr recipe {args.name}", description=RECIPES[args.name], allow_abbrev=False)
    parser.set_defaults(recipe=args.name)
    recipe.configure(parser)
    return recipe.run(parser.parse_args(args.options))
