"""Checks that each block of code in these pages stands in a file that is built and run."""

import re
import sys
import textwrap
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PAGES = ("README.md", "docs/embedding.md", "docs/installing.md", "docs/testing.md")
PAGES += ("docs/python.md", "docs/node.md")
SOURCES = {
    "c": ("*.c",),
    "cmake": ("CMakeLists.txt",),
    "cpp": ("*.cpp", "*.hpp"),
    "java": ("*.java",),
    "js": ("*.mjs",),
    "python": ("*.py",),
}
PROSE = ("sh", "text")
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)


def stands_in(code: str, source: Path) -> bool:
    lines = source.read_text(encoding="utf-8").splitlines(keepends=True)
    length = code.count("\n")
    runs = ("".join(lines[start : start + length]) for start in range(len(lines)))
    return any(textwrap.dedent(run) == code for run in runs)


def is_run(language: str, code: str) -> bool:
    return any(
        stands_in(code, source)
        for folder in ("examples", "tests/packaging")
        for pattern in SOURCES.get(language, ())
        for source in (ROOT / folder).rglob(pattern)
        if "node_modules" not in source.parts
    )


def main() -> int:
    problems = []
    for page in PAGES:
        blocks = BLOCK.findall((ROOT / page).read_text(encoding="utf-8"))
        if not blocks:
            problems.append(f"{page} has no code")
        problems += [
            f"{page} shows code that no example holds:\n{code}"
            for language, code in blocks
            if language not in PROSE and not is_run(language, code)
        ]
    print("\n".join(problems) or "Every block of code stands in an example.")
    return 1 if problems else 0


if __name__ == "__main__":
    sys.exit(main())
