// The command table as COMMAND and the manual show it, and against Redis's own.

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include "client/reply_builder.hpp"
#include "protocol/reply_reader.hpp"
#include "server/api/assembly.hpp"
#include "server/commands/server/syntax.hpp"
#include "server/core/admin_commands.hpp"
#include "server/core/command_table.hpp"
#include "storage/files/file_system.hpp"
#include "tests/server/commands/manual.hpp"
#include "tests/support/command_test.hpp"
#include "tests/support/server_process.hpp"
#include "tests/support/socket_client.hpp"

namespace inlay::test {
namespace {

using detail::CommandTable;
using detail::RegisteredCommand;
using detail::SyntaxNode;
using IntrospectionTest = CommandTest;

TEST(CommandManual, IsCurrent) {
  const auto tests = std::filesystem::read_symlink(INLAY_FIXTURES_PATH).parent_path();
  const std::string path = tests.parent_path() / "docs" / "commands.md";
  if (std::getenv("INLAY_UPDATE_DOCS") != nullptr) std::ofstream(path) << command_manual();
  EXPECT_TRUE(detail::read_file(*detail::real_file_system(), path) == command_manual())
      << path << " is out of date; the comment at its top says how to update it";
}

TEST(CommandRows, EachIsDocumented) {
  for (const RegisteredCommand& command : detail::standard_registry().commands.all()) {
    EXPECT_TRUE(command.summary.ends_with('.')) << command.name;
    EXPECT_FALSE(command.since.empty()) << command.name;
    EXPECT_NO_THROW(detail::parse_syntax(command.syntax)) << command.name;
  }
}

std::string outline(const std::vector<SyntaxNode>& nodes, std::string_view separator = " ") {
  std::string text;
  for (const SyntaxNode& node : nodes) {
    if (!text.empty()) text += separator;
    if (node.kind != SyntaxNode::Kind::keyword && !node.token.empty()) {
      text.append(node.token).append(node.token_repeats ? "*:" : ":");
    }
    if (node.children.empty()) {
      text += node.kind == SyntaxNode::Kind::keyword ? node.token : node.name;
    } else {
      text += '(' + outline(node.children, node.kind == SyntaxNode::Kind::choice ? "|" : " ") + ')';
    }
    text.append(node.multiple ? "+" : "").append(node.optional ? "?" : "");
  }
  return text;
}

TEST(CommandSyntax, BecomesATreeOfArguments) {
  const auto read = [](std::string_view syntax) { return outline(detail::parse_syntax(syntax)); };
  EXPECT_EQ(read("key [NX | XX] [EX seconds | KEEPTTL]"), "key (NX|XX)? (EX:seconds|KEEPTTL)?");
  EXPECT_EQ(read("key field value [field value ...]"), "key (field value)+");
  EXPECT_EQ(read("[section [section ...]]"), "section+?");
  EXPECT_EQ(read("[GET pattern [GET pattern ...]]"), "GET*:pattern+?");
  EXPECT_EQ(read("STREAMS key [key ...] [LIMIT offset count]"),
            "STREAMS:key+ (LIMIT:offset count)?");
  EXPECT_EQ(read("[AGGREGATE <SUM | MIN>]"), "AGGREGATE:(SUM|MIN)?");
  EXPECT_THROW(read("[key"), std::invalid_argument);
  EXPECT_THROW(read("<key]"), std::invalid_argument);
}

TEST_F(IntrospectionTest, InfoDescribesACommand) {
  check(
      "COMMAND INFO GET nope",
      R"([["get", 2, [readonly, fast], 1, 1, 1, [@read, @string, @fast], [], )"
      R"([["flags", [RO, access], "begin_search", ["type", "index", "spec", ["index", 1]], )"
      R"("find_keys", ["type", "range", "spec", ["lastkey", 0, "keystep", 1, "limit", 0]]]], []], )"
      "nil]");
}

TEST_F(IntrospectionTest, CountInfoAndDocsCoverTheSameCommands) {
  const auto count = static_cast<std::size_t>(run("COMMAND", "COUNT").integer());
  EXPECT_EQ(run("COMMAND").array().size(), count);
  EXPECT_EQ(run("COMMAND", "DOCS").array().size(), 2 * count);
}

TEST_F(IntrospectionTest, DocsGiveTheArguments) {
  given("HELLO 3");
  check("COMMAND DOCS memory|usage nope",
        R"({"memory|usage": {"summary": "Gives the bytes that a key and its value take.", )"
        R"("since": "4.0.0", "group": "server", "arguments": [)"
        R"({"name": "key", "type": "key", "display_text": "key", "key_spec_index": 0}, )"
        R"({"name": "count", "type": "string", "display_text": "count", "token": "SAMPLES", )"
        R"("flags": ~[optional]}]}})");
}

TEST_F(IntrospectionTest, GetkeysFindsTheKeys) {
  check("COMMAND GETKEYS MSET a 1 b 2", R"(["a", "b"])");
  check("COMMAND GETKEYS EVAL script 0", "[]");
  check("COMMAND GETKEYS MIGRATE h p '' 0 5 AUTH KEYS KEYS a b", R"(["a", "b"])");
  check("COMMAND GETKEYSANDFLAGS RENAME a b",
        R"([["a", [RW, access, delete]], ["b", [OW, update]]])");
  check("COMMAND GETKEYS nope", "-ERR Invalid command specified");
  check("COMMAND GETKEYS PING", "-ERR The command has no key arguments");
  check("COMMAND GETKEYS SPUBLISH channel text", "-ERR The command has no key arguments");
  check("COMMAND GETKEYS GET", "-ERR Invalid number of arguments specified for command");
  check("COMMAND GETKEYS ZUNION 5 a", "-ERR Invalid arguments specified for command");
}

TEST_F(IntrospectionTest, ListFilters) {
  check("COMMAND LIST FILTERBY PATTERN SLOWLOG|?E?", R"(["slowlog|get", "slowlog|len"])");
  check("COMMAND LIST FILTERBY ACLCAT transaction",
        R"(["multi", "exec", "discard", "watch", "unwatch"])");
  check("COMMAND LIST FILTERBY ACLCAT nope", "[]");
  check("COMMAND LIST FILTERBY MODULE any", "[]");
  check("COMMAND LIST FILTERBY SIZE 1", "-ERR syntax error");
}

TEST_F(IntrospectionTest, WhatIsLeftOutIsRefused) {
  check("CLUSTER NODES", "-ERR This instance has cluster support disabled");
  check("READONLY", "-ERR This instance has cluster support disabled");
  check("SENTINEL MASTERS", "-ERR unknown command 'SENTINEL'...");
  check("PFSELFTEST", "-ERR PFSELFTEST is not supported by Inlay");
  check("MODULE LOAD x.so", "-ERR MODULE is not supported by Inlay");
}

class ReferenceTableTest : public CommandTest {
 protected:
  void SetUp() override {
    const auto program = reference_program("INLAY_REDIS_BIN", "redis-server");
    if (!program) GTEST_SKIP() << "INLAY_REDIS_BIN is not set";
    server_.emplace(*program, std::vector<std::string>{});
    socket_.emplace(server_->port());
  }

  Reply ask_redis(const std::vector<std::string>& args) {
    detail::ReplyBuilder builder;
    detail::ReplyReader().read(socket_->call(args), builder);
    return builder.replies().at(0);
  }

  // A field of what COMMAND DOCS says of a command; empty if it has none.
  std::string documented(std::string_view name, std::string_view field) {
    const std::vector<Reply> docs =
        ask_redis({"COMMAND", "DOCS", std::string(name)}).array().at(1).array();
    for (std::size_t i = 0; i < docs.size(); i += 2) {
      if (docs[i].string() == field) return std::string(docs[i + 1].string());
    }
    return "";
  }

 private:
  std::optional<ServerProcess> server_;
  std::optional<SocketClient> socket_;
};

// Everything but the subcommands, which have rows of their own, and the notes on key positions.
std::string comparable(const Reply& info, bool with_tips) {
  const std::vector<Reply>& parts = info.array();
  std::string text;
  for (std::size_t i = 0; i < (with_tips ? 8U : 7U); ++i) text += parts[i].to_string() + ' ';
  for (const Reply& spec : parts[8].array()) {
    const std::vector<Reply>& fields = spec.array();
    for (std::size_t i = fields[0].string() == "notes" ? 2 : 0; i < fields.size(); i += 2) {
      text += fields[i + 1].to_string();
    }
  }
  return text;
}

TEST_F(ReferenceTableTest, EveryRowMatchesRedis) {
  for (const RegisteredCommand& command : detail::standard_registry().commands.all()) {
    if (command.name.starts_with("inlay")) continue;
    // No package of Redis has these modules.
    if (detail::group_name(command.group) == "module") continue;
    const Reply theirs = ask_redis({"COMMAND", "INFO", std::string(command.name)}).array().at(0);
    ASSERT_FALSE(theirs.is_nil()) << "Redis has no " << command.name;
    const bool is_offered = !is_left_out(command);
    EXPECT_EQ(comparable(run("COMMAND", "INFO", command.name).array().at(0), is_offered),
              comparable(theirs, is_offered));
    EXPECT_EQ(command.since, documented(command.name, "since")) << command.name;
    if (is_offered) {
      EXPECT_EQ(detail::group_name(command.group), documented(command.name, "group"))
          << command.name;
    }
  }
}

TEST_F(ReferenceTableTest, NoCommandOfTheAdvertisedVersionIsMissing) {
  for (const Reply& entry : ask_redis({"COMMAND", "LIST"}).array()) {
    const std::string name(entry.string());
    if (detail::standard_registry().commands.named(name) != nullptr) continue;
    EXPECT_TRUE(documented(name, "group") == "module" || documented(name, "since") >= "8.5")
        << name << " is missing";
  }
}

}  // namespace
}  // namespace inlay::test
