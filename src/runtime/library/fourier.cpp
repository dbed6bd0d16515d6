#include "runtime/library/fourier.hpp"

#include <cmath>
#include <list>
#include <new>
#include <string>
#include <tuple>

#include "runtime/library/loading.hpp"
#include "runtime/library/threads.hpp"
#include "support/error.hpp"
#include "support/lock.hpp"

namespace outboard::library {
namespace {

// From FFTW's manual: "Guru Interface", and "New-array Execute Functions".
struct Dimension {
  std::ptrdiff_t length;
  std::ptrdiff_t input_stride;
  std::ptrdiff_t output_stride;
};
/// `FFTW_ESTIMATE`. Measuring would take seconds, and let timing choose the rounding.
constexpr unsigned estimate = 1U << 6;
/// A plan serves any arrays that are aligned as those it was made for, in this many bytes.
constexpr std::uintptr_t plan_alignment = 16;

struct Fftw {
  void* plan;
  void (*execute)(void* plan, void* from, void* to);
  void (*destroy)(void* plan);
};

template <class From, class To>
Fftw load_fftw() {
  const bool single = sizeof(RealOf<From>) == 4;
  const std::string file = single ? "libfftw3f.so.3" : "libfftw3.so.3";
  const SharedLibrary library = load_library(file);
  const auto find = [&](const std::string& name) {
    void* address = library.find((single ? "fftwf_" : "fftw_") + name);
    if (address != nullptr) return address;
    missing_library("FFTW", {file}, single ? "libfftw3-single3" : "libfftw3-double3");
  };
  const std::string kind = !is_complex<From> ? "dft_r2c" : !is_complex<To> ? "dft_c2r" : "dft";
  return {find("plan_guru64_" + kind),
          reinterpret_cast<decltype(Fftw::execute)>(find("execute_" + kind)),
          reinterpret_cast<decltype(Fftw::destroy)>(find("destroy_plan"))};
}

/// Contiguous rows that are aligned for any vector, and do not share cache sets.
template <class T>
class Rows : public Matrix<T> {
 public:
  Rows(std::int64_t count, std::int64_t length)
      : Matrix<T>{nullptr, count, length, (length + 15) / 32 * 32 + 16, 1} {
    this->first = static_cast<T*>(operator new(count* this->row_stride * sizeof(T), alignment));
  }
  Rows(const Rows&) = delete;
  Rows& operator=(const Rows&) = delete;
  ~Rows() { operator delete(this->first, alignment); }

 private:
  static constexpr std::align_val_t alignment{64};
};

/// One contiguous row to another. The planner is not thread-safe, but running a plan is.
template <class From, class To>
std::shared_ptr<void> plan_for(const Fftw& fftw, const Fourier& transform, From* from, To* to) {
  using Entry = std::tuple<std::int64_t, bool, std::shared_ptr<void>>;
  const std::size_t most_plans = 32;
  const auto lock = lock_tables();
  static auto& recent =
      *new std::list<Entry>;  // Never freed: other threads may use it during exit.
  for (auto entry = recent.begin(); entry != recent.end(); ++entry) {
    const auto& [length, backward, plan] = *entry;
    if (length != transform.length || backward != transform.backward) continue;
    recent.splice(recent.begin(), recent, entry);
    return plan;
  }
  const Dimension row{transform.length, 1, 1};
  const auto make = [&](auto... last) {
    using Planner =
        void*(int, const Dimension*, int, const Dimension*, void*, void*, decltype(last)...);
    return reinterpret_cast<Planner*>(fftw.plan)(1, &row, 0, nullptr, from, to, last...);
  };
  void* made =
      std::is_same_v<From, To> ? make(transform.backward ? 1 : -1, estimate) : make(estimate);
  require(made != nullptr, "FFTW made no plan");
  const auto destroy = [&fftw](void* plan) {
    const auto planner_lock = lock_tables();
    fftw.destroy(plan);
  };
  if (recent.size() == most_plans) recent.pop_back();
  recent.emplace_front(transform.length, transform.backward, std::shared_ptr<void>(made, destroy));
  return std::get<2>(recent.front());
}

template <class T>
bool suits_plans(const Matrix<T>& rows) {
  const auto bytes = reinterpret_cast<std::uintptr_t>(rows.first) |
                     (rows.rows > 1 ? rows.row_stride * sizeof(T) : 0);
  return rows.column_stride == 1 && bytes % plan_alignment == 0;
}

/// Rows that lie otherwise pass through buffers, enough at a time to use whole cache lines.
template <class From, class To>
void transform_on_one_thread(const Fourier& transform, const Matrix<From>& from,
                             const Matrix<To>& to) {
  const std::int64_t wanted = is_complex<To> ? transform.length : transform.length / 2 + 1;
  // FFTW destroys the input of a transform to reals.
  const bool read_in_place = is_complex<To> && from.columns >= wanted && suits_plans(from) &&
                             static_cast<void*>(from.first) != to.first;
  const bool write_in_place = suits_plans(to);
  const std::int64_t block =
      std::clamp<std::int64_t>((1 << 18) / wanted, 1, std::min<std::int64_t>(16, to.rows));
  const Rows<From> inputs(read_in_place ? 0 : block, wanted);
  const Rows<To> outputs(write_in_place ? 0 : block, to.columns);
  const Fftw& fftw = made_once<load_fftw<From, To>>();
  const std::shared_ptr<void> plan =
      plan_for(fftw, transform, read_in_place ? from.first : inputs.first,
               write_in_place ? to.first : outputs.first);
  const std::int64_t given = std::min(from.columns, wanted);
  const auto scale = static_cast<RealOf<To>>(transform.scale);
  for (std::int64_t begin = 0; begin < to.rows; begin += block) {
    const std::int64_t end = std::min(begin + block, to.rows);
    const auto in = read_in_place ? from.some_rows(begin, end) : inputs.some_rows(0, end - begin);
    const auto out = write_in_place ? to.some_rows(begin, end) : outputs.some_rows(0, end - begin);
    if (!read_in_place) copy(from.some_rows(begin, end), in.some_columns(0, given));
    for (std::int64_t i = 0; i < in.rows; ++i) {
      std::fill(&in(i, 0) + given, &in(i, 0) + wanted, From{0});
      To* row = &out(i, 0);
      fftw.execute(plan.get(), &in(i, 0), row);
      if (scale != 1) std::for_each(row, row + out.columns, [&](To& x) { x *= scale; });
    }
    if (!write_in_place) copy(out, to.some_rows(begin, end));
  }
}

}  // namespace

double fourier_work(std::int64_t length) {
  return scalar_work * static_cast<double>(length) * (1 + std::log2(length) / 2);
}

template <class From, class To>
void transform_rows(const Fourier& transform, const Matrix<From>& from, const Matrix<To>& to) {
  if (to.rows == 0) return;
  const int threads = threads_for(static_cast<double>(to.rows) * fourier_work(transform.length));
  share(to.rows, threads, [&](std::int64_t begin, std::int64_t end) {
    transform_on_one_thread(transform, from.some_rows(begin, end), to.some_rows(begin, end));
  });
}

#define INSTANTIATE(From, To) \
  template void transform_rows(const Fourier&, const Matrix<From>&, const Matrix<To>&)
INSTANTIATE(float, std::complex<float>);
INSTANTIATE(double, std::complex<double>);
INSTANTIATE(std::complex<float>, float);
INSTANTIATE(std::complex<double>, double);
INSTANTIATE(std::complex<float>, std::complex<float>);
INSTANTIATE(std::complex<double>, std::complex<double>);
#undef INSTANTIATE

}  // namespace outboard::library
