"""Refuses an option that is given twice, since the second value would silently replace the first."""

from collections import Counter
from typing import Any

from typer.core import TyperCommand

from visloco.runtime.errors import InputError


class StrictCommand(TyperCommand):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        *_, given = self.make_parser(ctx).parse_args(list(args))
        for option, count in Counter(given).items():
            if count > 1 and not (option.multiple or getattr(option, "is_flag", False)):
                raise InputError(f"{option.opts[0]} was given {count} times, and takes one value")
        return super().parse_args(ctx, args)
