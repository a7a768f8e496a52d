// Follows "Moving to Redis or Valkey" in docs/formats.md.

#include <gtest/gtest.h>

#include <ostream>
#include <string>

#include "tests/server/features/persistence/interop_node.hpp"
#include "tests/support/scratch_folder.hpp"

namespace inlay::test::interop {
namespace {

// With commands that one peer or another could not replay.
void add_newer_data(Node& node) {
  node.run("HSETEX session FNX PXAT 4102444800000 FIELDS 2 token a \"odd \\r\\n\\x00 name\" b");
  node.run("HSETEX session KEEPTTL FIELDS 2 token c lasting d");
  node.run("HGETEX session EX 100000 FIELDS 1 token");
  node.run("MSET ones \"\\xff\\x0f\" mask \"\\x0f\"");
  node.run("BITOP DIFF difference ones mask");
  node.run("XACKDEL stream6 readers DELREF IDS 1 2-5");
  node.run("XDELEX stream6 ACKED IDS 1 5-4");
  node.run("MSETEX 2 first 1 second 2 EX 100000");
  EXPECT_EQ(plain(node.call({"GET", "difference"})), "\xf0\x0f");
  EXPECT_EQ(plain(node.call({"XLEN", "stream6"})), "4");
}

// Redis 7.4 would misread both of its long strings. The entry 9-1 is pending and deleted.
void add_stream_of_awkward_sizes(Node& node) {
  node.run("XADD awkward 9-1 f deleted");
  node.call({"XADD", "awkward", "10-1", std::string(16'378, 'n'), std::string(2'097'146, 'v')});
  node.run("XADD awkward 11-1 f unread");
  node.run("XADD awkward 12-1 f last");
  node.run("XGROUP CREATE awkward readers 0");
  node.run("XGROUP CREATE awkward late $");
  node.run("XGROUP CREATECONSUMER awkward readers idle");
  node.run("XREADGROUP GROUP readers busy COUNT 2 STREAMS awkward >");
  node.run("XDEL awkward 9-1 12-1");
  node.run("EXPIRE awkward 100000");
}

struct Peer {
  const char* variable;
  std::string target;  // The script's name for it, if it needs the script.
  Format format;
};

void PrintTo(const Peer& peer, std::ostream* out) { *out << peer.variable; }

class MovingTest : public testing::TestWithParam<Peer> {
 protected:
  void SetUp() override {
    if (!reference_program(peer(), "redis-server")) GTEST_SKIP() << peer() << " is not set";
  }

  static const char* peer() { return GetParam().variable; }

  // In `line`, $0 is redis-cli, $1 the port, and $2 a folder for files.
  std::string shell(const std::string& line, const Node& node) {
    ChildProcess child({"/bin/sh", "-c", line, reference_program(peer(), "redis-cli").value(),
                        std::to_string(node.port()), work_.path().string()});
    EXPECT_EQ(child.wait(), 0) << child.output();
    return child.output();
  }

  void prepare(const fs::path& folder) {
    fs::copy(fs::canonical(INLAY_FIXTURES_PATH) / "../../scripts/prepare-move.lua", work_.path());
    const Node copy(kInlay, folder,
                    {kDefaults, "--appendonly", "no", "--lua-memory-limit", "16gb",
                     "--max-reply-size", "16gb"});
    shell(R"("$0" -p "$1" --raw --eval "$2/prepare-move.lua" , )" + GetParam().target +
              R"( > "$2/rest.resp")",
          copy);
    shell(R"("$0" -p "$1" SHUTDOWN SAVE)", copy);
  }

  void put_back_the_rest(const Node& node) {
    const std::string report = shell(R"("$0" -p "$1" --pipe < "$2/rest.resp")", node);
    EXPECT_NE(report.find("errors: 0"), std::string::npos) << report;
  }

 private:
  ScratchFolder work_;
};

TEST_P(MovingTest, TheDocumentedStepsKeepEverythingAcrossARestart) {
  const ScratchFolder from;
  const ScratchFolder to;
  Node inlay(kInlay, from.path(), {"--appendonly", "yes"});
  inlay.add_everything();
  add_newer_data(inlay);
  add_stream_of_awkward_sizes(inlay);
  const Contents expected = inlay.contents(GetParam().format);
  ASSERT_GT(expected.size(), 30U);

  inlay.run("SAVE");
  fs::copy(from.path() / "dump.rdb", to.path());
  const bool needs_script = !GetParam().target.empty();
  if (needs_script) prepare(to.path());
  Node moved(peer(), to.path(), {"--appendonly", "no"});
  if (needs_script) put_back_the_rest(moved);
  moved.run("CONFIG SET appendonly yes");
  moved.await_rewrite();
  expect_equal(moved.contents(GetParam().format), expected);
  moved.stop();

  expect_equal(Node(peer(), to.path(), {"--appendonly", "yes"}).contents(GetParam().format),
               expected);
}

INSTANTIATE_TEST_SUITE_P(, MovingTest,
                         testing::Values(Peer{kOldRedis, "redis-7.4", Format::log},
                                         Peer{kRedis, "", Format::snapshot},
                                         Peer{kValkey, "valkey", Format::snapshot}),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace inlay::test::interop
