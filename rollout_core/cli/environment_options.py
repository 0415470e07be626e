"""The options that `serve` and the environment commands share."""

from argparse import ArgumentParser


def add_environment_options(parser: ArgumentParser) -> None:
    add_envs_option(parser)
    parser.add_argument(
        "--endpoint",
        metavar="URL",
        help="an OpenAI-compatible server for the model policy; its key is read from OPENAI_API_KEY",
    )
    parser.add_argument("--model", metavar="NAME", help="the model to ask for at that server")


def add_envs_option(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--envs",
        action="append",
        default=[],
        metavar="SPEC",
        help="add environments: module:attribute, shop_rlve, ecom_rlve or reasoning_gym (may be repeated)",
    )
