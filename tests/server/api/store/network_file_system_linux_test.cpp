#include <gtest/gtest.h>

#include "platform/network_file_system.hpp"

namespace inlay::test {
namespace {

TEST(NetworkFileSystemTest, TellsRemoteFileSystemsFromLocalOnes) {
  constexpr std::uint32_t kNfs = 0x6969, kSmb2 = 0xFE534D42, kExt4 = 0xEF53, kFuse = 0x65735546;
  EXPECT_EQ(detail::network_file_system(kNfs, ""), "NFS");
  EXPECT_EQ(detail::network_file_system(kSmb2, ""), "SMB");
  EXPECT_EQ(detail::network_file_system(kFuse, "fuse.sshfs"), "fuse.sshfs");
  EXPECT_EQ(detail::network_file_system(kFuse, "fuse.fuse-overlayfs"), std::nullopt);
  EXPECT_EQ(detail::network_file_system(kExt4, ""), std::nullopt);
}

}  // namespace
}  // namespace inlay::test
