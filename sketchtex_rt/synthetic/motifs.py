"""Every motif, by name. Each call gives a new variation."""

from collections.abc import Callable

from numpy.random import Generator

from sketchtex_rt.synthetic import organic, regular
from sketchtex_rt.synthetic.geometry import Figure

Motif = Callable[[Generator], Figure]

MOTIFS: dict[str, Motif] = {
    name: getattr(module, name)
    for module, names in (
        (
            regular,
            "braid bricks checks crosses crosshatch diamonds dots flowers grid hearts herringbone"
            " honeycomb knit leaves loops meander paisley plaid scales squares stars stripes"
            " triangles waves weave zigzag",
        ),
        (
            organic,
            "blotches bubbles cracks crystals fibres grain pebbles rays rings speckles spiral"
            " swirls veins web",
        ),
    )
    for name in names.split()
}
