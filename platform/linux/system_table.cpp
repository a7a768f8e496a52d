#include "platform/linux/system_table.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <string_view>

#include "platform/descriptor.hpp"

namespace inlay::detail {

std::vector<std::vector<std::string>> read_system_table(const std::string& path) {
  const Descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  std::vector<std::vector<std::string>> lines;
  std::array<char, 4096> buffer;
  char previous = '\n';
  for (ssize_t size = 0; file && (size = ::read(file.get(), buffer.data(), buffer.size())) > 0;) {
    for (const char c : std::string_view(buffer.data(), static_cast<std::size_t>(size))) {
      if (previous == '\n') lines.emplace_back();
      if (c != ' ' && c != '\n') {
        if (previous == ' ' || previous == '\n') lines.back().emplace_back();
        lines.back().back() += c;
      }
      previous = c;
    }
  }
  return lines;
}

}  // namespace inlay::detail
