#include "device/cpu/instruction_set.hpp"

#include <fmt/format.h>
#include <sys/auxv.h>

#include <array>
#include <cstring>

#include "support/files.hpp"
#include "support/text.hpp"

#if defined(__x86_64__)
#include <cpuid.h>
#endif

namespace outboard::cpu {

#if defined(__x86_64__)

namespace {

struct Registers {
  unsigned eax = 0, ebx = 0, ecx = 0, edx = 0;
};

/// All zero for a leaf that the processor does not have.
Registers cpuid(unsigned leaf, unsigned subleaf = 0) {
  Registers result;
  __get_cpuid_count(leaf, subleaf, &result.eax, &result.ebx, &result.ecx, &result.edx);
  return result;
}

std::string brand() {
  const std::array parts{cpuid(0x80000002), cpuid(0x80000003), cpuid(0x80000004)};
  std::array<char, sizeof parts + 1> text{};
  std::memcpy(text.data(), parts.data(), sizeof parts);
  const auto words = split(text.data(), " ");
  return words.empty() ? "x86-64" : fmt::format("{}", fmt::join(words, " "));
}

/// The vendor, family and model, and every register of feature bits that compilers read. The
/// registers left out differ from one core to the next.
std::array<unsigned, 16> identifying_registers() {
  const Registers basic = cpuid(1);
  const Registers structured = cpuid(7);
  const Registers structured_more = cpuid(7, 1);
  const Registers extended = cpuid(0x80000001);
  return {cpuid(0).ebx,        basic.eax,         basic.ecx,       basic.edx,
          structured.ebx,      structured.ecx,    structured.edx,  structured_more.eax,
          structured_more.edx, cpuid(0xd, 1).eax, cpuid(0x14).ebx, cpuid(0x19).ebx,
          cpuid(0x24).ebx,     extended.ecx,      extended.edx,    cpuid(0x80000008).ebx};
}

}  // namespace

void examine_instruction_set(Machine& machine) {
  machine.architecture = Machine::Architecture::x86_64;
  machine.model = brand();
  // These builtins also check that the operating system saves the wide registers.
  __builtin_cpu_init();
  if (__builtin_cpu_supports("avx512f")) {
    machine.vector_bytes = 64;
    machine.vector_registers = 32;
  } else {
    machine.vector_bytes = __builtin_cpu_supports("avx") ? 32 : 16;
    machine.vector_registers = 16;
  }
  machine.has_fma = __builtin_cpu_supports("fma");
  machine.fingerprint =
      fmt::format("x86-64 {} {:x}", machine.vector_bytes, fmt::join(identifying_registers(), " "));
}

#else

namespace {

/// The lines of /proc/cpuinfo that name the kinds of core.
std::string core_kinds() {
  std::string kinds;
  for (const auto& line : split(read_file("/proc/cpuinfo").value_or(""), "\n")) {
    for (const char* field : {"CPU implementer", "CPU variant", "CPU part", "cpu\t", "isa\t"}) {
      if (line.starts_with(field) && kinds.find(line) == std::string::npos) kinds += line + ';';
    }
  }
  return kinds;
}

}  // namespace

void examine_instruction_set(Machine& machine) {
#if defined(__aarch64__)
  machine.architecture = Machine::Architecture::aarch64;
  machine.model = "AArch64";
  machine.vector_bytes = 16;
  machine.vector_registers = 32;
  machine.has_fma = true;
#else
  machine.model = "unknown processor";
#endif
  machine.fingerprint = fmt::format("{} {:x} {:x} {}", machine.model, getauxval(AT_HWCAP),
                                    getauxval(AT_HWCAP2), core_kinds());
}

#endif

}  // namespace outboard::cpu
