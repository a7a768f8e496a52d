#include "platform/network_file_system.hpp"

#include <fmt/core.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <sys/vfs.h>

#include <algorithm>
#include <utility>

#include "platform/linux/system_table.hpp"

namespace inlay::detail {
namespace {

// Those that older or all versions of <linux/magic.h> lack are spelled out.
constexpr std::uint32_t kFuse = 0x65735546;
constexpr std::pair<std::uint32_t, std::string_view> kNetworkTypes[] = {
    {NFS_SUPER_MAGIC, "NFS"}, {SMB_SUPER_MAGIC, "SMB"},     {0xFF534D42, "SMB"},
    {0xFE534D42, "SMB"},      {V9FS_MAGIC, "9P"},           {AFS_SUPER_MAGIC, "AFS"},
    {AFS_FS_MAGIC, "AFS"},    {CODA_SUPER_MAGIC, "Coda"},   {0x00C36400, "Ceph"},
    {0x01161970, "GFS2"},     {OCFS2_SUPER_MAGIC, "OCFS2"}, {0x0BD00BD0, "Lustre"},
    {0x47504653, "GPFS"},     {0x786F4256, "vboxsf"},
};

// FUSE programs that keep their files on this machine. Any other may be a remote one.
constexpr std::string_view kLocalFuseTypes[] = {"fuseblk", "fuse.fuse-overlayfs", "fuse.gocryptfs",
                                                "fuse.encfs"};

std::string mount_type_of(int descriptor) {
  struct stat file{};
  if (::fstat(descriptor, &file) != 0) return "fuse";
  const std::string device = fmt::format("{}:{}", major(file.st_dev), minor(file.st_dev));
  for (const auto& fields : read_system_table("/proc/self/mountinfo")) {
    const auto dash = std::ranges::find(fields, "-");
    if (fields.size() > 2 && fields[2] == device && fields.end() - dash > 1) return dash[1];
  }
  return "fuse";
}

}  // namespace

std::optional<std::string> network_file_system(std::uint32_t magic, std::string_view mount_type) {
  for (const auto& [number, name] : kNetworkTypes) {
    if (number == magic) return std::string(name);
  }
  if (magic != kFuse || std::ranges::count(kLocalFuseTypes, mount_type) > 0) return std::nullopt;
  return std::string(mount_type);
}

std::optional<std::string> network_file_system_of(int descriptor) {
  struct statfs system{};
  if (::fstatfs(descriptor, &system) != 0) return std::nullopt;
  const auto magic = static_cast<std::uint32_t>(system.f_type);
  return network_file_system(magic, magic == kFuse ? mount_type_of(descriptor) : "");
}

}  // namespace inlay::detail
