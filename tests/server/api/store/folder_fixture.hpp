#pragma once

#include <gmock/gmock.h>

#include <string>

#include "inlay/store.hpp"
#include "tests/server/api/store/forked_process.hpp"
#include "tests/support/scratch_folder.hpp"

namespace inlay::test {

class FolderTest : public testing::Test {
 protected:
  static std::string info_field(const Store& store, const std::string& name) {
    const std::string info = store.call("INFO").string();
    const std::size_t start = info.find("\n" + name + ":") + name.size() + 2;
    return info.substr(start, info.find('\r', start) - start);
  }
  static pid_t owner_of(const Store& store) { return std::stoi(info_field(store, "process_id")); }
  static void await_blocked(const Store& store, int count) {
    ASSERT_TRUE(
        eventually([&] { return std::stoi(info_field(store, "blocked_clients")) == count; }));
  }

  ScratchFolder scratch_;
  std::string folder_ = scratch_.path() / "data";
  std::string url_ = "file:" + folder_;
};

template <class Failure>
auto throws_with(const std::string& text) {
  return testing::ThrowsMessage<Failure>(testing::HasSubstr(text));
}

// A ConnectionError that is not an OutcomeUnknown.
inline bool fails_for_certain(const std::function<void()>& call) {
  try {
    call();
  } catch (const OutcomeUnknown&) {
    return false;
  } catch (const ConnectionError&) {
    return true;
  }
  return false;
}

}  // namespace inlay::test
