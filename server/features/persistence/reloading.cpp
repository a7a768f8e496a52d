// How a running server goes back to its files, as if it had been restarted.

#include <stdexcept>

#include "server/features/persistence/file_source.hpp"
#include "server/features/persistence/persistence.hpp"

namespace inlay::detail {

void Persistence::reload_snapshot(bool save_first) {
  const std::string path = data_.snapshot_path();
  if (save_first) {
    save_now();
  } else {
    finish_running_job();
    verify_snapshot(file_source(*data_.files().open(path, FileSystem::Mode::read)),
                    engine_.types());
    // The AOF holds changes that the file may lack.
    if (aof_.is_on()) aof_.require_rewrite();
  }
  Loader loader(engine_, scripting_, data_.files());
  loader.discard_loaded_data();
  // The file is the only copy until the load has ended, so it is not replaced by an empty one.
  save_flushed_data_ = false;
  dirty_at_save_ = engine_.dirty();
  check_jobs_soon();
  loaded_ = loader.load_snapshot_file(path);
}

void Persistence::reload_aof() {
  if (!aof_.is_on()) throw std::runtime_error("the AOF is off");
  finish_running_job();
  aof_.sync();
  make_aof_durable();
  AofFolder folder = data_.aof();
  read_aof_folder(folder);
  if (!folder.manifest()) throw std::runtime_error("the AOF has no manifest");

  const std::uint64_t unsaved = engine_.dirty() - dirty_at_save_;
  Loader loader(engine_, scripting_, data_.files());
  loader.discard_loaded_data();
  save_flushed_data_ = false;
  loaded_ = loader.load_aof_folder(folder, {}).counts;
  dirty_at_save_ = engine_.dirty() - unsaved;
}

}  // namespace inlay::detail
