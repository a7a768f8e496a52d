// Who is let in when no password is set, and what keeps a password in force.

#include <gmock/gmock.h>
#include <netinet/in.h>
#include <sys/fsuid.h>
#include <sys/socket.h>
#include <unistd.h>

#include <filesystem>
#include <string>

#include "inlay/server.hpp"
#include "server/features/access/protected_mode.hpp"
#include "tests/support/scratch_folder.hpp"
#include "tests/support/socket_client.hpp"

namespace inlay::test {
namespace {

using detail::Descriptor;
using detail::PeerUser;
using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Optional;
using ::testing::StartsWith;

class OtherUserTest : public ::testing::Test {
 protected:
  void SetUp() override {
    if (geteuid() != 0) GTEST_SKIP() << "only root can make a socket as another user";
  }

  // A socket belongs to the file-system user of the thread that makes it.
  SocketClient stranger() const {
    constexpr uid_t kNobody = 65534;
    setfsuid(kNobody);
    SocketClient client(server.port());
    setfsuid(0);
    return client;
  }

  Server server;
  SocketClient owner{server.port()};
};

TEST_F(OtherUserTest, IsRefusedAndToldTheWaysIn) {
  EXPECT_EQ(owner.ask("SET k v"), "OK");
  EXPECT_THAT(stranger().read_to_end(),
              AllOf(StartsWith("-DENIED"), HasSubstr("own user"), HasSubstr("requirepass"),
                    HasSubstr("protected-mode no")));
  EXPECT_THAT(owner.ask("INFO stats"), HasSubstr("rejected_connections:1\r\n"));
}

TEST_F(OtherUserTest, IsAdmittedWithoutProtectedMode) {
  EXPECT_EQ(owner.ask("CONFIG SET protected-mode no"), "OK");
  EXPECT_EQ(stranger().ask("PING"), "PONG");
}

TEST_F(OtherUserTest, IsAdmittedWithThePassword) {
  EXPECT_EQ(owner.ask("CONFIG SET requirepass secret"), "OK");
  SocketClient client = stranger();
  EXPECT_THAT(client.ask("GET k"), StartsWith("NOAUTH"));
  EXPECT_EQ(client.ask("AUTH secret"), "OK");
}

TEST_F(OtherUserTest, IsAdmittedAsAnAclUserWhenTheDefaultOneIsOff) {
  EXPECT_EQ(owner.ask("ACL SETUSER app on >secret +ping"), "OK");
  EXPECT_EQ(owner.ask("ACL SETUSER default off"), "OK");
  EXPECT_EQ(stranger().ask("AUTH app secret"), "OK");
}

TEST_F(OtherUserTest, CannotWaitInsideForThePasswordToBeLifted) {
  EXPECT_EQ(owner.ask("CONFIG SET requirepass secret"), "OK");
  SocketClient other = stranger();
  SocketClient own(server.port());
  EXPECT_THAT(other.ask("GET k"), StartsWith("NOAUTH"));
  EXPECT_THAT(own.ask("GET k"), StartsWith("NOAUTH"));
  EXPECT_EQ(owner.ask("CONFIG SET requirepass ''"), "OK");
  EXPECT_EQ(other.read_to_end(), "");
  EXPECT_EQ(own.ask("GET k"), "nil");
}

// The kernel gives root as the user of a closed socket.
TEST(PeerUserTest, APeerThatHasClosedIsNotTakenForRoot) {
  const Descriptor listener(socket(AF_INET, SOCK_STREAM, 0));
  sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  socklen_t size = sizeof address;
  ASSERT_EQ(bind(listener.get(), reinterpret_cast<sockaddr*>(&address), size), 0);
  ASSERT_EQ(listen(listener.get(), 1), 0);
  getsockname(listener.get(), reinterpret_cast<sockaddr*>(&address), &size);

  detail::PeerUserLookup lookup;
  for (const bool resets : {false, true}) {
    std::optional<SocketClient> client(ntohs(address.sin_port));
    const Descriptor accepted(accept(listener.get(), nullptr, nullptr));
    EXPECT_EQ(lookup.find(accepted.get()), PeerUser::trusted);
    client->finish_sending();
    EXPECT_EQ(lookup.find(accepted.get()), PeerUser::trusted);
    const linger abrupt{.l_onoff = resets ? 1 : 0, .l_linger = 0};
    setsockopt(client->descriptor(), SOL_SOCKET, SO_LINGER, &abrupt, sizeof abrupt);
    client.reset();
    EXPECT_EQ(lookup.find(accepted.get()), PeerUser::untrusted);
  }
}

TEST(PeerUserTest, WhereTheSystemCannotTellOnlyAServerWithoutFilesAdmits) {
  EXPECT_EQ(detail::local_refusal(PeerUser::unsupported, false), std::nullopt);
  EXPECT_THAT(detail::local_refusal(PeerUser::unsupported, true),
              Optional(HasSubstr("cannot tell")));
}

TEST(UnixSocketTest, IsForItsOwnerAloneByDefault) {
  using std::filesystem::perms;
  const ScratchFolder folder;
  const Server server({.listen = false, .unixsocket = folder.path() / "socket"});
  EXPECT_EQ(std::filesystem::status(folder.path() / "socket").permissions(),
            perms::owner_read | perms::owner_write);
}

TEST(PasswordTest, AFailedConfigSetKeepsThePasswordAndThePort) {
  const Server server;
  const Server busy;
  Client host = server.connect();
  host.call("ACL", "SETUSER", "default", ">old");
  const std::string before = host.call("CONFIG", "GET", "*").to_string();
  EXPECT_TRUE(host.call("CONFIG", "SET", "requirepass", "new", "port", busy.port()).is_error());
  EXPECT_EQ(host.call("CONFIG", "GET", "*").to_string(), before);

  SocketClient client(server.port());
  EXPECT_THAT(client.ask("GET k"), StartsWith("NOAUTH"));
  EXPECT_THAT(client.ask("AUTH new"), StartsWith("WRONGPASS"));
  EXPECT_EQ(client.ask("AUTH old"), "OK");
}

TEST(PasswordTest, DoesNotLockTheHostOut) {
  const Server server({.directives = {"requirepass secret"}});
  Client host = server.connect();
  EXPECT_EQ(host.call("INCR", "n").integer(), 1);
  EXPECT_EQ(host.call("RESET").string(), "RESET");
  EXPECT_EQ(host.call("INCR", "n").integer(), 2);
  EXPECT_EQ(host.call("AUTH", "secret").string(), "OK");
  EXPECT_THAT(SocketClient(server.port()).ask("GET n"), StartsWith("NOAUTH"));
}

}  // namespace
}  // namespace inlay::test
