// A shop cancels the orders that are not paid in time, though it restarts meanwhile.
//
//   unpaid_orders FOLDER

#include <chrono>
#include <exception>
#include <inlay/recipes.hpp>
#include <inlay/server.hpp>
#include <iostream>
#include <string>

namespace {

using namespace std::chrono_literals;

// A real shop would allow half an hour.
constexpr auto kTimeToPay = 500ms;

class Shop {
 public:
  explicit Shop(const std::string& folder)
      : server_({.listen = false, .dir = folder, .appendonly = true}) {}

  // The job comes first: a crash in between then leaves a job with nothing to do, rather than an
  // order that nothing will ever cancel.
  void place(const std::string& order) {
    deadlines_.schedule(order, kTimeToPay);
    if (const inlay::Reply reply = client_.call("SET", order, "unpaid"); reply.is_error()) {
      throw inlay::Error(reply.string());
    }
  }

  bool pay(const std::string& order) { return settle(order, "paid"); }

  void cancel_unpaid_orders() {
    while (deadlines_.size() > 0) {
      if (auto job = deadlines_.take(5s)) {
        settle(job->payload, "cancelled");
        deadlines_.ack(*job);
      }
    }
  }

  std::string state(const std::string& order) { return client_.call("GET", order).string(); }

 private:
  // One atomic step, so a payment and a cancellation cannot both win, and a job that is delivered
  // twice does no harm.
  bool settle(const std::string& order, const std::string& outcome) {
    constexpr auto kScript = R"(
      if redis.call('GET', KEYS[1]) ~= 'unpaid' then return 0 end
      redis.call('SET', KEYS[1], ARGV[1])
      return 1)";
    return client_.call("EVAL", kScript, 1, order, outcome).integer() == 1;
  }

  inlay::Server server_;
  // To move to Redis: inlay::Client::connect("redis://host:6379")
  inlay::Client client_ = server_.connect();
  inlay::DelayQueue deadlines_{client_, "orders"};
};

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 2) {
    std::cerr << "usage: unpaid_orders FOLDER\n";
    return 2;
  }
  const auto orders = {"order:10086", "order:10087", "order:10088"};
  {
    Shop shop(argv[1]);
    for (const char* order : orders) shop.place(order);
    shop.pay("order:10087");
    std::cout << "Three orders are placed, and one is paid. Restarting.\n";
  }
  Shop shop(argv[1]);
  shop.cancel_unpaid_orders();
  for (const char* order : orders) std::cout << order << " is " << shop.state(order) << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
