#include <memory>
#include <string>
#include <utility>

#include "server/api/assembly.hpp"
#include "server/core/engine.hpp"
#include "server/features/access/access_control.hpp"
#include "server/features/access/password_hash.hpp"
#include "storage/files/staged_file.hpp"
#include "tests/support/command_test.hpp"
#include "tests/support/memory_file_system.hpp"

namespace inlay::test {
namespace {

using detail::PasswordHash;

TEST(PasswordHashTest, IsSha256) {
  // The second and third straddle the size at which the length needs a block of its own.
  EXPECT_EQ(PasswordHash::of("abc").digits(),
            "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad");
  EXPECT_EQ(PasswordHash::of(std::string(55, 'a')).digits(),
            "9f4390f8d30c2dd92ec9f095b65e2b9ae9b0a925a5258e241c9f1e910f734318");
  EXPECT_EQ(PasswordHash::of(std::string(56, 'a')).digits(),
            "b35439a4ac6f0948b6d6f9e3c6af0f5f590ce20f1bde7090ef7970686ec6738a");
  EXPECT_EQ(PasswordHash::of(std::string(200, 'a')).digits(),
            "c2a908d98f5df987ade41b5fce213067efbcc21ef2240212a41e54b5e7c28ae5");
}

class AclTest : public CommandTest {
 protected:
  Peer user_with(const std::string& rules) {
    given("ACL SETUSER ann on nopass " + rules);
    Peer client = peer();
    client.check("AUTH ann any", "OK");
    return client;
  }
  std::string rules_of_ann() { return std::string(run("ACL", "LIST").array().at(0).string()); }
};

constexpr std::string_view kNoKey = "-NOPERM No permissions to access a key";
constexpr std::string_view kNoChannel = "-NOPERM No permissions to access a channel";

TEST_F(AclTest, RequirepassHoldsForNewClientsOnly) {
  check("AUTH secret", "-ERR AUTH <password> called without any password configured...");
  given("CONFIG SET requirepass secret");
  check("PING", "PONG");
  Peer client = peer();
  client.check("PING", "-NOAUTH Authentication required.");
  client.check("HELLO 3", "-NOAUTH HELLO must be called with the client already authenticated...");
  client.check("AUTH wrong", "-WRONGPASS invalid username-password pair or user is disabled.");
  client.check("HELLO 3 AUTH default secret", "{...");
  client.check("PING", "PONG");
  client.check("RESET", "RESET");
  client.check("PING", "-NOAUTH...");
  given("CONFIG SET requirepass ''");
  client.check("PING", "PONG");
}

TEST_F(AclTest, AnyOfAnEnabledUsersPasswordsLogsIn) {
  given("ACL SETUSER ann >one >two +acl|whoami");
  Peer client = peer();
  client.check("AUTH ann one", "-WRONGPASS...");
  given("ACL SETUSER ann on <one #" + std::string(PasswordHash::of("three").digits()));
  client.check("AUTH ann one", "-WRONGPASS...");
  client.check("AUTH ann two", "OK");
  client.check("AUTH ann three", "OK");
  client.check("AUTH nobody three", "-WRONGPASS...");
  client.check("ACL WHOAMI", R"("ann")");
}

TEST_F(AclTest, CommandRulesApplyInOrder) {
  Peer ann = user_with("~* +@string -set +client|id +select|1");
  ann.check("GET key", "nil");
  ann.check("SET key 1", "-NOPERM User ann has no permissions to run the 'set' command");
  ann.check("CLIENT ID", "2");
  ann.check("CLIENT LIST", "-NOPERM User ann has no permissions to run the 'client|list' command");
  ann.check("SELECT 1", "OK");
  ann.check("SELECT 2", "-NOPERM...");
  given("ACL SETUSER ann -@connection");
  ann.check("SELECT 1", "-NOPERM...");
}

TEST_F(AclTest, KeyPatternsTellReadingFromWriting) {
  Peer ann = user_with("+@all %R~in:* %W~out:* ~own:*");
  ann.check("GET in:1", "nil");
  ann.check("SET in:1 x", kNoKey);
  ann.check("SET out:1 x", "OK");
  ann.check("SET out:1 x GET", kNoKey);
  ann.check("EXISTS out:1", "1");
  ann.check("COPY in:1 out:2", "0");
  ann.check("MGET own:1 other", kNoKey);
}

TEST_F(AclTest, ACommandMustFitOneSelectorWhole) {
  Peer ann = user_with("+mget ~a* (+mget +set ~b*)");
  ann.check("MGET a1 a2", "[nil, nil]");
  ann.check("SET b1 x", "OK");
  ann.check("SET a1 x", kNoKey);
  ann.check("MGET a1 b1", kNoKey);
  given("ACL SETUSER ann clearselectors");
  ann.check("MGET b1", kNoKey);
}

TEST_F(AclTest, SortPatternsNeedEveryKey) {
  given("RPUSH list 1");
  Peer ann = user_with("+sort ~list");
  ann.check("SORT list GET secret:*", "-ERR GET option of SORT denied...");
  given("ACL SETUSER ann %R~*");
  ann.check("SORT list GET secret:*", "[nil]");
}

TEST_F(AclTest, ASubscriptionsPatternMustEqualARule) {
  Peer ann = user_with("+@pubsub &news:*");
  ann.check("PUBLISH news:1 x", "0");
  ann.check("SPUBLISH other x", kNoChannel);
  ann.check("SUBSCRIBE news:1 other", kNoChannel);
  ann.check("PSUBSCRIBE news:?", kNoChannel);
  ann.check("PSUBSCRIBE news:*", R"(["psubscribe", "news:*", 1])");
}

TEST_F(AclTest, LosingASubscribedChannelClosesTheClient) {
  Peer ann = user_with("+@pubsub &a &b");
  ann.check("SUBSCRIBE a", "[...");
  given("ACL SETUSER ann resetchannels &a");
  EXPECT_FALSE(ann.is_closed());
  given("ACL SETUSER ann resetchannels &b");
  EXPECT_TRUE(ann.is_closed());
}

TEST_F(AclTest, RemovingAUserClosesItsClients) {
  Peer ann = user_with("+@all");
  check("ACL DELUSER ann default", "-ERR The 'default' user cannot be removed");
  check("ACL DELUSER ann nobody", "1");
  EXPECT_TRUE(ann.is_closed());
  check("ACL USERS", R"(["default"])");
}

TEST_F(AclTest, AResetBringsBackTheFirstUsers) {
  Peer ann = user_with("");
  ann.check("PING", "-NOPERM...");
  given("ACL SETUSER default -echo");
  {
    const detail::CommandScope scope(engine());
    engine().features().get<detail::AccessControl>().reset();
  }
  EXPECT_TRUE(ann.is_closed());
  check("ACL LIST", R"(["user default on nopass sanitize-payload ~* &* +@all"])");
  check("ECHO x", R"("x")");
  check("ACL LOG", "[]");
}

TEST_F(AclTest, ScriptsRunAsTheirCaller) {
  Peer ann = user_with("+eval +get ~own");
  ann.check("EVAL \"return redis.call('GET', 'own')\" 0", "nil");
  ann.check("EVAL \"return redis.call('GET', 'other')\" 0",
            "-ERR ACL failure in script: No permissions to access a key...");
  ann.check("EVAL \"return redis.call('DEL', 'own')\" 0",
            "-ERR ACL failure in script: User ann has no permissions to run the 'del' command...");
}

TEST_F(AclTest, QueuedAndBlockedCommandsAreCheckedAgain) {
  Peer queuer = user_with("+@all ~* &*");
  Peer waiter = user_with("");
  queuer.check("MULTI", "OK");
  queuer.check("GET key", "QUEUED");
  waiter.send("BLPOP queue 0");
  given("ACL SETUSER ann resetkeys");
  queuer.check("EXEC", "[-NOPERM ACLs rules changed between the moment the transaction was...");
  given("RPUSH queue job");
  EXPECT_EQ(waiter.next(), kNoKey);
  check("LLEN queue", "1");
}

TEST_F(AclTest, ABadRuleChangesNothing) {
  given("ACL SETUSER ann on");
  const std::string before = rules_of_ann();
  for (const auto& [rule, cause] :
       {std::pair{"colour", "Syntax error"},
        {"+nope", "Unknown command or category name in ACL"},
        {"+client|nope", "Unknown command or category name in ACL"},
        {"+client|id|x", "Allowing first-arg of a subcommand is not..."},
        {"%X~a", "Syntax error"},
        {"~a b", "Syntax error"},
        {"+select|1 +@all", "Syntax error"},
        {"(on)", "Syntax error"},
        {"#abc", "The password hash must be exactly 64 characters..."},
        {"<x", "The password you are trying to remove..."}}) {
    check(std::string("ACL SETUSER ann off +get '") + rule + "'",
          std::string("-ERR Error in ACL SETUSER modifier '") + rule + "': " + cause);
  }
  check("ACL SETUSER bob (+get ~a",
        "-ERR Unmatched parenthesis in acl selector starting at '(+get'.");
  EXPECT_EQ(rules_of_ann(), before);
  check("ACL GETUSER bob", "nil");
}

TEST_F(AclTest, RulesAreListedInTheirShortestForm) {
  given("ACL SETUSER ann on nopass %R~a %W~a %R~b &x +@all -get -client|id -client +GET (+set ~x)");
  EXPECT_EQ(rules_of_ann(),
            "user ann on nopass sanitize-payload ~a %R~b resetchannels &x +@all -client +get "
            "(~x resetchannels -@all +set)");
  check("ACL GETUSER ann",
        R"(["flags", ["on", "nopass", "sanitize-payload"], "passwords", [], )"
        R"("commands", "+@all -client +get", "keys", "~a %R~b", "channels", "&x", )"
        R"("selectors", [["commands", "-@all +set", "keys", "~x", "channels", ""]]])");
}

TEST_F(AclTest, DryrunExplainsAndLogsNothing) {
  given("ACL SETUSER ann +mget +publish ~a");
  check("ACL DRYRUN ann MGET a", "OK");
  check("ACL DRYRUN ann MGET a b", R"("User ann has no permissions to access the 'b' key")");
  check("ACL DRYRUN ann PUBLISH c x", R"("User ann has no permissions to access the 'c' channel")");
  check("ACL DRYRUN ann MGET", "-ERR wrong number of arguments for 'mget' command");
  check("ACL DRYRUN bob PING", "-ERR User 'bob' not found");
  check("ACL LOG", "[]");
}

TEST_F(AclTest, TheLogCountsRepeatsAndIsBounded) {
  Peer ann = user_with("+get");
  ann.check("GET a", kNoKey);
  advance(1s);
  ann.check("GET a", kNoKey);
  advance(1500ms);
  check(
      "ACL LOG",
      R"([["count", 2, "reason", "key", "context", "toplevel", "object", "a", "username", "ann", )"
      R"("age-seconds", "1.5", "client-info", "id=2 ...)");
  advance(60s);
  ann.check("GET a", kNoKey);
  ann.check("AUTH bob secret", "-WRONGPASS...");
  EXPECT_EQ(run("ACL", "LOG").array().size(), 3U);
  given("CONFIG SET acllog-max-len 1");
  ann.check("AUTH cy secret", "-WRONGPASS...");
  EXPECT_EQ(run("ACL", "LOG").array().size(), 1U);
  EXPECT_EQ(run("ACL", "LOG").to_string().find("secret"), std::string::npos);
  given("ACL LOG RESET");
  check("ACL LOG", "[]");
}

TEST_F(AclTest, GenpassGivesTheBitsAskedFor) {
  EXPECT_EQ(run("ACL", "GENPASS").string().size(), 64U);
  EXPECT_EQ(run("ACL", "GENPASS", 5).string().size(), 2U);
  EXPECT_EQ(run("ACL", "GENPASS", 4096).string().size(), 1024U);
  EXPECT_NE(run("ACL", "GENPASS"), run("ACL", "GENPASS"));
  check("ACL GENPASS 4097", "-ERR ACL GENPASS argument must be...");
}

class StoredUsersTest : public ::testing::Test {
 protected:
  void write_file(std::string_view text) {
    detail::StagedFile file(*files_, "/users.acl");
    file.append(text);
    file.publish();
  }
  std::shared_ptr<detail::Engine> start(const detail::AccessSettings& settings = {
                                            .aclfile = "/users.acl"}) {
    detail::Config config{.listen = false};
    config.edit<detail::AccessSettings>() = settings;
    return std::make_shared<detail::Engine>(detail::standard_registry(), std::move(config),
                                            detail::Services{.files = files_});
  }
  std::string start_error(const detail::AccessSettings& settings) {
    try {
      start(settings);
    } catch (const std::exception& error) {
      return error.what();
    }
    return "started";
  }

 private:
  std::shared_ptr<MemoryFileSystem> files_ = std::make_shared<MemoryFileSystem>();
};

TEST_F(StoredUsersTest, AFileFromAnyEditorLoads) {
  write_file("\xEF\xBB\xBF# Staff\r\n\r\n  USER ann\ton  >secret +get ( +set ~b* ) ~a*\r\n");
  Peer client(start());
  client.check("AUTH ann secret", "OK");
  client.check("GET a", "nil");
  client.check("SET b 1", "OK");
}

TEST_F(StoredUsersTest, SavedUsersComeBackTheSame) {
  write_file("");
  Peer before(start());
  before.check("ACL SETUSER ann on >secret %RW~* ~a &b* +@read -get +select|1 (~x) ()", "OK");
  before.check("ACL SAVE", "OK");
  before.send("ACL LIST");
  Peer(start()).check("ACL LIST", before.next());
}

TEST_F(StoredUsersTest, LoadIsWholeOrNothing) {
  write_file("user ann on nopass +@all\nuser bob on nopass +@all\n");
  const auto engine = start();
  Peer admin(engine);
  Peer ann(engine);
  Peer bob(engine);
  ann.check("AUTH ann x", "OK");
  bob.check("AUTH bob x", "OK");

  write_file("user ann on nopass +get\nuser cy +nope\n");
  admin.check("ACL LOAD", "-ERR /users.acl:2: Error in applying operation '+nope'...");
  ann.check("PING", "PONG");

  write_file("user ann on nopass +get\n");
  admin.check("ACL LOAD", "OK");
  ann.check("PING", "-NOPERM...");
  EXPECT_TRUE(bob.is_closed());
}

TEST_F(StoredUsersTest, RequirepassHoldsWhenTheFileHasNoDefaultUser) {
  write_file("user ann on nopass\n");
  Peer client(start({.requirepass = "secret", .aclfile = "/users.acl"}));
  client.check("PING", "-NOAUTH...");
  client.check("AUTH secret", "OK");
}

TEST_F(StoredUsersTest, DirectivesDefineUsers) {
  Peer client(start({.users = {{"default", "off"}, {"ann", "on", ">secret", "(+ping", "~a)"}}}));
  client.check("PING", "-NOAUTH...");
  client.check("AUTH ann secret", "OK");
  client.check("PING", "PONG");
}

TEST_F(StoredUsersTest, ChangedUsersBecomeDirectivesForARewrite) {
  const auto engine = start({});
  Peer before(engine);
  before.check("ACL SETUSER ann on >secret +get (+set ~a)", "OK");
  before.send("ACL LIST");
  detail::Config config;
  {
    const detail::CommandScope scope(*engine);
    engine->features().get<detail::AccessControl>().update_config();
    config = engine->config();
  }
  Peer(start(config.get<detail::AccessSettings>())).check("ACL LIST", before.next());
}

TEST_F(StoredUsersTest, ABadUserStopsTheStartAndShowsNoPassword) {
  EXPECT_EQ(start_error({.users = {{"ann", ">open", "sesame"}}}),
            "Error in user declaration 'ann': Syntax error");
  EXPECT_NE(start_error({.users = {{"ann"}, {"ann"}}}).find("Duplicate user"), std::string::npos);
  EXPECT_NE(start_error({.aclfile = "/missing.acl"}).find("/missing.acl"), std::string::npos);
  write_file("");
  EXPECT_NE(start_error({.aclfile = "/users.acl", .users = {{"ann"}}}).find("not both"),
            std::string::npos);
}

}  // namespace
}  // namespace inlay::test
