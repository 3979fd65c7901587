"""Plots docs/ratios.svg from the tables of docs/performance.md."""

from pathlib import Path

import matplotlib.pyplot as plt

DOCS_DIRECTORY = Path(__file__).parent.parent / "docs"
PANELS = {
    "GPU": "NVIDIA H200",
    "CPU": "Two CPU cores",
    "Realistic inputs on the GPU": "NVIDIA H200, realistic inputs",
    "Realistic inputs on the CPU": "Two CPU cores, worst realistic",
}


def read_ratios(section: str) -> dict[str, float]:
    text = (DOCS_DIRECTORY / "performance.md").read_text().partition(f"## {section}\n")[2]
    table = text[text.index("| `") :].partition("\n\n")[0]
    rows = [[cell.strip(" `") for cell in line.split("|")] for line in table.splitlines()]
    return {f"{row[1]}  ({row[3]})": float(row[5]) for row in rows}


plt.rcParams |= {"svg.fonttype": "none", "svg.hashsalt": "ratios", "font.size": 8}
figure, axes = plt.subplots(2, 2, figsize=(11, 9.6), height_ratios=(4, 3), layout="constrained")
for panel, (section, title) in zip(axes.flat, PANELS.items(), strict=True):
    ratios = read_ratios(section)
    colors = ["#2b6cb0" if ratio >= 2 else "#a0aec0" for ratio in ratios.values()]
    bars = panel.barh(list(ratios), [r - 1 for r in ratios.values()], left=1, color=colors)
    panel.bar_label(bars, [f"{ratio:g}" for ratio in ratios.values()], padding=2)
    panel.set(title=title, xscale="log", xlim=(0.5, 499), xlabel="speedup over the best baseline")
    panel.set_xticks([1, 2, 5, 10, 30, 100], labels=["1", "2", "5", "10", "30", "100"])
    panel.axvline(1, color="black", linewidth=0.6)
    panel.set_ylim(len(ratios) - 0.4, -0.6)
    panel.spines[["top", "right"]].set_visible(False)
figure.savefig(DOCS_DIRECTORY / "ratios.svg", metadata={"Date": None, "Creator": None})
