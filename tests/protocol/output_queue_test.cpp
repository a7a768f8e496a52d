#include "protocol/output_queue.hpp"

#include <gtest/gtest.h>

#include <array>
#include <memory>
#include <random>
#include <string>

#include "protocol/resp_writer.hpp"

namespace inlay::detail {
namespace {

SharedBytes shared(const std::string& text) {
  const auto owner = std::make_shared<const std::string>(text);
  return {*owner, owner};
}

std::string drain(OutputQueue& queue) {
  std::string text;
  while (!queue.empty()) {
    std::array<std::string_view, 3> runs;
    const std::size_t before = text.size();
    for (const std::string_view run : std::span(runs).first(queue.front(runs))) text += run;
    queue.consume(text.size() - before);
  }
  return text;
}

TEST(OutputQueueTest, MatchesAString) {
  std::mt19937 random(1);
  for (int round = 0; round < 200; ++round) {
    OutputQueue queue;
    std::string model;
    for (int step = 0; step < 30; ++step) {
      const std::string text = std::to_string(random());
      const std::size_t before = model.size();
      const std::size_t part = random() % (before / 2 + 1);
      const auto append = [&] {
        random() % 2 == 0 ? queue.copied().append(text) : queue.append(shared(text));
      };
      switch (random() % 5) {
        case 0:
          append();
          append();
          queue.truncate(before);
          break;
        case 1:
          queue.consume(part);
          model.erase(0, part);
          break;
        case 2: {
          OutputQueue target;
          queue.move_front(part, target);
          ASSERT_EQ(drain(target), model.substr(0, part));
          model.erase(0, part);
          break;
        }
        default: append(); model += text;
      }
      ASSERT_EQ(queue.size(), model.size());
    }
    ASSERT_EQ(drain(queue), model);
  }
}

TEST(OutputQueueTest, LetsGoOfSharedBytesOnceTheyAreConsumed) {
  const SharedBytes bytes = shared("value");
  OutputQueue queue;
  queue.append(bytes);
  queue.copied().append("rest");
  queue.consume(4);
  EXPECT_EQ(bytes.owner.use_count(), 2);
  queue.consume(1);
  EXPECT_EQ(bytes.owner.use_count(), 1);
}

TEST(SharingRespWriterTest, SharedBytesCountTowardsTheCapAndAreTakenBack) {
  const SharedBytes bytes = shared("0123456789");
  RespWriter writer(RespWriter::Sharing::refer);
  writer.set_reply_limit(30);
  writer.shared_bulk(bytes);
  writer.begin_reply();
  writer.array(2);
  writer.shared_bulk(bytes);
  EXPECT_THROW(writer.shared_bulk(bytes), ReplyTooLarge);
  writer.discard_reply();
  EXPECT_EQ(bytes.owner.use_count(), 2);
  EXPECT_EQ(drain(writer.output()), "$10\r\n0123456789\r\n");
}

}  // namespace
}  // namespace inlay::detail
