// Replication and MIGRATE over sockets, between servers that share nothing.

#include <optional>

#include "platform/socket.hpp"
#include "tests/server/features/topology/topology_fixture.hpp"
#include "tests/support/scratch_folder.hpp"

namespace inlay::test {
namespace {

struct Member {
  explicit Member(Options options = with({})) : server(std::move(options)) {}

  void follow(const Member& primary) {
    ASSERT_EQ(client.ask("REPLICAOF " + at_port(primary.server.port())), "OK");
    ASSERT_TRUE(reaches(client, "master_link_status", "up"));
  }

  Server server;
  SocketClient client{server.port()};
};

class ReplicationTest : public ::testing::Test {
 protected:
  // Returns once the replica has the write.
  void write(std::string_view command) {
    primary.client.ask(command);
    ASSERT_EQ(primary.client.ask("WAIT 1 0"), "1");
  }

  Member primary;
  Member replica;
};

TEST_F(ReplicationTest, AReplicaTakesThePrimarysDataInPlaceOfItsOwn) {
  replica.client.ask("SET own v");
  primary.client.ask("EVAL \"for i = 1, 300 do redis.call('SETRANGE', i, 20000, i) end\" 0");
  replica.follow(primary);
  write("EVAL \"redis.call('DEL', 1) redis.call('SELECT', 2) redis.call('SET', 'k', 'v')\" 0");
  EXPECT_EQ(replica.client.ask("DBSIZE"), "299");
  EXPECT_EQ(replica.client.ask("GETRANGE 300 20000 -1"), "300");
  replica.client.ask("SELECT 2");
  EXPECT_EQ(replica.client.ask("GET k"), "v");
  EXPECT_THAT(primary.client.ask("CLIENT LIST TYPE replica"), HasSubstr("flags=S"));
  EXPECT_THAT(replica.client.ask("CLIENT LIST TYPE master"), HasSubstr("flags=M"));
  EXPECT_THAT(info_field(primary.client, "slave0"),
              StartsWith("ip=127.0.0.1,port=" + std::to_string(replica.server.port())));
}

TEST_F(ReplicationTest, ACutLinkGoesOnFromTheBacklogUnlessThatIsTooShort) {
  replica.follow(primary);
  write("SET k 1");
  EXPECT_EQ(replica.client.ask("CLIENT KILL TYPE master"), "1");
  write("INCR k");
  EXPECT_EQ(info_field(primary.client, "sync_partial_ok"), "1");

  primary.client.ask("CONFIG SET repl-backlog-size 1");
  for (const char* command : {"MULTI", "CLIENT KILL TYPE replica", "INCR k"}) {
    primary.client.ask(command);
  }
  write("EXEC");
  EXPECT_EQ(replica.client.ask("GET k"), "3");
  EXPECT_EQ(info_field(primary.client, "sync_full"), "2");
}

TEST_F(ReplicationTest, AReplicaLogsInAndPassesTheStreamOn) {
  primary.client.ask("ACL SETUSER copier on >secret +psync +replconf");
  primary.client.ask("CONFIG SET requirepass other");
  replica.client.ask("CONFIG SET masteruser copier masterauth secret");
  replica.follow(primary);
  primary.client.ask("SELECT 5");
  write("SET k 1");

  Member last;
  last.follow(replica);
  primary.client.ask("INCR k");
  last.client.ask("SELECT 5");
  EXPECT_TRUE(eventually([&] { return last.client.ask("GET k") == "2"; }));
}

TEST_F(ReplicationTest, FailoverSwapsTheRolesWithoutASecondCopy) {
  EXPECT_EQ(primary.client.ask("FAILOVER"), "ERR FAILOVER requires connected replicas.");
  replica.follow(primary);
  write("SET k 1");
  EXPECT_EQ(primary.client.ask("FAILOVER"), "OK");
  EXPECT_THAT(primary.client.ask("INCR k"), StartsWith("READONLY"));
  EXPECT_EQ(replica.client.ask("INCR k"), "2");
  EXPECT_EQ(replica.client.ask("WAIT 1 0"), "1");
  EXPECT_EQ(primary.client.ask("GET k"), "2");
  EXPECT_EQ(info_field(replica.client, "sync_full"), "0");
}

TEST_F(ReplicationTest, AReplicasFilesHoldWhatItWasSent) {
  const ScratchFolder folder;
  const Options options{.dir = folder.path().string()};
  primary.client.ask("SET copied v");
  {
    Member durable(options);
    durable.client.ask("SET own v");
    durable.follow(primary);
    write("SET streamed v");
  }
  EXPECT_EQ(Member(options).client.ask("MGET own copied streamed"), "[nil, v, v]");
}

TEST_F(ReplicationTest, AReplicaThatDoesNotReadIsCutOffAtItsLimit) {
  primary.client.ask("CONFIG SET client-output-buffer-limit 'replica 100kb 0 0'");
  SocketClient slow(primary.server.port());
  slow.send({"PSYNC", "?", "-1"});
  ASSERT_TRUE(reaches(primary.client, "connected_slaves", "1"));
  const std::string value(1 << 16, 'x');
  for (int i = 0; i < 2000 && info_field(primary.client, "connected_slaves") == "1"; ++i) {
    primary.client.call({"SET", "k", value});
  }
  EXPECT_EQ(info_field(primary.client, "client_output_buffer_limit_disconnections"), "1");
}

TEST_F(ReplicationTest, ASaveFinishesTheSnapshotThatAReplicaIsSlowToRead) {
  const ScratchFolder folder;
  Member saver({.dir = folder.path().string(), .directives = {"appendonly no"}});
  saver.client.ask("EVAL \"for i = 1, 300 do redis.call('SETRANGE', i, 100000, i) end\" 0");
  SocketClient slow(saver.server.port());
  slow.ask("REPLCONF capa eof rdb-only 1");
  slow.send({"SYNC"});
  ASSERT_TRUE(
      eventually([&] { return saver.client.ask("INFO").find("send_bulk") != std::string::npos; }));
  EXPECT_EQ(saver.client.ask("SAVE"), "OK");
  const std::string copy = slow.read_to_end();
  EXPECT_GT(copy.size(), 30'000'000U);
  EXPECT_EQ(copy.substr(5, 40), copy.substr(copy.size() - 40));
}

TEST_F(ReplicationTest, ACommandThatFailsOnTheReplicaBreaksTheLink) {
  Member small(with({"databases 1"}));
  small.follow(primary);
  write("SET k v");
  primary.client.ask("SELECT 1");
  primary.client.ask("SET k other");
  EXPECT_TRUE(reaches(small.client, "master_link_status", "down"));
  EXPECT_EQ(small.client.ask("GET k"), "v");
}

TEST_F(ReplicationTest, PromotionAndClosingDoNotWaitForASilentPrimary) {
  const detail::Descriptor silent =
      detail::listen_on_tcp(detail::SocketAddress::resolve("127.0.0.1", 0)[0], 4);
  const std::string address = at_port(detail::SocketAddress::local_end(silent.get()).port());
  replica.client.ask("SET k v");
  replica.client.ask("REPLICAOF " + address);
  EXPECT_EQ(replica.client.ask("REPLICAOF " + address), "OK Already connected to specified master");
  EXPECT_THAT(replica.client.ask("SYNC"), StartsWith("NOMASTERLINK"));
  replica.client.ask("REPLICAOF NO ONE");
  EXPECT_EQ(replica.client.ask("APPEND k w"), "2");
  EXPECT_THAT(replica.client.ask("MIGRATE " + address + " k 0 10"), StartsWith("IOERR"));
  EXPECT_EQ(replica.client.ask("GET k"), "vw");
  Member configured(with({"replicaof " + address}));
  EXPECT_EQ(info_field(configured.client, "master_link_status"), "down");
}

TEST_F(ReplicationTest, MigrateMovesOnlyTheKeysThatTheTargetTakes) {
  Member& target = replica;
  const std::string migrate = "MIGRATE " + at_port(target.server.port());
  primary.client.ask("MSET a 1 b 2 c 3");
  primary.client.ask("EXPIRE a 1000");
  target.client.ask("SET b old");
  EXPECT_EQ(primary.client.ask(migrate + " missing 0 30000"), "NOKEY");
  EXPECT_THAT(primary.client.ask(migrate + " a 99 30000"), HasSubstr("DB index is out of range"));
  EXPECT_THAT(primary.client.ask(migrate + " '' 0 30000 KEYS a b"), HasSubstr("BUSYKEY"));
  EXPECT_EQ(primary.client.ask("MGET a b"), "[nil, 2]");
  EXPECT_GT(std::stoi(target.client.ask("TTL a")), 900);

  target.client.ask("CONFIG SET requirepass secret");
  EXPECT_THAT(primary.client.ask(migrate + " c 0 30000"), HasSubstr("NOAUTH"));
  EXPECT_EQ(primary.client.ask(migrate + " '' 0 30000 COPY REPLACE AUTH secret KEYS b c"), "OK");
  EXPECT_EQ(target.client.ask("MGET a b c"), "[1, 2, 3]");
  EXPECT_EQ(primary.client.ask("DBSIZE"), "2");
}

}  // namespace
}  // namespace inlay::test
