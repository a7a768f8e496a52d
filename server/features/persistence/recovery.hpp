#pragma once

// Decides which of a data folder's files a server starts from, and what happens when they are
// damaged. It deletes nothing, never starts empty while there is data, and never takes the older
// of the snapshot and the AOF.

#include <cstdint>
#include <string>

#include "server/features/persistence/data_folder.hpp"
#include "server/features/persistence/loading.hpp"

namespace inlay::detail {

enum class DataSource : std::uint8_t { nothing, snapshot, aof_folder, single_aof };

struct RecoveredData {
  DataSource source = DataSource::nothing;
  LoadCounts counts;
};

// Throws an error that names the file, the offset and how to recover.
RecoveredData recover_data(Engine& engine, Scripting& scripting, DataFolder& folder);

// Renames a file or a folder so that no start reads it again.
void set_aside(Engine& engine, FileSystem& files, const std::string& path);

}  // namespace inlay::detail
