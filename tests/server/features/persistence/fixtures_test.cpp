// Each folder of tests/fixtures/data has the files that some version wrote after running its
// commands.txt. They open whole, with default settings.

#include <gtest/gtest.h>

#include <fstream>
#include <string>

#include "tests/server/features/persistence/interop_node.hpp"
#include "tests/support/scratch_folder.hpp"

namespace inlay::test::interop {
namespace {

fs::path fixture(std::string_view name) { return fs::path(INLAY_FIXTURES_PATH) / "data" / name; }

Contents made_by_commands(const fs::path& folder) {
  const ScratchFolder fresh;
  Node node(kInlay, fresh.path());
  std::ifstream commands(folder / "commands.txt");
  for (std::string line; std::getline(commands, line);) node.run(line);
  Contents contents = node.contents(Format::log);
  EXPECT_GT(contents.size(), 2U);
  return contents;
}

// The second start reads what the first has left.
void expect_opens_twice(const fs::path& folder, const Contents& expected,
                        const ArgList& flags = {}) {
  for (int start = 0; start < 2; ++start) {
    Node node(kInlay, folder, joined({kDefaults}, flags));
    expect_equal(node.contents(Format::log), expected);
    node.stop();
  }
}

TEST(FixturesTest, TheFolderOfEveryVersionOpensWhole) {
  int folders = 0;
  for (const auto& folder : fs::directory_iterator(fixture(""))) {
    if (!folder.is_directory()) continue;
    SCOPED_TRACE(folder.path().string());
    ++folders;
    const ScratchFolder copy;
    fs::copy(folder.path(), copy.path(), fs::copy_options::recursive);
    expect_opens_twice(copy.path(), made_by_commands(folder.path()));
  }
  EXPECT_GE(folders, 9);
}

TEST(FixturesTest, EachBackupOpensWholeAsASnapshot) {
  const fs::path folder = fixture("0.1.0-backups");
  const Contents expected = made_by_commands(folder);
  int backups = 0;
  for (const auto& backup : fs::directory_iterator(folder / "backups")) {
    SCOPED_TRACE(backup.path().string());
    ++backups;
    const ScratchFolder restored;
    fs::copy(backup.path(), restored.path() / "dump.rdb");
    expect_opens_twice(restored.path(), expected);
  }
  EXPECT_EQ(backups, 2);
}

TEST(FixturesTest, AFolderOpensWholeBesideItsBackups) {
  const fs::path folder = fixture("0.1.0-backups");
  const ScratchFolder copy;
  fs::copy(folder, copy.path(), fs::copy_options::recursive);
  expect_opens_twice(copy.path(), made_by_commands(folder),
                     {"--backup-dir", (copy.path() / "backups").string()});
}

}  // namespace
}  // namespace inlay::test::interop
