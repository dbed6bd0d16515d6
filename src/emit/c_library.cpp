#include "emit/c_library.hpp"

#include <fmt/core.h>

#include <array>
#include <ranges>
#include <utility>
#include <vector>

#include "emit/abi.hpp"
#include "ir/ops.hpp"
#include "support/join.hpp"

namespace outboard::emit {
namespace {

using namespace ir;

constexpr std::string_view preamble = R"(#ifndef __has_builtin
#define __has_builtin(name) 0
#endif
#define OB_INLINE static inline __attribute__((always_inline))
#define OB_OUTLINE static __attribute__((noinline, unused))
)";

constexpr std::string_view select_macro = R"(#define SELECT(mask, a, b) ({ \
  typedef __typeof__((b) < (b)) bits; \
  const bits chosen = __builtin_convertvector(mask, bits); \
  (__typeof__(b))(((bits)(a) & chosen) | ((bits)(b) & ~chosen)); })
)";

constexpr std::string_view denormal_control = R"(OB_INLINE int64_t ob_flush_denormals(void) {
  int64_t mode = 0;
#if defined(__SSE2__)
  mode = __builtin_ia32_stmxcsr();
  __builtin_ia32_ldmxcsr(mode | 0x8040);
#elif defined(__aarch64__)
  __asm__ volatile("mrs %0, fpcr" : "=r"(mode));
  __asm__ volatile("msr fpcr, %0" : : "r"(mode | 1 << 24) : "memory");
#endif
  return mode;
}
OB_INLINE void ob_restore_mode(int64_t mode) {
#if defined(__SSE2__)
  __builtin_ia32_ldmxcsr(mode);
#elif defined(__aarch64__)
  __asm__ volatile("msr fpcr, %0" : : "r"(mode) : "memory");
#endif
}
)";

// A waiting thread soon yields, since the one that it waits for may need its core.
constexpr std::string_view threads = R"(int sched_yield(void);
int omp_get_thread_num(void);
int omp_get_num_threads(void);
typedef struct { _Alignas(64) int64_t stage; } ob_progress;
OB_INLINE void ob_signal(ob_progress *progress, int64_t stage) {
  __atomic_store_n(&progress->stage, stage, __ATOMIC_RELEASE);
}
OB_OUTLINE void ob_await(ob_progress *progress, int64_t stage) {
  for (int64_t tries = 0; __atomic_load_n(&progress->stage, __ATOMIC_ACQUIRE) < stage; ++tries) {
    if (tries > 200) sched_yield();
#if defined(__SSE2__)
    __builtin_ia32_pause();
#endif
  }
}
typedef struct { _Alignas(64) int64_t failed_at; int failure, finished; char busy; } ob_team;
OB_INLINE int ob_overtaken(ob_team *team, int64_t number) {
  return __builtin_expect(__atomic_load_n(&team->failed_at, __ATOMIC_RELAXED) < number, 0);
}
OB_OUTLINE void ob_abandon(ob_team *team, int64_t number, int failure) {
  while (__atomic_test_and_set(&team->busy, __ATOMIC_ACQUIRE)) sched_yield();
  if (number < team->failed_at) {
    __atomic_store_n(&team->failed_at, number, __ATOMIC_RELAXED);
    team->failure = failure;
  }
  __atomic_clear(&team->busy, __ATOMIC_RELEASE);
}
typedef struct { int64_t first, end; int visited; } ob_claim;
OB_OUTLINE int ob_claim_next(ob_claim *claim, int64_t count,
                                                   ob_progress *taken) {
  const int threads = omp_get_num_threads();
  for (; claim->visited < (taken ? threads : 1); ++claim->visited) {
    const int owner = (omp_get_thread_num() + claim->visited) % threads;
    const int64_t extra = count % threads, share = count / threads + (owner < extra);
    const int64_t first = count / threads * owner + (owner < extra ? owner : extra);
    const int64_t run = taken ? share / 32 + 1 : share;
    if (taken && __atomic_load_n(&taken[owner].stage, __ATOMIC_RELAXED) >= share) continue;
    const int64_t done = taken ? __atomic_fetch_add(&taken[owner].stage, run, __ATOMIC_RELAXED) : 0;
    claim->first = first + done;
    claim->end = first + (done + run < share ? done + run : share);
    claim->visited += done + run >= share;
    return 1;
  }
  return 0;
}
OB_OUTLINE void ob_join(const ob_runtime *runtime, ob_team *team) {
  __atomic_add_fetch(&team->finished, 1, __ATOMIC_RELAXED);
  while (omp_get_thread_num() == 0 &&
         __atomic_load_n(&team->finished, __ATOMIC_RELAXED) < omp_get_num_threads() &&
         !runtime->poll(runtime->context)) sched_yield();
}
)";

/// One instruction for a real vector operator. `$` stands for "s" or "d", `@` for "4sf" or "2df".
struct Builtin {
  OpCode code;
  int bytes;  ///< 0 for any width.
  std::string_view condition;
  std::string_view name;
  std::string_view arguments;
};

constexpr auto builtins = std::to_array<Builtin>({
    {OpCode::fma, 0, "__clang__", "__builtin_elementwise_fma", "a, b, c"},
    {OpCode::fma, 64, "__AVX512F__", "__builtin_ia32_vfmaddp$512_mask", "a, b, c, -1, 4"},
    {OpCode::fma, 32, "__FMA__", "__builtin_ia32_vfmaddp$256", "a, b, c"},
    {OpCode::fma, 16, "__FMA__", "__builtin_ia32_vfmaddp$", "a, b, c"},
    {OpCode::fma, 16, "__aarch64__", "__builtin_aarch64_fmav@", "a, b, c"},
    {OpCode::sqrt, 0, "__clang__", "__builtin_elementwise_sqrt", "a"},
    {OpCode::sqrt, 64, "__AVX512F__", "__builtin_ia32_sqrtp$512_mask", "a, a, -1, 4"},
    {OpCode::sqrt, 32, "__AVX__", "__builtin_ia32_sqrtp$256", "a"},
    {OpCode::sqrt, 16, "__SSE2__", "__builtin_ia32_sqrtp$", "a"},
    {OpCode::sqrt, 16, "__aarch64__", "__builtin_aarch64_sqrtv@", "a"},
});

std::string replaced(std::string_view pattern, char mark, std::string_view with) {
  std::string text;
  for (const char c : pattern) text += c == mark ? with : std::string_view(&c, 1);
  return text;
}

std::string suffix(CType type) {
  const std::string_view name = info(type.element).name;
  return type.lanes == 1 ? std::string(name) : fmt::format("{}x{}", name, type.lanes);
}

std::string numbers_from(int first, int count) {
  return join(std::views::iota(first, first + count), ", ",
              [](int i) { return std::to_string(i); });
}

/// Builds a chain of `#if` from the alternatives that apply, ending in code that always works.
class Alternatives {
 public:
  void add(std::string_view macro, std::string_view builtin, std::string_view code) {
    text_ += fmt::format("#{} defined({}) && __has_builtin({})\n  {}\n",
                         text_.empty() ? "if" : "elif", macro, builtin, code);
  }
  [[nodiscard]] std::string otherwise(std::string_view code) const {
    return text_.empty() ? fmt::format("  {}", code)
                         : fmt::format("{}#else\n  {}\n#endif", text_, code);
  }

 private:
  std::string text_;
};

}  // namespace

CLibrary::CLibrary() : text_(std::string(abi_in_c) + std::string(preamble)) {}

std::string CLibrary::define(std::string name, std::string_view definition) {
  if (defined_.insert(name).second) text_ += definition;
  return name;
}

std::string CLibrary::function(std::string name, std::string_view result,
                               std::string_view parameters, std::string_view body) {
  const std::string definition =
      fmt::format("OB_INLINE {} {}({}) {{\n{}\n}}\n", result, name, parameters, body);
  return define(std::move(name), definition);
}

std::string CLibrary::type(CType type) {
  if (type.lanes == 1) return std::string(info(type.element).c_name);
  if (type.element == Type::boolean) type.element = Type::i32;
  return define(suffix(type), fmt::format("typedef {} {} __attribute__((vector_size({})));\n",
                                          info(type.element).c_name, suffix(type), type.bytes()));
}

std::string CLibrary::unaligned_type(CType vector) {
  const std::string name = type(vector) + "u";
  return define(name, fmt::format("typedef {} {} __attribute__((aligned({})));\n", type(vector),
                                  name, info(vector.element).bytes));
}

std::string CLibrary::operation(OpCode code, CType operand) {
  const OpInfo& row = info(code);
  std::string name = fmt::format("ob_{}_{}", row.name, suffix(operand));
  if (defined_.contains(name)) return name;
  const std::string_view letters = std::string_view("abc").substr(0, row.arity);
  const std::string parameters = join(letters, ", ", [&](char letter) {
    const bool is_test = row.signature == Signature::choice && letter == 'a';
    return type({is_test ? Type::boolean : operand.element, operand.lanes}) + ' ' + letter;
  });
  const bool single = operand.element == Type::f32;
  if (operand.lanes == 1) {
    const std::string_view formula = is_real(operand.element) ? row.c.real : row.c.integer;
    return function(name, type(operand), parameters,
                    fmt::format("  return {};", replaced(formula, '$', single ? "f" : "")));
  }
  if (!row.c.vector.empty()) {
    define("SELECT", select_macro);
    return function(name, type(operand), parameters, fmt::format("  return {};", row.c.vector));
  }
  Alternatives code_for;
  for (const Builtin& builtin : builtins) {
    if (builtin.code != code || (builtin.bytes != 0 && builtin.bytes != operand.bytes())) continue;
    const std::string called =
        replaced(replaced(builtin.name, '$', single ? "s" : "d"), '@', single ? "4sf" : "2df");
    code_for.add(builtin.condition, called,
                 fmt::format("return {}({});", called, builtin.arguments));
  }
  const std::string by_lane =
      fmt::format("for (int i = 0; i < {}; ++i) a[i] = {}({});\n  return a;", operand.lanes,
                  operation(code, operand.scalar()),
                  join(letters, ", ", [](char letter) { return fmt::format("{}[i]", letter); }));
  return function(name, type(operand), parameters, code_for.otherwise(by_lane));
}

std::string CLibrary::broadcast(CType vector) {
  const std::vector<std::string> lanes(vector.lanes, vector.element == Type::boolean ? "-a" : "a");
  return function("ob_broadcast_" + suffix(vector), type(vector), type(vector.scalar()) + " a",
                  fmt::format("  return ({}){{{}}};", type(vector), join(lanes, ", ")));
}

std::string CLibrary::ramp(int lanes) {
  const CType vector{Type::i64, lanes};
  return function(
      "ob_ramp_" + suffix(vector), type(vector), "int64_t first",
      fmt::format("  return ({}){{{}}} + first;", type(vector), numbers_from(0, lanes)));
}

std::string CLibrary::shift(CType vector, int by) {
  const std::string name = type(vector);
  const std::string lanes = numbers_from(by, vector.lanes);
  const bool narrow = info(vector.element).bytes == 4;
  Alternatives code_for;
  if (vector.bytes() == 64) {
    // GCC would make a general permutation of this, which ties up a register for each distance.
    code_for.add(
        "__AVX512F__", "__builtin_ia32_alignd512_mask",
        fmt::format("return ({0})__builtin_ia32_alignd512_mask(({1})b, ({1})a, {2}, ({1})b, -1);",
                    name, type({Type::i32, 16}), narrow ? by : 2 * by));
  }
  code_for.add("__GNUC__", "__builtin_shufflevector",
               fmt::format("return __builtin_shufflevector(a, b, {});", lanes));
  const std::string indices = type({narrow ? Type::i32 : Type::i64, vector.lanes});
  return function(fmt::format("ob_shift{}_{}", by, suffix(vector)), name,
                  fmt::format("{0} a, {0} b", name),
                  code_for.otherwise(
                      fmt::format("return __builtin_shuffle(a, b, ({}){{{}}});", indices, lanes)));
}

std::string CLibrary::masked_store(CType vector) {
  Alternatives code_for;
  if (vector.bytes() == 64 && is_real(vector.element)) {
    const std::string builtin =
        fmt::format("__builtin_ia32_storeup{}512_mask", vector.element == Type::f32 ? 's' : 'd');
    code_for.add("__AVX512F__", builtin, builtin + "(p, a, mask);");
  }
  const std::string portable = fmt::format(
      "if (__builtin_expect(mask == {}, 1)) *({} *)p = a;\n"
      "  else for (int i = 0; i < {}; ++i) if (mask >> i & 1) p[i] = a[i];",
      (1 << vector.lanes) - 1, type(vector), vector.lanes);
  return function("ob_store_" + suffix(vector), "void",
                  fmt::format("{} *p, {} a, unsigned mask", type(vector.scalar()), type(vector)),
                  code_for.otherwise(portable));
}

void CLibrary::need_denormal_control() { define("ob_flush_denormals", denormal_control); }

void CLibrary::need_threads() { define("ob_progress", threads); }

}  // namespace outboard::emit
