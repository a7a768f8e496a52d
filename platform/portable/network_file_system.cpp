#include "platform/network_file_system.hpp"

#ifdef __APPLE__
#include <sys/mount.h>
#endif

namespace inlay::detail {

std::optional<std::string> network_file_system_of([[maybe_unused]] int descriptor) {
#ifdef __APPLE__
  struct statfs system{};
  if (::fstatfs(descriptor, &system) == 0 && (system.f_flags & MNT_LOCAL) == 0) {
    return system.f_fstypename;
  }
#endif
  return std::nullopt;
}

}  // namespace inlay::detail
