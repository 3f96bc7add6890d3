"""Puts a benchmark's results on its page."""

import os
import platform
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

PAGES = Path(__file__).parent.parent / "docs" / "benchmarks"


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join("| " + " | ".join(map(str, line)) + " |" for line in lines)


def publish(topic: str, markdown: str, section: str = "results") -> None:
    """Print the results, and write them between the section's two marks in the topic's page."""
    results = f"{markdown.strip()}\n\nMeasured on {_machine()}."
    print(results)
    page, mark = PAGES / f"{topic}.md", f"<!-- {section} -->"
    before, _, after = page.read_text(encoding="utf-8").split(mark)
    page.write_text(f"{before}{mark}\n{results}\n{mark}{after}", encoding="utf-8")


def _machine() -> str:
    info = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.+)", info.read_text()) if info.exists() else None
    processor = model[1] if model else platform.processor()
    return (
        f"{os.cpu_count()} cores of {processor}, {platform.system()}, "
        f"Python {platform.python_version()}"
    )
