#include "server/api/store/store_url.hpp"

#include <algorithm>
#include <charconv>
#include <filesystem>
#include <system_error>

#include "inlay/error.hpp"
#include "protocol/args.hpp"

namespace inlay::detail {
namespace {

[[noreturn]] void reject(std::string_view cause) {
  throw UsageError("malformed URL: " + std::string(cause));
}

std::string percent_decoded(std::string_view text) {
  std::string bytes;
  for (std::size_t i = 0; i < text.size(); ++i) {
    auto byte = static_cast<unsigned char>(text[i]);
    if (byte == '%') {
      const std::string_view hex = text.substr(i + 1, 2);
      if (std::from_chars(hex.data(), hex.data() + hex.size(), byte, 16).ptr - hex.data() != 2) {
        reject("in a path, write '%' as %25");
      }
      i += 2;
    }
    bytes += static_cast<char>(byte);
  }
  return bytes;
}

std::string folder_in(std::string_view text) {
  if (text.starts_with("//")) {
    const std::string_view host = text.substr(2, text.find('/', 2) - 2);
    if (!host.empty() && !is_keyword(host, "localhost")) {
      reject("a folder is on this machine: write file:/absolute/path or file:relative/path");
    }
    text.remove_prefix(2 + host.size());
  }
  if (text.find_first_of("?#") != std::string_view::npos) {
    reject("file: takes no parameters; in a path, write '?' as %3F and '#' as %23");
  }
  const std::string path = percent_decoded(text);
  if (path.empty()) reject("file: needs the path of a folder");
  if (path.find('\0') != std::string::npos) reject("the folder's path has a NUL");

  std::error_code error;
  std::string absolute = std::filesystem::absolute(path, error);
  if (error) throw StartError("cannot find the working folder: " + error.message());
  while (absolute.size() > 1 && absolute.ends_with('/')) absolute.pop_back();
  return absolute;
}

}  // namespace

StoreUrl StoreUrl::parse(std::string_view url) {
  // A URL that was read from a file often ends in a line break.
  constexpr std::string_view kBlanks = " \t\r\n";
  url.remove_prefix(std::min(url.find_first_not_of(kBlanks), url.size()));
  url = url.substr(0, url.find_last_not_of(kBlanks) + 1);

  const std::size_t colon = url.find(':');
  const std::string scheme = to_lower(url.substr(0, colon == std::string_view::npos ? 0 : colon));
  if (scheme == "file") return {Kind::file, folder_in(url.substr(colon + 1))};
  if (scheme == "memory") {
    if (colon + 1 < url.size()) reject("nothing may follow memory:");
    return {Kind::memory};
  }
  if (scheme.starts_with("redis") || scheme.starts_with("valkey") || scheme == "unix") {
    return {Kind::remote};
  }
  reject("it must start with file:, memory:, redis:// or unix://");
}

}  // namespace inlay::detail
