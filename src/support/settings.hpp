#pragma once

#include <string>

namespace outboard {

/// The present value of an environment variable. Unset and empty are the same.
std::string environment(const char* name);

/// The absolute path of the kernel cache: `OUTBOARD_CACHE_DIR`, else `outboard` in the user's XDG
/// cache folder. It need not exist. Empty for a user with no home.
std::string cache_folder();

}  // namespace outboard
