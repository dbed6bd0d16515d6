#include "device/cpu/module.hpp"

#include <dlfcn.h>
#include <link.h>
#include <sys/mman.h>

#include <atomic>
#include <span>

#include "support/error.hpp"
#include "support/files.hpp"
#include "support/lock.hpp"

namespace outboard::cpu {
namespace {

/// The C compiler may bring an OpenMP runtime of its own, whose threads outlive the module.
void keep_openmp_loaded(void* handle) {
  Dl_info library{};
  const void* function = dlsym(handle, "omp_get_thread_num");
  if (function == nullptr || dladdr(function, &library) == 0) return;
  void* runtime = dlopen(library.dli_fname, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE);
  if (runtime != nullptr) dlclose(runtime);
}

/// A masked load that wants none of its lanes never faults their page in, and is then many times
/// slower. The C compiler makes such loads of a kernel's constants.
void touch_constants(void* handle) {
  const link_map* library = nullptr;
  Dl_info loaded{};
  if (dlinfo(handle, RTLD_DI_LINKMAP, static_cast<void*>(&library)) != 0 ||
      dladdr(library->l_ld, &loaded) == 0)
    return;
  const auto* base = static_cast<const char*>(loaded.dli_fbase);
  const auto* header = static_cast<const ElfW(Ehdr)*>(loaded.dli_fbase);
  for (const auto& segment :
       std::span(reinterpret_cast<const ElfW(Phdr)*>(base + header->e_phoff), header->e_phnum)) {
    if (segment.p_type != PT_LOAD || segment.p_flags != PF_R) continue;
    for (std::size_t at = 0; at < segment.p_memsz; at += 1024) {
      [[maybe_unused]] const char byte =
          static_cast<const volatile char*>(base)[segment.p_vaddr + at];
    }
  }
}

void* load_file(const std::string& path) {
  // A fork in the middle of loading would leave the child's loader inconsistent.
  const auto lock = lock_tables();
  // Kernels refer to its functions weakly, and do without those that are missing.
  [[maybe_unused]] static void* const vector_maths = dlopen("libmvec.so.1", RTLD_NOW | RTLD_GLOBAL);
  void* handle = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (handle == nullptr) return nullptr;
  keep_openmp_loaded(handle);
  touch_constants(handle);
  return handle;
}

/// The loader takes equal paths for one library, and descriptors' numbers are reused. So each
/// path spells a serial number in binary, with "./" and "//".
std::string unique_path(const Descriptor& file) {
  static std::atomic<std::uint64_t> paths = 0;
  std::string path = "/proc/self/fd/";
  for (auto serial = ++paths; serial != 0; serial /= 2) path += serial % 2 == 1 ? "./" : "//";
  return path + std::to_string(file.number());
}

/// Works even if every folder is read-only or forbids execution.
void* load_from_memory(std::string_view image) {
  const Descriptor file(memfd_create("outboard-kernel", MFD_CLOEXEC));
  return file && file.write_all(image) ? load_file(unique_path(file)) : nullptr;
}

/// The last resort, where /proc is absent or memory files may not be executed.
void* load_through_temporary_file(std::string_view image) {
  const TemporaryFolder folder;
  write_atomically(folder / "kernel.so", image);
  if (void* handle = load_file(folder / "kernel.so")) return handle;
  fail(Error::Kind::environment, {}, "cannot load a compiled kernel: {}.", dlerror());
}

}  // namespace

Module::Module(std::string_view image, const std::string& copy) {
  if (!copy.empty()) handle_.reset(load_file(copy));
  if (!handle_) handle_.reset(load_from_memory(image));
  if (!handle_) handle_.reset(load_through_temporary_file(image));
}

void* Module::symbol(const char* name) const {
  void* address = dlsym(handle_.get(), name);
  if (address == nullptr) internal_error(fmt::format("a kernel lacks the symbol {}", name));
  return address;
}

void Module::Unload::operator()(void* handle) const {
  const auto lock = lock_tables();
  dlclose(handle);
}

}  // namespace outboard::cpu
