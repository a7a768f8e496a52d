#include "platform/tls.hpp"

#include <array>
#include <csignal>
#include <filesystem>
#include <fstream>

#include "inlay/gtest.hpp"
#include "platform/socket.hpp"
#include "protocol/resp_writer.hpp"
#include "tests/support/scratch_folder.hpp"
#include "tests/support/server_process.hpp"
#include "tests/support/socket_client.hpp"

namespace inlay::test {
namespace {

using namespace std::chrono_literals;
using detail::TlsError;
using detail::TlsOptions;
using detail::TlsStream;
using ::testing::ContainsRegex;
using ::testing::HasSubstr;
using ::testing::Not;
using ::testing::ThrowsMessage;

// A blocking client on the library's own TLS stream.
class TlsClient {
 public:
  TlsClient(std::uint16_t port, const TlsOptions& options, const std::string& host = "localhost") {
    detail::Descriptor socket =
        detail::start_connecting(detail::SocketAddress::resolve("127.0.0.1", port)[0]);
    waiter_.wait(socket.get(), true, deadline_);
    detail::finish_connecting(socket.get());
    stream_ = make_tls_context(detail::TlsRole::client, options)
                  ->wrap(make_socket_stream(std::move(socket)), host);
    for (TlsStream::Handshake state{};
         (state = stream_->shake_hands()) != TlsStream::Handshake::done;) {
      wait(state == TlsStream::Handshake::needs_writable);
    }
  }

  void send(std::string_view bytes) {
    while (!bytes.empty()) {
      const detail::Transfer sent = stream_->send(std::array{bytes});
      if (sent.has_ended) throw ConnectionClosed();
      bytes.remove_prefix(sent.size);
      if (sent.size == 0) wait(true);
    }
  }

  std::string read() {
    for (detail::RespWriter reply;;) {
      if (const auto size = reader_.read(input_.view(), reply)) {
        input_.consume(*size);
        return plain(reply.bytes());
      }
      char* room = input_.prepare(TlsStream::kLargestRecord);
      const detail::Transfer received = stream_->receive({room, input_.room()});
      if (received.has_ended) throw ConnectionClosed();
      input_.commit(received.size);
      if (received.size == 0) wait(false);
    }
  }

  std::string ask(const std::string& command) {
    send(command + "\r\n");
    return read();
  }

 private:
  void wait(bool or_writable) {
    const auto result = waiter_.wait(stream_->descriptor(), or_writable, deadline_);
    if (result != detail::SocketWaiter::Result::ready) throw std::logic_error("timed out");
  }

  std::chrono::steady_clock::time_point deadline_ = std::chrono::steady_clock::now() + 120s;
  detail::SocketWaiter waiter_;
  std::unique_ptr<TlsStream> stream_;
  detail::ByteBuffer input_;
  detail::ReplyReader reader_;
};

std::string setting_of(const Server& server, std::string_view name) {
  return server.connect().call("CONFIG", "GET", name).array().at(1).string();
}

TlsOptions client_options_for(const Server& server) {
  return {.cert_file = setting_of(server, "tls-client-cert-file"),
          .key_file = setting_of(server, "tls-client-key-file"),
          .ca_file = setting_of(server, "tls-ca-cert-file")};
}

std::string start_error(std::vector<std::string> directives) try {
  const Server server({.directives = std::move(directives)});
  return "it started";
} catch (const StartError& error) {
  return error.what();
}

class TlsTest : public ServerTest {
 protected:
  TlsTest() : ServerTest({.directives = {"tls-test-certificates yes"}}) {}

  std::string setting(std::string_view name) { return setting_of(server(), name); }
  std::uint16_t tls_port() { return static_cast<std::uint16_t>(std::stoi(setting("tls-port"))); }
  TlsClient connect() { return {tls_port(), options_}; }
  void set(std::string_view name, std::string_view value) {
    ASSERT_THAT(call("CONFIG", "SET", name, value), IsOk());
  }

  std::string redis_cli(std::vector<std::string> args) {
    args.insert(args.begin(),
                {"redis-cli", "--tls", "-p", setting("tls-port"), "--cacert", options_.ca_file});
    ChildProcess cli(args);
    cli.wait();
    return cli.output();
  }

  TlsOptions options_ = client_options_for(server());
};

TEST_F(TlsTest, RedisCliNeedsACertificateUnlessTheServerAsksForNone) {
  EXPECT_EQ(redis_cli({"--cert", options_.cert_file, "--key", options_.key_file, "INCR", "n"}),
            "1\n");
  EXPECT_THAT(redis_cli({"PING"}), Not(HasSubstr("PONG")));
  for (const char* mode : {"optional", "no"}) {
    set("tls-auth-clients", mode);
    EXPECT_EQ(redis_cli({"PING"}), "PONG\n");
  }
}

TEST_F(TlsTest, LargeValuesAndPipelinesPassBothWays) {
  std::string value(std::size_t{6} << 20, ' ');
  for (std::size_t i = 0; i < value.size(); ++i) value[i] = static_cast<char>('a' + i % 23);
  TlsClient client = connect();
  client.send(encode_command({"SET", "k", value}) + "GET k\r\nPING\r\nGET k\r\n");
  EXPECT_EQ(client.read(), "OK");
  EXPECT_TRUE(client.read() == value);
  EXPECT_EQ(client.read(), "PONG");
  EXPECT_TRUE(client.read() == value);
}

// This program does not ignore SIGPIPE, so one would end it.
TEST_F(TlsTest, AClientThatLeavesBeforeItsRepliesRaisesNoSignal) {
  call("SETRANGE", "k", 8 << 20, "x");
  connect().send("GET k\r\nGET k\r\n");
  SocketClient(port()).ask_until("INFO clients", "connected_clients:2\r");
  EXPECT_EQ(connect().ask("PING"), "PONG");
}

TEST_F(TlsTest, AClientChecksTheAuthorityAndTheHostName) {
  EXPECT_EQ(TlsClient(tls_port(), options_, "127.0.0.1").ask("PING"), "PONG");
  EXPECT_THAT([&] { TlsClient(tls_port(), options_, "other.test"); },
              ThrowsMessage<TlsError>(HasSubstr("hostname mismatch")));
  EXPECT_THAT([&] { TlsClient(tls_port(), options_, "127.0.0.2"); },
              ThrowsMessage<TlsError>(HasSubstr("IP address mismatch")));
  options_.ca_file.clear();
  EXPECT_THAT([&] { connect(); }, ThrowsMessage<TlsError>(HasSubstr("certificate is refused")));
  options_.peer_check = detail::PeerCheck::none;
  EXPECT_EQ(TlsClient(tls_port(), options_, "other.test").ask("PING"), "PONG");
}

TEST_F(TlsTest, ACertificateFromAnotherAuthorityIsRefusedEvenIfOptional) {
  const Server other({.directives = {"tls-test-certificates yes"}});
  TlsOptions foreign = client_options_for(other);
  foreign.ca_file = options_.ca_file;
  set("tls-auth-clients", "optional");
  EXPECT_THROW(TlsClient(tls_port(), foreign).ask("PING"), std::runtime_error);
}

TEST_F(TlsTest, ACertificateCanNameTheUser) {
  call("ACL", "SETUSER", "inlay-test-client", "on", "+@all");
  EXPECT_EQ(connect().ask("ACL WHOAMI"), "default");
  set("tls-auth-clients-user", "CN");
  EXPECT_EQ(connect().ask("ACL WHOAMI"), "inlay-test-client");
  call("ACL", "SETUSER", "inlay-test-client", "off");
  EXPECT_EQ(connect().ask("ACL WHOAMI"), "default");
}

TEST_F(TlsTest, OnlyTheListedProtocolsAreSpoken) {
  options_.protocols = "TLSv1.2";
  EXPECT_EQ(connect().ask("PING"), "PONG");
  set("tls-protocols", "tlsv1.3");
  EXPECT_THAT([&] { connect(); }, ThrowsMessage<TlsError>(HasSubstr("protocol version")));
}

TEST_F(TlsTest, AStalledHandshakeHoldsNothingUpAndIsTimedOut) {
  set("tls-handshake-timeout", "3600000");
  SocketClient stalled(tls_port());
  stalled.send_bytes("\x16\x03\x01");
  EXPECT_EQ(connect().ask("PING"), "PONG");
  set("tls-handshake-timeout", "1");
  EXPECT_EQ(SocketClient(tls_port()).read_to_end(), "");
}

TEST_F(TlsTest, TheOldestHandshakeMakesRoomAndARefusalComesOverTls) {
  const std::uint16_t port = tls_port();
  set("tls-handshake-timeout", "3600000");
  set("maxclients", "1");
  SocketClient stalled(port);
  EXPECT_EQ(TlsClient(port, options_).read(), "ERR max number of clients reached");
  EXPECT_EQ(stalled.read_to_end(), "");
}

TEST_F(TlsTest, PlainTextOnTheTlsPortRunsNothing) {
  EXPECT_THROW(SocketClient(tls_port()).ask("SET k v"), std::runtime_error);
  EXPECT_EQ(controls().dump(), "");
}

TEST_F(TlsTest, SettingAFileAgainReadsItAgainAndAFailureChangesNothing) {
  TlsClient earlier = connect();
  const detail::TestCertificates next = detail::make_test_certificates();
  const std::string cert_file = setting("tls-cert-file");
  std::ofstream(cert_file) << next.server_cert;
  EXPECT_THAT(call("CONFIG", "SET", "tls-cert-file", cert_file),
              IsError(HasSubstr("Unable to update TLS configuration")));
  set("maxmemory", "1gb");
  EXPECT_EQ(connect().ask("PING"), "PONG");

  std::ofstream(setting("tls-key-file")) << next.server_key;
  set("tls-cert-file", cert_file);
  EXPECT_THROW(connect(), TlsError);
  std::ofstream(options_.ca_file) << next.ca;
  EXPECT_EQ(connect().ask("PING"), "PONG");
  EXPECT_EQ(earlier.ask("PING"), "PONG");
}

TEST_F(TlsTest, ThePortSurvivesAResetAndAnOutageAndCanBeMovedOrClosed) {
  const std::uint16_t before = tls_port();
  controls().reset();
  controls().begin_outage();
  EXPECT_THROW(TlsClient(before, options_), std::runtime_error);
  controls().end_outage();
  EXPECT_EQ(TlsClient(before, options_).ask("PING"), "PONG");

  EXPECT_THAT(call("CONFIG", "SET", "tls-port", port()), IsError(HasSubstr("Unable to listen")));
  EXPECT_EQ(tls_port(), before);
  set("tls-port", std::to_string(free_port()));
  EXPECT_EQ(connect().ask("PING"), "PONG");
  const std::uint16_t moved = tls_port();
  set("tls-port", "0");
  EXPECT_THROW(TlsClient(moved, options_), std::runtime_error);
}

TEST_F(TlsTest, AStartNamesWhatIsWrong) {
  const std::string cert = "tls-cert-file " + setting("tls-cert-file");
  const std::string key = "tls-key-file " + setting("tls-key-file");
  const auto with = [&](const std::string& line) {
    return start_error({"tls-port auto", "tls-auth-clients no", cert, key, line});
  };
  EXPECT_THAT(start_error({"tls-port auto"}), HasSubstr("needs tls-cert-file"));
  EXPECT_THAT(with("tls-auth-clients yes"), HasSubstr("needs tls-ca-cert-file"));
  EXPECT_THAT(with("tls-cert-file missing.crt"), HasSubstr("missing.crt: No such file"));
  EXPECT_THAT(with("tls-key-file " + options_.key_file), HasSubstr("is not the one for"));
  EXPECT_THAT(with("tls-key-file " + options_.cert_file), HasSubstr("holds no PEM key"));
  EXPECT_THAT(with("tls-protocols SSLv3"), HasSubstr("'SSLv3' is not"));
  EXPECT_THAT(with("tls-ciphers none-such"), HasSubstr("cannot use the ciphers"));
}

TEST_F(TlsTest, PortZeroBesideATlsPortLeavesOnlyTlsAndPathsAreUnderDir) {
  const ScratchFolder folder;
  ASSERT_EQ(ChildProcess({"openssl", "pkey", "-in", setting("tls-key-file"), "-aes128", "-passout",
                          "pass:secret", "-out", folder.path() / "locked.key"})
                .wait(),
            0);
  std::vector<std::string> directives = {"port 0",
                                         "tls-port auto",
                                         "dir " + folder.path().string(),
                                         "tls-auth-clients no",
                                         "tls-key-file locked.key",
                                         "tls-cert-file " + setting("tls-cert-file")};
  EXPECT_THAT(start_error(directives), HasSubstr("password is wrong or missing"));
  directives.emplace_back("tls-key-file-pass secret");
  const Server only_tls({.directives = directives});
  EXPECT_EQ(only_tls.port(), 0);
  EXPECT_EQ(only_tls.url(), "rediss://127.0.0.1:" + setting_of(only_tls, "tls-port"));
}

TEST_F(TlsTest, TheTestCertificatesGoWithTheServer) {
  EXPECT_TRUE(std::filesystem::exists(options_.ca_file));
  server().close();
  EXPECT_FALSE(std::filesystem::exists(std::filesystem::path(options_.ca_file).parent_path()));
}

TEST(TlsProgramTest, TheReadyLineGivesTheTlsPort) {
  ServerProcess server({"--tls-test-certificates", "yes"});
  EXPECT_THAT(server.output(), ContainsRegex("ready port=[0-9]+ pid=[0-9]+ tls-port=[1-9]"));
  EXPECT_EQ(server.stop(SIGTERM), 0);
}

}  // namespace
}  // namespace inlay::test
