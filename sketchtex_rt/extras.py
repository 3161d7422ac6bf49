"""Optional dependencies."""

from importlib.util import find_spec

from sketchtex_rt._core import SketchtexError


def require_extra(extra: str, *modules: str) -> None:
    for module in modules:
        if find_spec(module) is None:
            raise SketchtexError(
                f"{module} is missing; in the checkout, run: pip install '.[{extra}]'"
            )
