// The code of docs/embedding.md. Its one argument is a folder to keep data in.

#undef NDEBUG
#include <cassert>
#include <chrono>
#include <filesystem>
#include <inlay/server.hpp>
#include <iostream>
#include <optional>
#include <string>
#include <thread>
#include <vector>

namespace {

using namespace std::chrono_literals;

std::int64_t count_a_start(const std::string& folder) {
  const inlay::Server server({
      .listen = false,
      .dir = folder,
      .appendonly = true,
      .directives = {"maxmemory 64mb", "appendfsync always"},
      .log = [](inlay::LogLevel, std::string_view line) { std::clog << line << '\n'; },
  });
  return server.connect().call("INCR", "starts").integer();
}

void read_replies(inlay::Client& client) {
  assert(client.call("ZADD", "scores", 12.5, "ada", 9, "bob").integer() == 2);
  assert(client.call("ZSCORE", "scores", "ada").real() == 12.5);
  assert(client.call("ZRANGE", "scores", 0, -1).array()[0].string() == "bob");
  assert(client.call("GET", "missing").is_nil());

  const inlay::Reply refusal = client.call("INCR", "scores");
  assert(refusal.is_error() && refusal.string().starts_with("WRONGTYPE"));
}

void run_a_transaction(inlay::Client& client) {
  const std::vector<inlay::Reply> replies =
      client.pipeline({{"MULTI"}, {"DECRBY", "from", "5"}, {"INCRBY", "to", "5"}, {"EXEC"}});
  assert(replies.back().to_string() == "[-5, 5]");
}

void hand_work_to_a_thread(const inlay::Server& server, inlay::Client& client) {
  client.call("SUBSCRIBE", "done");

  const std::jthread worker([&server] {
    inlay::Client own = server.connect();
    const inlay::Reply job = own.call("BLPOP", "jobs", 0);  // Blocks this thread alone.
    own.call("PUBLISH", "done", job.array()[1].string());
  });
  server.connect().call("RPUSH", "jobs", "resize");

  const std::optional<inlay::Reply> message = client.receive(10s);
  assert(message && message->array()[2].string() == "resize");
}

bool outlive_the_server() {
  std::optional<inlay::Server> server(std::in_place);
  inlay::Client client = server->connect();
  server.reset();
  try {
    client.call("PING");
  } catch (const inlay::ConnectionError& error) {
    return error.what() == std::string("the server has stopped");
  }
  return false;
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 2) {
    std::cerr << "usage: embedding FOLDER\n";
    return 2;
  }
  std::filesystem::create_directories(argv[1]);
  const std::int64_t starts = count_a_start(argv[1]);
  assert(count_a_start(argv[1]) == starts + 1);

  const inlay::Server server;
  inlay::Client client = server.connect();
  read_replies(client);
  run_a_transaction(client);
  hand_work_to_a_thread(server, client);
  assert(outlive_the_server());
}
