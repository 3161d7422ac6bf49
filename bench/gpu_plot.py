"""Latency against gallery size, and throughput against batch size, for each device."""

from pathlib import Path
from typing import Any

from matplotlib.figure import Figure


def plot(rows: list[dict[str, Any]], path: Path) -> None:
    figure = Figure((12, 4.5), layout="constrained")
    latency, throughput = figure.subplots(1, 2)
    colours = {job: f"C{n}" for n, job in enumerate(dict.fromkeys(row["job"] for row in rows))}
    for job, device in dict.fromkeys((row["job"], row["device"]) for row in rows):
        own = [row for row in rows if (row["job"], row["device"]) == (job, device)]
        line = ".--" if device == "cpu" else ".-"
        if single := [row for row in own if row["batch"] == 1 and row["gallery"]]:
            sizes, p50, p99 = (
                [row[key] for row in single] for key in ("gallery", "p50_ms", "p99_ms")
            )
            latency.loglog(sizes, p50, line, color=colours[job], label=f"{job}, {device}")
            latency.fill_between(sizes, p50, p99, color=colours[job], alpha=0.15, linewidth=0)
        size = own[-1]["gallery"]
        batches, rates = zip(
            *((r["batch"], r["per_second"]) for r in own if r["gallery"] == size), strict=True
        )
        label = f"{job}, {size:,} images, {device}" if size else f"{job}, {device}"
        throughput.loglog(batches, rates, line, color=colours[job], label=label)
    latency.set(title="One query: p50, shaded to p99", xlabel="images", ylabel="ms")
    throughput.set(title="Throughput", xlabel="batch", ylabel="queries a second")
    latency.legend(fontsize="small")
    throughput.legend(fontsize="small")
    figure.savefig(path, dpi=110)
