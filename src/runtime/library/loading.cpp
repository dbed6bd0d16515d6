#include "runtime/library/loading.hpp"

#include <dlfcn.h>
#include <link.h>

#include <algorithm>

#include "support/error.hpp"
#include "support/join.hpp"

namespace outboard::library {

void* Library::find(const std::string& symbol) const {
  return handle != nullptr ? dlsym(handle, symbol.c_str()) : nullptr;
}

std::vector<Library> loaded_libraries(const std::vector<std::string_view>& words) {
  std::vector<std::string> paths;
  dl_iterate_phdr(
      [](dl_phdr_info* object, std::size_t /*size*/, void* list) {
        static_cast<std::vector<std::string>*>(list)->emplace_back(object->dlpi_name);
        return 0;
      },
      &paths);
  std::vector<Library> found;
  for (const std::string& path : paths) {
    const std::string file = path.substr(path.rfind('/') + 1);
    const auto in_name = [&](std::string_view word) { return file.find(word) != file.npos; };
    if (file.starts_with("lib") && std::ranges::any_of(words, in_name)) {
      found.push_back({dlopen(path.c_str(), RTLD_LAZY | RTLD_NOLOAD)});
    }
  }
  return found;
}

Library load_library(const std::string& file) { return {dlopen(file.c_str(), RTLD_NOW)}; }

void missing_library(std::string_view name, const std::vector<std::string>& files,
                     std::string_view package) {
  fail(Error::Kind::environment, {},
       "this needs {}, and {} could not be loaded.\nInstall it: on Debian and Ubuntu the package "
       "is {}.",
       name, join(files, " or ", [](const std::string& file) { return file; }), package);
}

}  // namespace outboard::library
