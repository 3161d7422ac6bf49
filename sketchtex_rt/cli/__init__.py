"""The `sketchtex` command. Each command imports what it needs, so that the others start quickly."""

from sketchtex_rt.cli import library, search, setup
from sketchtex_rt.cli.console import new_app, run

app = new_app("Draw a pattern or an object, and find it in your own images.")
for command in (setup.demo, library.index, search.search, search.evaluate, setup.doctor):
    app.command()(command)


def main() -> None:
    run(app)
