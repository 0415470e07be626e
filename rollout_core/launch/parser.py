"""Reading a command line, with mistakes raised and not printed."""

import argparse
from typing import NoReturn

from rollout_core.errors import UsageError


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{message} (see {self.prog} --help)")
