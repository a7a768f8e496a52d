#pragma once

// The lines of INFO that describe the data.

#include "server/core/engine.hpp"
#include "server/core/info_report.hpp"

namespace inlay::detail {

void report_memory(Engine& engine, InfoReport& report);
void report_expiry(Engine& engine, InfoReport& report);
void report_key_sizes(Engine& engine, InfoReport& report);

}  // namespace inlay::detail
