"""The sources keep to their layers, and the check notices when they do not."""

import sys
import tempfile
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
sys.path.insert(0, str(ROOT / "scripts"))

from check_layers import faults  # noqa: E402


def faults_of(includes):
    with tempfile.TemporaryDirectory() as folder:
        for source, target in includes.items():
            file = Path(folder, source)
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(f'#include "{target}"\n')
        return faults(Path(folder))


class LayersTest(unittest.TestCase):
    def test_the_sources_keep_to_them(self):
        self.assertEqual(faults(ROOT), [])

    def test_the_core_may_not_include_a_feature(self):
        self.assertEqual(
            faults_of({"server/core/a.cpp": "server/features/b/b.hpp"}),
            ["server/core/a.cpp may not include server/features/b/b.hpp"],
        )

    def test_features_may_not_include_each_other_by_way_of_a_third(self):
        chain = {
            "server/features/a/a.cpp": "server/features/b/b.hpp",
            "server/features/b/b.cpp": "server/features/c/c.hpp",
        }
        self.assertEqual(faults_of(chain), [])
        [fault] = faults_of({**chain, "server/features/c/c.cpp": "server/features/a/a.hpp"})
        self.assertIn("include each other", fault)


if __name__ == "__main__":
    unittest.main()
