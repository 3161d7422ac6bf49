"""The `sketchtex` command. Each command imports what it needs, so that the others start quickly."""

from sketchtex_rt.cli import library, photo_sketch, search, serve, setup, study
from sketchtex_rt.cli.console import new_app, run

app = new_app("Draw a pattern or an object, and find it in your own images.")
for group in (search, serve, library, photo_sketch, study, setup):
    group.register(app)


def main() -> None:
    run(app)
