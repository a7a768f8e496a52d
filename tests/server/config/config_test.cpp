#include <gtest/gtest.h>

#include <array>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <set>
#include <string>
#include <vector>

#include "server/api/assembly.hpp"
#include "server/config/config_loader.hpp"
#include "server/config/config_rewrite.hpp"
#include "server/config/reference.hpp"
#include "server/features/access/access_control.hpp"
#include "server/features/persistence/settings.hpp"
#include "tests/support/command_test.hpp"
#include "tests/support/scratch_folder.hpp"

namespace inlay::detail {
namespace {

namespace fs = std::filesystem;
using ArgList = std::vector<std::string>;

std::string content_of(const fs::path& path) {
  std::ifstream file(path, std::ios::binary);
  return {std::istreambuf_iterator<char>(file), {}};
}

const DirectiveTable& table() { return standard_registry().directives; }

class ConfigFileTest : public ::testing::Test {
 protected:
  std::string write(const std::string& name, std::string_view text) {
    std::ofstream(folder.path() / name, std::ios::binary) << text;
    return folder.path() / name;
  }

  void load(std::string_view text, ArgList flags = {}) {
    flags.insert(flags.begin(), write("redis.conf", text));
    loader.load_arguments(flags);
  }

  // The message, with the folder's name taken out.
  std::string failure(std::string_view text, const ArgList& flags = {}) {
    try {
      load(text, flags);
    } catch (const ConfigError& error) {
      std::string message = error.what();
      const std::string prefix = folder.path() / "";
      while (message.find(prefix) != std::string::npos) {
        message.erase(message.find(prefix), prefix.size());
      }
      return message;
    }
    return "no failure";
  }

  std::string get(std::string_view name) const { return table().find(name)->get(config); }
  void set(std::string_view name, const std::string& value) {
    table().find(name)->set(config, std::array{value});
  }

  std::string rewritten() {
    rewrite_config_file(table(), config);
    Config again = table().standalone_defaults();
    ConfigLoader(table(), again).load_arguments(ArgList{config.config_file});
    EXPECT_EQ(settings_text(table(), again), settings_text(table(), config));
    EXPECT_EQ(again.get<detail::AccessSettings>().requirepass,
              config.get<detail::AccessSettings>().requirepass);
    return content_of(config.config_file);
  }

  test::ScratchFolder folder;
  Config config = table().standalone_defaults();
  ConfigLoader loader{table(), config};
};

TEST_F(ConfigFileTest, GivesTheSameSettingsHoweverTheFileIsSaved) {
  load("port 7000\nmaxmemory 64mb\nappendonly yes\nsave 900 1\nappendfsync always\n");
  for (const std::string_view text : {
           "\xEF\xBB\xBFport 7000\r\nmaxmemory 64mb\r\nappendonly yes\r\nsave 900 1\r\n"
           "appendfsync always",
           "# it's old\rport 7000\rmaxmemory 64mb\rappendonly yes\rsave 900 1\rappendfsync "
           "always\r",
           "\n\tPORT\t7000 \n  # \"\nMaxMemory \"64MB\"\nappendonly YES\nsave '900 1'\n"
           "APPENDFSYNC Always\n\n",
       }) {
    Config other = table().standalone_defaults();
    ConfigLoader(table(), other).load_text(text, "text");
    EXPECT_EQ(settings_text(table(), other), settings_text(table(), config)) << text;
  }
  EXPECT_EQ(config.maxmemory, 64 << 20);
}

TEST_F(ConfigFileTest, ReadsUnitsAsRedisDoes) {
  const std::pair<std::string, std::string> cases[] = {
      {"1b", "1"},        {"1k", "1000"},       {"1kb", "1024"},      {"1m", "1000000"},
      {"1Mb", "1048576"}, {"1G", "1000000000"}, {"5gb", "5368709120"}};
  for (const auto& [text, bytes] : cases) {
    set("maxmemory", text);
    EXPECT_EQ(get("maxmemory"), bytes);
  }
  for (const char* text : {"", "mb", "-1", "1.5gb", "1 gb", "1tb", "9223372036854775807kb"}) {
    EXPECT_THROW(set("maxmemory", text), ConfigError) << text;
  }
}

TEST_F(ConfigFileTest, AFailureNamesTheFileTheLineAndTheCause) {
  const std::pair<std::string_view, std::string> cases[] = {
      {"maxmemroy 1mb", "unknown directive \"maxmemroy\"; is it 'maxmemory'?"},
      {"frobnicate yes", "unknown directive \"frobnicate\""},
      {"port 70000", "'port': argument must be between 0 and 65535 inclusive"},
      {"port", "'port': wrong number of arguments"},
      {"port 1 # why", "'port': wrong number of arguments (a comment needs a line of its own)"},
      {"requirepass \"secret", "unbalanced quotes"},
      {"daemonize maybe", "'daemonize': argument must be 'yes' or 'no'"},
      {"dbfilename ../x.rdb", "'dbfilename': the name can't be a path, just a filename"},
      {"SLAVEOF 127.0.0.1", "'slaveof': it takes a host and a port, or `no one`"},
      {"tls-replication yes", "'tls-replication': Inlay connects to other servers without TLS"},
      {"loadmodule x.so", "'loadmodule': Inlay loads no modules"},
      {std::string_view("p\0o\0", 4), "a NUL byte; the file must be saved as UTF-8"}};
  for (const auto& [line, cause] : cases) {
    EXPECT_EQ(failure("# first\r\n\r\n" + std::string(line)), "redis.conf:3: " + cause);
  }
}

TEST_F(ConfigFileTest, ARefusedFeatureMayBeTurnedOff) {
  EXPECT_EQ(failure("cluster-enabled NO\ntls-port 0\nreplicaof no one\nlocale-collate \"\""),
            "no failure");
  EXPECT_FALSE(loader.notice());
}

TEST_F(ConfigFileTest, HarmlessDirectivesShareOneNoticeAndKeepTheirValues) {
  load("activedefrag yes\nhz 100\nhz 50\ncluster-link-sendbuf-limit 2mb\nport 1");
  EXPECT_EQ(
      loader.notice(),
      "These directives have no effect in Inlay: activedefrag, cluster-link-sendbuf-limit, hz");
  EXPECT_EQ(get("cluster-link-sendbuf-limit"), "2097152");
}

TEST_F(ConfigFileTest, IncludesFilesInPlaceAndInOrder) {
  write("b.part", "timeout 2\nmaxclients 2");
  write("a.part", "timeout 1\nport 1");
  load("port 9\ndir " + folder.path().string() + "\ninclude *.part\ninclude *.none\nmaxclients 3");
  EXPECT_EQ(get("port") + get("timeout") + get("maxclients"), "123");
}

TEST_F(ConfigFileTest, AFailedIncludeNamesTheRightFile) {
  const std::string start = "dir " + folder.path().string() + "\ninclude ";
  write("bad.conf", "\n\nport x");
  EXPECT_TRUE(failure(start + "bad.conf").starts_with("bad.conf:3: 'port'"));
  EXPECT_EQ(failure(start + "redis.conf"), "redis.conf:2: redis.conf includes itself");
  const std::string missing = failure(start + "missing.conf");
  EXPECT_TRUE(missing.starts_with("redis.conf:2: ")) << missing;
  EXPECT_NE(missing.find("missing.conf"), std::string::npos);
}

TEST_F(ConfigFileTest, SaveLinesAddUpAndReplaceTheDefaults) {
  load("save 1 1\nsave \"\"\nsave 900 1\nsave 300 10 60 100");
  EXPECT_EQ(get("save"), "900 1 300 10 60 100");
}

TEST_F(ConfigFileTest, FlagsOverrideTheFile) {
  load("port 1\nsave 900 1\nbind 127.0.0.2",
       {"--port", "2", "--save", "5", "5", "--bind", "127.0.0.1", "-::1"});
  EXPECT_EQ(get("port"), "2");
  EXPECT_EQ(get("save"), "5 5");
  EXPECT_EQ(config.bind, (ArgList{"127.0.0.1", "-::1"}));
}

TEST_F(ConfigFileTest, TakesFlagsInEveryUsualShape) {
  load("", {"--port=7", "--maxmemory '1kb'", "--save", "--requirepass", "--a b"});
  EXPECT_EQ(get("port"), "7");
  EXPECT_EQ(get("maxmemory"), "1024");
  EXPECT_EQ(get("save"), "");
  EXPECT_EQ(config.get<detail::AccessSettings>().requirepass, "--a b");
}

TEST_F(ConfigFileTest, ABadFlagIsNamed) {
  EXPECT_EQ(failure("", {"--prot", "1"}),
            "command line: unknown directive \"prot\"; is it 'port'?");
  EXPECT_EQ(failure("", {"--port"}), "command line: 'port': wrong number of arguments");
  EXPECT_EQ(failure("", {"-p", "1"}), "\"-p\" is not a flag");
}

TEST_F(ConfigFileTest, PortZeroBesideAUnixSocketKeepsTcpOffWhereverEachIsGiven) {
  const auto listens = [&](std::string_view text, ArgList flags) {
    Config other = table().standalone_defaults();
    flags.insert(flags.begin(), write("redis.conf", text));
    ConfigLoader(table(), other).load_arguments(flags);
    return other.listen;
  };
  EXPECT_FALSE(listens("port 0\nunixsocket s", {}));
  EXPECT_FALSE(listens("", {"--port", "0", "--unixsocket", "s"}));
  EXPECT_FALSE(listens("port 0", {"--unixsocket", "s"}));
  EXPECT_FALSE(listens("unixsocket s", {"--port", "0"}));
  EXPECT_FALSE(listens("port 0\nunixsocket s", {"--port", "1", "--listen-tcp", "no"}));
  EXPECT_TRUE(listens("port 0\nunixsocket s", {"--port", "1"}));
  EXPECT_TRUE(listens("port 0\nunixsocket s", {"--unixsocket", ""}));
  EXPECT_TRUE(listens("port 0\nunixsocket s", {"--listen-tcp", "yes"}));
}

TEST_F(ConfigFileTest, RewritingKeepsTheAofOnWhenItAddsSaveRules) {
  load("");
  EXPECT_TRUE(config.get<detail::PersistenceSettings>().appendonly);
  EXPECT_EQ(rewritten(), "");
  set("save", "3 3");
  EXPECT_EQ(rewritten(), "save 3 3\nappendonly yes\n");
}

TEST_F(ConfigFileTest, RewritingChangesOnlyWhatNoLongerHolds) {
  load("# Memory\nMAXMEMORY 1gb\nsave 1 1\nsave 2 2\n\ntimeout  5\nlua-time-limit 1\n");
  fs::permissions(config.config_file, fs::perms::owner_read | fs::perms::owner_write);
  set("save", "3 3");
  set("busy-reply-threshold", "2");
  set("requirepass", "a \"b\"\nport 1");
  EXPECT_EQ(rewritten(),
            "# Memory\nMAXMEMORY 1gb\nsave 3 3\n\ntimeout  5\nbusy-reply-threshold 2\n"
            "requirepass \"a \\\"b\\\"\\nport 1\"\n");
  EXPECT_EQ(fs::status(config.config_file).permissions(), static_cast<fs::perms>(0600));
}

TEST_F(ConfigFileTest, RewritingOverridesIncludedFilesWithoutTouchingThem) {
  const std::string part = write("part.conf", "timeout 2\nsave 2 2\n");
  load("timeout 1\r\ninclude " + part + "\r\n");
  set("timeout", "3");
  set("save", "3 3");
  EXPECT_EQ(rewritten(), "include " + part + "\r\ntimeout 3\r\nsave \"\"\r\nsave 3 3\r\n");
  EXPECT_EQ(content_of(part), "timeout 2\nsave 2 2\n");
}

TEST_F(ConfigFileTest, RewritingKeepsListsWhoseWordsNeedQuotes) {
  load("", {"--backup-command", "'/my tools/copy'", "--save", ""});
  EXPECT_EQ(config.get<detail::PersistenceSettings>().backup_command, ArgList{"/my tools/copy"});
  EXPECT_EQ(rewritten(), "save \"\"\nappendonly no\nbackup-command \"\\\"/my tools/copy\\\"\"\n");
}

TEST(DirectiveTableTest, EveryNameIsUniqueAndEveryDefaultReadsBack) {
  std::set<std::string_view> names;
  table().for_each([&](const Directive& directive) {
    EXPECT_TRUE(names.insert(directive.name).second) << directive.name;
    EXPECT_TRUE(directive.alias.empty() || names.insert(directive.alias).second) << directive.alias;
    if (!directive.is_shown()) return;
    Config config = table().standalone_defaults();
    const std::string value = directive.get(config);
    directive.set(config, std::array{value});
    EXPECT_EQ(directive.get(config), value) << directive.name;
  });
}

TEST(DirectiveTableTest, TheManualPageIsCurrent) {
  const fs::path root = fs::read_symlink(INLAY_FIXTURES_PATH).parent_path().parent_path();
  EXPECT_TRUE(content_of(root / "docs/configuration.md") == configuration_page(table()))
      << "run: inlay-server --help-markdown > docs/configuration.md";
}

class ConfigCommandTest : public test::CommandTest {
 protected:
  static std::string failed(const std::string& name, const std::string& cause) {
    return "-ERR CONFIG SET failed (possibly related to argument '" + name + "') - " + cause;
  }
};

TEST_F(ConfigCommandTest, GetMatchesPatternsAndListsEachNameOnce) {
  check("CONFIG GET MAXMEMORY-P* maxmemory-policy nothing",
        R"(["maxmemory-policy", "noeviction"])");
  check("CONFIG GET TimeOut", R"(["TimeOut", "0"])");
  check("CONFIG GET user", "[]");
}

TEST_F(ConfigCommandTest, OnlyTheWidestPatternLeavesOutOurOwnFixedDirectives) {
  EXPECT_EQ(run("CONFIG", "GET", "*").to_string().find("backup-command"), std::string::npos);
  check("CONFIG GET backup-c*", R"(["backup-command", ""])");
}

TEST_F(ConfigCommandTest, PercentilesAreCheckedAndPrintedPlainly) {
  const std::string name = "latency-tracking-info-percentiles";
  check("CONFIG SET " + name + " '0.0 99.90 100'", "OK");
  check("CONFIG GET " + name, "[\"" + name + R"(", "0 99.9 100"])");
  check("CONFIG SET " + name + " 101", failed(name, name + " parameters should sit..."));
}

TEST_F(ConfigCommandTest, AnAliasSharesItsValue) {
  check("CONFIG SET hash-max-ziplist-value 1kb", "OK");
  check("CONFIG GET hash-max-*-value",
        R"(["hash-max-listpack-value", "1024", "hash-max-ziplist-value", "1024"])");
}

TEST_F(ConfigCommandTest, SetChangesAllOrNothing) {
  check("CONFIG SET timeout 5 maxmemory x", failed("maxmemory", "argument must be a memory value"));
  check("CONFIG GET timeout", R"(["timeout", "0"])");
}

TEST_F(ConfigCommandTest, SetRefusesWithRedisWords) {
  check("CONFIG SET a b c", "-ERR syntax error");
  check("CONFIG SET zz 1", "-ERR Unknown option or number of arguments for CONFIG SET - 'zz'");
  check("CONFIG SET hz 1 HZ 2", failed("HZ", "duplicate parameter"));
  check("CONFIG SET save 1", failed("save", "Invalid save parameters"));
  check("CONFIG SET appendfsync x",
        failed("appendfsync", "argument(s) must be one of the following: always, everysec, no"));
  check("CONFIG SET tls-cluster yes", failed("tls-cluster", "Inlay's clusters have no TLS"));
}

TEST_F(ConfigCommandTest, PathsAndPowersCannotBeSetOverTheWire) {
  for (const std::string name : {"dir", "dbfilename", "backup-dir"}) {
    check("CONFIG SET " + name + " x", failed(name, "can't set protected config"));
  }
  for (const std::string name : {"backup-command", "logfile", "aclfile", "appenddirname",
                                 "enable-test-commands", "enable-protected-configs"}) {
    check("CONFIG SET " + name + " yes", failed(name, "can't set immutable config"));
  }
}

TEST_F(ConfigCommandTest, EventLettersComeBackInOneOrder) {
  check("CONFIG SET notify-keyspace-events EKg$lshzxetda", "OK");
  check("CONFIG GET notify-keyspace-events", R"(["notify-keyspace-events", "AKE"])");
  check("CONFIG SET notify-keyspace-events mEx", "OK");
  check("CONFIG GET notify-keyspace-events", R"(["notify-keyspace-events", "xEm"])");
}

TEST_F(ConfigCommandTest, SettingOneOutputClassKeepsTheOthers) {
  check("CONFIG SET client-output-buffer-limit 'replica 1kb 2 3'", "OK");
  check(
      "CONFIG GET client-output-buffer-limit",
      R"(["client-output-buffer-limit", "normal 0 0 0 slave 1024 2 3 pubsub 33554432 8388608 60"])");
}

TEST_F(ConfigCommandTest, ResetstatClearsTheCounters) {
  run("GET", "missing");
  check("CONFIG RESETSTAT", "OK");
  EXPECT_NE(run("INFO", "stats").string().find("keyspace_misses:0\r\n"), std::string::npos);
}

TEST_F(ConfigCommandTest, RewriteNeedsAFile) {
  check("CONFIG REWRITE", "-ERR The server is running without a config file");
}

}  // namespace
}  // namespace inlay::detail
