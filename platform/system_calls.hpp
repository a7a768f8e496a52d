#pragma once

// The system calls that Linux has a better form of than macOS. platform/linux/ and
// platform/portable/ each define them. As the calls do, they fail with a negative number or an
// empty descriptor, and set `errno`. Any thread may use them.

#include <poll.h>
#include <sys/stat.h>
#include <sys/types.h>

#include <chrono>
#include <ctime>
#include <functional>
#include <optional>
#include <span>
#include <string>

#include "platform/descriptor.hpp"

namespace inlay::detail {

// These two give a socket that is non-blocking and is closed on exec.
Descriptor open_stream_socket(int family);
Descriptor accept_connection(int listener);
// Frees a listener's port at once, though its descriptor stays open. A wait on it may not end.
void stop_accepting(int listener) noexcept;
void set_keepalive_idle(int socket, int seconds) noexcept;

// As `poll`. Without a timeout it waits for as long as it takes.
int poll_for(std::span<pollfd> watched, std::optional<std::chrono::nanoseconds> timeout);

// Returns once the file's data is on the disk itself.
int sync_file_data(int file);
// A hint, which does not wait.
void begin_writeback(int file, off_t offset, off_t size) noexcept;
// Gives an empty file `size` bytes of zeros that have their room on the disk.
int reserve_file_space(int file, off_t size);
timespec modification_time(const struct stat& status);
// A descriptor that stands for a folder, and is not for reading it.
Descriptor refer_to_folder(const std::string& path);

// Visits at least every open descriptor. It allocates nothing, so that it is safe in the child of a
// process that has threads.
void for_each_descriptor(const std::function<void(int)>& visit);

}  // namespace inlay::detail
