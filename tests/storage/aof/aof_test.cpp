#include <gtest/gtest.h>

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "storage/aof/appender.hpp"
#include "storage/aof/command_buffer.hpp"
#include "storage/aof/folder.hpp"
#include "storage/aof/manifest.hpp"
#include "storage/aof/reader.hpp"
#include "storage/keyspace/random.hpp"
#include "tests/support/memory_file_system.hpp"

namespace inlay::detail {
namespace {

using namespace std::string_literals;
using test::MemoryFileSystem;
using Lines = std::vector<std::string>;
using ArgList = std::vector<std::string_view>;

constexpr std::string_view kSelect = "*2\r\n$6\r\nSELECT\r\n$1\r\n0\r\n";
constexpr std::string_view kPing = "*1\r\n$4\r\nPING\r\n";
constexpr std::string_view kMulti = "*1\r\n$5\r\nMULTI\r\n";
constexpr std::string_view kExec = "*1\r\n$4\r\nEXEC\r\n";

std::string joined(const ArgList& pieces, std::string_view separator = "") {
  std::string result;
  for (const std::string_view piece : pieces) result.append(piece).append(separator);
  result.resize(result.size() - separator.size());
  return result;
}

struct Log {
  Lines commands;
  std::uint64_t end = 0;
};

Log read_log(std::string_view bytes) {
  MemoryFileSystem disk;
  disk.put("/log", bytes);
  Log log;
  log.end = read_aof(*disk.open("/log", FileSystem::Mode::read), 0, [&](Args args, std::uint64_t) {
    log.commands.push_back(joined({args.begin(), args.end()}, " "));
  });
  return log;
}

template <class Action>
std::string damage_from(Action action) {
  try {
    action();
  } catch (const AofDamage& damage) {
    return std::to_string(damage.offset()) + ": " + damage.what();
  }
  return "none";
}

std::string damage_in(std::string_view bytes) {
  return damage_from([&] { read_log(bytes); });
}

void fail(MemoryFileSystem& disk, MemoryFileSystem::Action action) {
  disk.set_fault([action](const MemoryFileSystem::Operation& operation) {
    return operation.action == action ? std::optional(std::errc::io_error) : std::nullopt;
  });
}

TEST(CommandBufferTest, WrapsOnlyAUnitOfSeveralCommands) {
  CommandBuffer buffer;
  buffer.add(0, ArgList{"PING"});
  buffer.end_unit();
  buffer.add(0, ArgList{"PING"});
  buffer.add(0, ArgList{"PING"});
  EXPECT_EQ(buffer.whole_units(), joined({kSelect, kPing}));
  buffer.drop_whole_units();
  buffer.end_unit();
  EXPECT_EQ(buffer.whole_units(), joined({kMulti, kPing, kPing, kExec}));
}

TEST(CommandBufferTest, NotesEachSecondOnceAndNeverInsideAUnit) {
  CommandBuffer buffer;
  for (const int second : {7, 7, 8}) {
    buffer.add_timestamp(second);
    buffer.add(0, ArgList{"PING"});
    buffer.add_timestamp(99);
    buffer.end_unit();
  }
  EXPECT_EQ(buffer.whole_units(), joined({"#TS:7\r\n", kSelect, kPing, kPing, "#TS:8\r\n", kPing}));
}

TEST(AofReaderTest, EveryPrefixOfALogGivesItsWholeUnits) {
  Random random(1);
  CommandBuffer buffer;
  std::vector<Log> after_unit(1);
  buffer.add(0, ArgList{"PING"});
  buffer.end_unit();
  after_unit.push_back({{"SELECT 0"}, kSelect.size()});
  after_unit.push_back({{"SELECT 0", "PING"}, buffer.whole_units().size()});
  for (int unit = 0; unit < 12; ++unit) {
    Lines commands = after_unit.back().commands;
    for (std::uint64_t left = 1 + random.below(3); left > 0; --left) {
      std::string value(random.below(120), '\0');
      for (char& c : value) c = "\0\r\n*$#1x"[random.below(8)];
      buffer.add(0, ArgList{"SET", "k", value});
      commands.push_back("SET k " + value);
    }
    buffer.end_unit();
    after_unit.push_back({commands, buffer.whole_units().size()});
  }

  const std::string_view bytes = buffer.whole_units();
  std::size_t units = 0;
  for (std::size_t size = 0; size <= bytes.size(); ++size) {
    if (after_unit[units + 1].end == size) ++units;
    const Log log = read_log(std::string(bytes.substr(0, size)).append(size % 2 * 5000, '\0'));
    ASSERT_EQ(log.end, after_unit[units].end) << size;
    ASSERT_EQ(log.commands, after_unit[units].commands) << size;
  }
}

TEST(AofReaderTest, ReadsAUnitLargerThanItsBuffer) {
  const std::string value(1 << 20, 'v');
  CommandBuffer buffer;
  buffer.add(3, ArgList{"SET", "a", value});
  buffer.add(4, ArgList{"SET", "b", ""});
  buffer.end_unit();
  EXPECT_EQ(read_log(buffer.whole_units()).commands,
            (Lines{"SELECT 3", "SET a " + value, "SELECT 4", "SET b "}));
}

TEST(AofReaderTest, SkipsAnnotationsAnywhere) {
  const std::string bytes = joined({"#TS:1\r\n", kMulti, "#TS:2\r\n", kPing, kExec, "#TS:3\r\n"});
  EXPECT_EQ(read_log(bytes).commands, Lines{"PING"});
  EXPECT_EQ(read_log(bytes).end, bytes.size());
}

TEST(AofReaderTest, ReportsDamageAtTheLastWholeUnit) {
  EXPECT_EQ(damage_in(joined({kPing, "junk", kPing})), "14: expected a command");
  EXPECT_EQ(damage_in(joined({kPing, "\0\0\0"s, kPing})), "14: expected a command");
  EXPECT_EQ(damage_in(joined({kPing, kMulti, kPing, "*1\r\n+X\r\n"})), "14: expected an argument");
  EXPECT_EQ(damage_in("*1\r\n$3\r\nPING\r\n"), "0: expected a line end");
  EXPECT_EQ(damage_in("*-1\r\n"), "0: expected a length");
  EXPECT_EQ(damage_in("*0\r\n"), "0: a command has no name");
  EXPECT_EQ(damage_in("*1\r\n$99999999999999999999\r\n"), "0: a length is too large");
  EXPECT_EQ(damage_in(joined({kMulti, kPing, kMulti, kExec})), "0: MULTI and EXEC do not pair up");
  EXPECT_EQ(damage_in(kExec), "0: MULTI and EXEC do not pair up");
}

TEST(AofReaderTest, ALengthThatSwallowsLaterCommandsIsNotATornTail) {
  EXPECT_EQ(damage_in(joined({kPing, "*1\r\n$9000\r\nPING\r\n", kPing, kPing})),
            "14: a length runs over later commands");
}

TEST(AofReaderTest, AHugeDeclaredLengthCostsNothing) {
  EXPECT_EQ(read_log("*999999999999999999\r\n$999999999999999999\r\nabc").end, 0U);
}

TEST(ManifestTest, ReadsWhatRedisWrites) {
  const Manifest manifest = Manifest::parse(
      "file a.2.base.rdb seq 2 type b\n"
      "file a.1.incr.aof seq 1 type h\n"
      "file a.2.incr.aof seq 2 type i startoffset 8 endoffset 9\n");
  EXPECT_EQ(manifest.text(), "file a.2.base.rdb seq 2 type b\nfile a.2.incr.aof seq 2 type i\n");
}

TEST(ManifestTest, ReadsWhatAnEditorSaves) {
  EXPECT_EQ(Manifest::parse("\xEF\xBB\xBF# note\r\n\r\ntype i\tfile a seq 1").text(),
            "file a seq 1 type i\n");
}

TEST(ManifestTest, QuotesOddNames) {
  const Manifest manifest{.base = {{"my \"log\"\n", 1}}, .increments = {{"it's", 1}}};
  EXPECT_EQ(Manifest::parse(manifest.text()).parts(), manifest.parts());
}

TEST(ManifestTest, RefusesWhatCannotBeALog) {
  const auto refusal = [](std::string_view text) {
    return damage_from([&] { Manifest::parse(text); });
  };
  EXPECT_EQ(refusal(""), "0: no file is listed");
  EXPECT_EQ(refusal("file a seq"), "0: a line is not names and values");
  EXPECT_EQ(refusal("file ../a seq 1 type i"), "0: a line does not name a file of this folder");
  EXPECT_EQ(refusal("file a seq x type i"), "0: a line has no valid sequence number");
  EXPECT_EQ(refusal("file a seq 1 type z"), "0: a line has no known file type");
  EXPECT_EQ(refusal("file a seq 1 type b\nfile b seq 2 type b"), "20: a second base is listed");
  EXPECT_EQ(refusal("file a seq 2 type i\nfile b seq 1 type i"),
            "20: the increments are out of order");
}

TEST(AofFolderTest, ReplacingTheLogDeletesItsOwnFilesAlone) {
  MemoryFileSystem disk;
  disk.put("/d/log.manifest", "file old seq 1 type b\nfile log.1.incr.aof seq 1 type i\n");
  for (const char* name : {"old", "log.1.incr.aof", "log.4.base.rdb.partial", "log.1.incr.aof.bak",
                           "other.1.incr.aof"}) {
    disk.put("/d/"s + name, "");
  }
  AofFolder folder(disk, "/d", "log");
  folder.read();
  const Manifest next = folder.begin_generation();
  for (const auto& part : next.parts()) folder.create(part);
  folder.replace(next);
  EXPECT_EQ(disk.list("/d"), (Lines{"log.1.incr.aof.bak", "log.5.base.rdb", "log.5.incr.aof",
                                    "log.manifest", "other.1.incr.aof"}));
}

TEST(AofFolderTest, TellsALostManifestFromAnUnfinishedFirstLog) {
  MemoryFileSystem disk;
  AofFolder folder(disk, "/d", "log");
  const Manifest first = folder.begin_generation();
  for (const auto& part : first.parts()) folder.create(part);
  const auto reread = [&] { AofFolder(disk, "/d", "log").read(); };
  EXPECT_EQ(damage_from(reread), "none");

  folder.replace(first);
  disk.remove("/d/log.manifest");
  EXPECT_EQ(damage_from(reread), "0: it is missing, but the folder holds the files of a log");
}

class AppenderTest : public testing::Test {
 protected:
  void write_ping() {
    appender_.buffer().add(0, ArgList{"PING"});
    appender_.buffer().end_unit();
    appender_.write();
  }

  MemoryFileSystem disk_;
  Appender appender_{disk_.open("/log", FileSystem::Mode::create), 0, [] {}};
};

TEST_F(AppenderTest, RepeatsAFailedWriteOverItsRemains) {
  fail(disk_, MemoryFileSystem::Action::write);
  EXPECT_THROW(write_ping(), FileError);
  disk_.set_fault(nullptr);
  write_ping();
  EXPECT_EQ(disk_.get("/log"), joined({kSelect, kPing, kPing}));
}

TEST_F(AppenderTest, NeverTrustsASyncAfterAFailedOne) {
  write_ping();
  fail(disk_, MemoryFileSystem::Action::sync);
  EXPECT_THROW(appender_.sync(), FileError);
  disk_.set_fault(nullptr);
  EXPECT_THROW(appender_.sync(), FileError);
  EXPECT_FALSE(appender_.synced());
}

TEST_F(AppenderTest, SyncsTheLastWriteWithNoFurtherPrompting) {
  for (int round = 0; round < 2; ++round) {
    write_ping();
    appender_.sync_in_background();
    EXPECT_TRUE(disk_.wait_until_synced("/log"));
  }
}

}  // namespace
}  // namespace inlay::detail
