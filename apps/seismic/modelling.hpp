#pragma once

#include <filesystem>

namespace outboard::seismic {

/// `outboard seismic model`: checks the whole job, then models its shots and writes their files.
void run_modelling(const std::filesystem::path& job_file);

}  // namespace outboard::seismic
