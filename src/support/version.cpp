#include "support/version.hpp"

#include <link.h>

#include <cstring>
#include <span>

#include "outboard/runtime.hpp"
#include "support/error.hpp"

/// The start of this library in memory, under the name that the linker gives it.
extern const ElfW(Ehdr) elf_header __asm__("__ehdr_start") __attribute__((visibility("hidden")));

namespace outboard {
namespace {

std::string_view find_build_id(std::string_view notes, std::size_t alignment) {
  const auto aligned = [&](std::size_t size) { return (size + alignment - 1) & ~(alignment - 1); };
  ElfW(Nhdr) note{};
  for (std::size_t at = 0; at + sizeof note <= notes.size();) {
    std::memcpy(&note, notes.data() + at, sizeof note);
    const std::size_t value = aligned(at + sizeof note + note.n_namesz);
    if (note.n_type == NT_GNU_BUILD_ID && notes.substr(at + sizeof note, 3) == "GNU") {
      return notes.substr(value, note.n_descsz);
    }
    at = aligned(value + note.n_descsz);
  }
  return {};
}

}  // namespace

std::string_view version() { return OUTBOARD_VERSION; }

std::string build_id() {
  // Through a volatile, so that the compiler does not take the header for the whole object.
  const char* volatile const image = reinterpret_cast<const char*>(&elf_header);
  const std::span segments(reinterpret_cast<const ElfW(Phdr)*>(image + elf_header.e_phoff),
                           elf_header.e_phnum);
  for (const auto& segment : segments) {
    if (segment.p_type != PT_NOTE) continue;
    const auto id = find_build_id({image + segment.p_vaddr, segment.p_memsz}, segment.p_align);
    if (!id.empty()) return std::string(id);
  }
  internal_error("the library was linked without a build id");
}

}  // namespace outboard
