#include "program/export/identifiers.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <array>

#include "support/error.hpp"
#include "support/text.hpp"

namespace outboard::program::exporting {
namespace {

/// Fortran allows 63, and the names of types and helpers are made from this one.
constexpr std::size_t longest_library_name = 40;
constexpr std::size_t longest_stem = 58;

// Each list is of words between spaces.

/// The keywords of C23 and C++20, and the macros that a caller is likely to have.
constexpr std::string_view in_c =
    " alignas alignof and and_eq asm auto bitand bitor bool break case catch char class co_await "
    "co_return co_yield compl concept const const_cast consteval constexpr constinit continue "
    "decltype default delete do double dynamic_cast else enum explicit export extern false float "
    "for friend goto if inline int long mutable namespace new noexcept not not_eq nullptr operator "
    "or or_eq private protected public register reinterpret_cast requires restrict return short "
    "signed sizeof static static_assert static_cast struct switch template this thread_local throw "
    "true try typedef typeid typename typeof typeof_unqual union unsigned using virtual void "
    "volatile while xor xor_eq "
    "assert complex errno i386 imaginary linux offsetof stderr stdin stdout unix "
    "BUFSIZ EOF FILE I INFINITY NAN NULL ";

/// What the procedure in Fortran uses besides its arguments and names that start with "ob_".
constexpr std::string_view in_procedure =
    " c_bool c_double c_double_complex c_float c_float_complex c_funloc c_loc c_null_ptr transfer ";

/// Fortran reserves no word, but a function of such a name is a trap for its callers. The last are
/// the intrinsics that the module uses.
constexpr std::string_view in_fortran =
    " abstract allocatable allocate associate backspace bind block call case character class close "
    "common complex contains contiguous continue critical cycle data deallocate dimension do "
    "elemental else elseif elsewhere end enddo endfile endif entry enum enumerator equivalence "
    "exit "
    "extends external forall format function goto if implicit import include inquire integer "
    "intent interface intrinsic logical module namelist none nullify only open optional parameter "
    "pause pointer print private procedure program protected public pure read real recursive "
    "result "
    "return rewind save select sequence stop submodule subroutine target then type use value "
    "volatile where while write "
    "allocated associated iso_c_binding lbound shape size ";

/// CMake's own targets, the libraries that an export links, and names that the C library defines.
constexpr std::string_view in_builds =
    " all all_build clean depend edit_cache help install package package_source preinstall "
    "rebuild_cache run_tests test zero_check c m dl rt blas cudart gomp opencl pthread "
    "main fd_set uint ulong ushort va_list ";

/// The export's folder is searched for headers before the system's, so its own would hide one of
/// these: those of C and POSIX, those that glibc's include, and those that exports use.
constexpr std::string_view in_headers =
    " aio alloca cpio ctype dirent dlfcn endian features fenv fmtmsg fnmatch ftw glob grp iconv "
    "inttypes iso646 langinfo libgen libintl limits locale math monetary mqueue ndbm netdb "
    "nl_types pwd regex sched search semaphore setjmp spawn stdalign stdarg stdatomic stdbit "
    "stdbool stdckdint stddef stdint stdio stdlib stdnoreturn string strings syslog tar termios "
    "tgmath threads uchar unistd utmpx wchar wctype wordexp cuda cuda_runtime fftw3 fftw3f "
    "lapack openacc ";

bool is_in(std::string_view list, const std::string& word) {
  return list.find(" " + word + " ") != std::string_view::npos;
}

bool is_lower(char c) { return c >= 'a' && c <= 'z'; }
bool is_upper(char c) { return c >= 'A' && c <= 'Z'; }
bool is_letter(char c) { return is_lower(c) || is_upper(c); }
bool is_plain(char c) { return is_letter(c) || (c >= '0' && c <= '9') || c == '_'; }

std::string lowered(std::string text) {
  for (char& c : text) c = is_upper(c) ? static_cast<char>(c - 'A' + 'a') : c;
  return text;
}

bool is_in_c_library(const std::string& name) {
  return std::ranges::any_of(std::array{"libc.so.6", "libm.so.6"}, [&](const char* file) {
    void* const library = dlopen(file, RTLD_LAZY | RTLD_NOLOAD);
    if (library == nullptr) return false;
    const bool is_there = dlsym(library, name.c_str()) != nullptr;
    dlclose(library);
    return is_there;
  });
}

/// As the types and limits of <stdint.h> are.
bool is_like_stdint(const std::string& name) {
  const auto starts = [&](const char* start) { return name.starts_with(start); };
  return (name.ends_with("_t") &&
          std::ranges::any_of(std::array{"int8", "int16", "int32", "int64", "uint", "size_",
                                         "ptrdiff_", "char", "wchar_"},
                              starts)) ||
         (std::ranges::none_of(name, is_lower) &&
          (name.ends_with("_MAX") || name.ends_with("_MIN") || name.ends_with("_WIDTH")));
}

std::string fault_of(const std::string& name) {
  const std::string lower = lowered(name);
  if (name.empty() || !is_letter(name[0]) || !std::ranges::all_of(name, is_plain))
    return "it must be an ASCII letter, and then letters, digits and underscores";
  if (name.size() > longest_library_name)
    return fmt::format("it has more than {} characters", longest_library_name);
  if (is_in(in_c, name) || is_like_stdint(name) || name.ends_with("_t"))
    return "C or C++ reserves it";
  if (is_in(in_fortran, lower) || is_in(in_procedure, lower)) return "it has a meaning in Fortran";
  if (is_in(in_builds, lower) || is_in_c_library(name))
    return "the C library or CMake has a use for it";
  if (is_in(in_headers, lower)) return "a system's header or library has that name";
  for (const char* const prefix : {"ob_", "c_", "omp_", "acc_"}) {
    if ((lower + "_").starts_with(prefix)) return fmt::format("the prefix {} is taken", prefix);
  }
  return "";
}

}  // namespace

void check_library_name(const std::string& name) {
  if (const std::string fault = fault_of(name); !fault.empty())
    fail(Error::Kind::value, {}, "export: the name cannot be {}: {}.", in_quotes(name), fault);
}

std::string Scope::operator()(std::string_view hint) {
  std::string stem;
  for (const char c : hint) {
    if (is_plain(c) && c != '_')
      stem += c;
    else if (!stem.empty() && stem.back() != '_')
      stem += '_';
  }
  if (stem.empty()) stem = "item";
  if (!is_letter(stem[0]) || lowered(stem).starts_with("ob_")) stem = "item_" + stem;
  stem.resize(std::min(stem.size(), longest_stem));
  if (is_in(in_c, stem) || is_in(in_procedure, lowered(stem)) || is_like_stdint(stem)) stem += '_';
  std::string name = stem;
  for (int number = 2; !taken_.insert(lowered(name)).second; ++number)
    name = fmt::format("{}{}{}", stem, stem.ends_with('_') ? "" : "_", number);
  return name;
}

std::string for_comment(std::string_view text) {
  std::string plain;
  for (const char c : text) {
    const char last = plain.empty() ? '*' : plain.back();
    if ((c == '/' && last == '*') || (c == '*' && last == '/') || (c == '?' && last == '?'))
      plain += ' ';
    plain += c >= ' ' && c <= '~' && c != '\\' ? c : '_';
  }
  return plain;
}

}  // namespace outboard::program::exporting
