"""`python -m benchmarks [NAME...]` prints a table for each benchmark, or for the named ones."""

import compileall
import importlib
import pkgutil
import subprocess
import sys

import benchmarks


def format_figure(number: float | None) -> str:
    if number is None:
        return ""
    return f"{number:,.0f}" if abs(number) >= 1000 else f"{number:.3g}"


def print_report(name: str) -> None:
    print(f"\n### {name}\n\n| Measure | Unit | Cogwire | Peer | Peer's figure | Ratio | Target |")
    print("|---|---|--:|---|--:|--:|---|")
    for row in importlib.import_module(f"benchmarks.{name}").measure():
        ratio = f"{format_figure(row.ratio)}×" if row.ratio else ""
        cells = (
            row.name,
            row.unit,
            format_figure(row.ours),
            row.peer,
            format_figure(row.theirs),
            ratio,
            row.target,
        )
        print(f"| {' | '.join(cells)} |", flush=True)


def main() -> None:
    for package in ("cogwire", "cogwire_blocks", "cogwire_app"):  # as pip has done for the peers
        compileall.compile_dir(importlib.import_module(package).__path__[0], quiet=1)
    all_names = [module.name for module in pkgutil.iter_modules(benchmarks.__path__) if module.name[0] != "_"]
    names = sys.argv[1:] or all_names
    if len(names) == 1:
        print_report(names[0])
        return
    for name in names:  # each in a fresh process, since a child's peak memory starts from its parent's
        subprocess.run([sys.executable, "-m", "benchmarks", name], check=True)


if __name__ == "__main__":
    main()
