// The client on real Redis's TLS port.

#include "platform/tls.hpp"

#include <gmock/gmock.h>

#include <fstream>

#include "tests/client/remote/reference_servers.hpp"

namespace inlay::test {
namespace {

using testing::HasSubstr;

class RedissTest : public testing::Test {
 protected:
  void SetUp() override {
    if (!redis_program()) GTEST_SKIP() << "INLAY_REDIS_BIN is not set";
  }

  void start(Strings flags = {}) {
    flags.insert(flags.end(), {"--tls-port", port_, "--tls-ca-cert-file", ca_, "--tls-cert-file",
                               saved("server.crt", certificates_.server_cert), "--tls-key-file",
                               saved("server.key", certificates_.server_key)});
    redis_.emplace(flags);
  }
  std::string saved(const std::string& name, const std::string& text) const {
    std::ofstream(folder_.path() / name) << text;
    return folder_.path() / name;
  }
  std::string url(const std::string& parameters, const std::string& scheme = "rediss") const {
    return scheme + "://127.0.0.1:" + port_ + '?' + parameters;
  }
  static std::string failure_of(const std::string& url) {
    return thrown<ConnectionError>([&] { Client::connect(url); });
  }

  ScratchFolder folder_;
  detail::TestCertificates certificates_ = detail::make_test_certificates();
  std::string ca_ = saved("ca.crt", certificates_.ca);
  std::string identity_ = "ssl_certfile=" + saved("client.crt", certificates_.client_cert) +
                          "&ssl_keyfile=" + saved("client.key", certificates_.client_key);
  std::string trusted_ = identity_ + "&ssl_ca_certs=" + ca_;
  std::string port_ = std::to_string(free_port());
  std::optional<RedisNode> redis_;
};

TEST_F(RedissTest, CarriesLargeValuesWaitsAndRecipes) {
  start();
  const Store store = open(url(trusted_));
  const std::string large(3 << 20, 'x');
  EXPECT_TRUE(store.pipeline({{"SET", "k", large}, {"GET", "k"}}).at(1).string() == large);
  WorkQueue queue(store, "work");
  Pending<std::optional<Job>> taking = queue.take_async(kLong);
  EXPECT_FALSE(taking.wait_for(1ms));
  queue.push("job");
  EXPECT_EQ(shown(taking.get()), "job #1");
  redis_->client.call("CLIENT", "KILL", "TYPE", "normal");
  EXPECT_EQ(store.call("STRLEN", "k").integer(), std::ssize(large));
}

TEST_F(RedissTest, TheCertificateAndTheHostAreVerifiedByDefault) {
  start();
  EXPECT_THAT(failure_of(url(identity_)), HasSubstr("certificate"));
  EXPECT_THAT(failure_of(url(trusted_ + "&ssl_server_name=other.example")), HasSubstr("mismatch"));
  EXPECT_THAT(failure_of(url("ssl_ca_certs=" + ca_)), HasSubstr("cannot connect"));
  EXPECT_EQ(open(url(identity_ + "&ssl_cert_reqs=none")).call("PING").string(), "PONG");
  EXPECT_THAT(thrown<UsageError>([&] { open(url("ssl_ca_certs=" + ca_ + ".gone")); }),
              HasSubstr("ca.crt.gone"));
}

TEST_F(RedissTest, APlainPortIsAFailureToConnect) {
  start();
  const std::string plain = "rediss://127.0.0.1:" + std::to_string(redis_->port());
  EXPECT_THAT(thrown<ConnectionError>([&] { Client::connect(plain, {.connect_timeout = 200ms}); }),
              HasSubstr("cannot connect"));
}

TEST_F(RedissTest, AClustersNodesAreReachedOverTls) {
  start({"--cluster-enabled", "yes", "--cluster-port", std::to_string(free_port())});
  redis_->client.call("CLUSTER", "ADDSLOTSRANGE", 0, 16383);
  EXPECT_THAT(open(url(trusted_, "rediss+cluster")).call("CLIENT", "INFO").string(),
              HasSubstr("laddr=127.0.0.1:" + port_));
}

}  // namespace
}  // namespace inlay::test
