#pragma once

// RDB values spelled byte by byte, for the layouts that Inlay reads and does not write.

#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

namespace inlay::detail {

// Bytes from pairs of hex digits and 'quoted text'.
std::string bytes(std::string_view spelling);
// These three give an RDB string: of any content, of elements that are split at spaces, and of
// each element's encoding and content.
std::string sized(std::string_view content);
std::string listpack(std::string_view elements);
std::string ziplist(std::initializer_list<std::string_view> elements);

// A stream's one block, at the ID 5-1: that entry, a deleted one, and one with other fields.
std::string stream_block(
    std::string_view elements = "2 1 1 f 0 2 0 0 a 4 3 1 0 b 4 0 2 -1 1 g c 6");
// As `bytes`, where each # stands for that ID, and each % for a time.
std::string with_ids(std::string_view spelling);

struct LayoutSample {
  std::string value;     // Its type's byte comes first.
  std::string contents;  // As SampleKeyspace describes it.
  std::string_view header = "REDIS0014";

  // With the key "k".
  std::string record() const { return value.front() + sized("k") + value.substr(1); }
};

std::vector<LayoutSample> layout_samples();

}  // namespace inlay::detail
