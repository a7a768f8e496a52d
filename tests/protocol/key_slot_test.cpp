#include "protocol/key_slot.hpp"

#include <gtest/gtest.h>

namespace inlay::detail {
namespace {

TEST(KeySlotTest, IsTheKeysChecksum) {
  EXPECT_EQ(key_slot("123456789"), 0x31c3);
  EXPECT_EQ(key_slot("foo"), 12182);
  EXPECT_EQ(key_slot(""), 0);
}

TEST(KeySlotTest, OnlyTheFirstTagCountsUnlessItIsEmpty) {
  EXPECT_EQ(key_slot("a{foo}b{bar}"), key_slot("foo"));
  EXPECT_EQ(hash_tag("a{{b}}"), "{b");
  EXPECT_EQ(hash_tag("a{}{b}"), "a{}{b}");
  EXPECT_EQ(hash_tag("}a{b"), "}a{b");
}

}  // namespace
}  // namespace inlay::detail
