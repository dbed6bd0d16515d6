// Times the acoustic equation, with one source and 1,000 receivers, at Outboard's default settings.
// acoustic_devito.py solves the same problem from the same numbers: change the two together.
//
//   bench_acoustic shape=512,512,512 [order=8] [steps=150] [spacing=10,10,10] [dtype=float32]
//                  [extra=0] [samples=FILE]
//
// It prints one line of JSON. `extra=1` adds the term q*u. FILE gets, as doubles, the traces and
// then a slice of the last time level.

#include <fmt/core.h>

#include <chrono>
#include <cmath>
#include <fstream>
#include <map>
#include <numeric>
#include <sstream>

#include <outboard/pde.hpp>

namespace {

namespace pde = outboard::pde;
using outboard::View;

constexpr double time_step = 0.5;
constexpr int receiver_count = 1000;

struct Problem {
  std::vector<std::int64_t> shape;
  std::vector<double> spacing;
  int order = 0;
  std::int64_t steps = 0;
  outboard::DType dtype{};
  bool extra = false;
  std::string samples;
};

template <class T>
std::vector<T> parse_list(const std::string& text) {
  std::vector<T> values;
  std::istringstream stream(text);
  for (T value; stream >> value; stream.ignore()) values.push_back(value);
  return values;
}

Problem parse(std::span<char*> arguments) {
  std::map<std::string, std::string> values{{"shape", ""},   {"order", "8"},       {"steps", "150"},
                                            {"spacing", ""}, {"dtype", "float32"}, {"extra", "0"},
                                            {"samples", ""}};
  for (const std::string argument : arguments) {
    const auto equals = argument.find('=');
    const auto found = values.find(argument.substr(0, equals));
    if (found == values.end()) throw std::invalid_argument("unknown argument " + argument);
    found->second = argument.substr(equals + 1);
  }
  if (values["dtype"] != "float32" && values["dtype"] != "float64") {
    throw std::invalid_argument("dtype is float32 or float64");
  }
  Problem problem{
      .shape = parse_list<std::int64_t>(values["shape"]),
      .spacing = parse_list<double>(values["spacing"]),
      .order = std::stoi(values["order"]),
      .steps = std::stoll(values["steps"]),
      .dtype = values["dtype"] == "float32" ? outboard::DType::float32 : outboard::DType::float64,
      .extra = values["extra"] == "1",
      .samples = values["samples"]};
  if (problem.shape.size() < 2) throw std::invalid_argument("give a shape such as shape=64,64,64");
  problem.spacing.resize(problem.shape.size(), 10.0);
  return problem;
}

/// Stores `base + scale * r` in place, where r is the yardstick's random field.
template <class T>
void fill_random(const View<T>& field, float base, float scale) {
  const auto& shape = field.shape();
  const std::int64_t rows = shape.size() == 3 ? shape[1] : 1;
  const std::int64_t length = shape.back();
  for (std::int64_t x = 0; x < shape[0]; ++x) {
    auto seed = static_cast<std::uint32_t>(x + 1);
    for (std::int64_t y = 0; y < rows; ++y) {
      T* row = field.data() + x * field.strides()[0] + y * field.strides()[1];
      for (std::int64_t z = 0; z < length; ++z) {
        seed = seed * 1664525 + 1013904223;
        row[z] = base + scale * (static_cast<float>(seed >> 8) * 0x1p-24F);
      }
    }
  }
}

/// A point `depth` cells below the top, a fraction of the way along x, and at a fixed y.
std::vector<double> position(const pde::Grid& grid, double fraction, double depth) {
  std::vector<double> point{fraction * grid.extent()[0]};
  if (grid.dim() == 3) point.push_back(0.297 * grid.extent()[1]);
  point.push_back(depth * grid.spacing().back());
  return point;
}

/// A diagonal plane of a 3-D field, or all of a 2-D one.
template <class T>
std::vector<double> slice(const View<T>& field) {
  const auto& shape = field.shape();
  std::vector<double> values;
  for (std::int64_t x = 0; x < shape[0]; ++x) {
    for (std::int64_t y = 0; y < shape[1]; ++y) {
      values.push_back(shape.size() == 3 ? field(x, y, (x + y) % shape[2]) : field(x, y));
    }
  }
  return values;
}

template <class T>
void write_samples(const std::string& path, const View<T>& traces, std::vector<double> last) {
  const auto recorded = traces.to_vector();
  last.insert(last.begin(), recorded.begin(), recorded.end());
  std::ofstream file(path, std::ios::binary);
  file.write(reinterpret_cast<const char*>(last.data()),
             std::ssize(std::as_bytes(std::span(last))));
  if (!file.flush()) throw std::runtime_error("cannot write " + path);
}

/// Unlike `getrusage`, this does not count the process that started this one.
std::int64_t peak_resident_bytes() {
  std::ifstream status("/proc/self/status");
  for (std::string word; status >> word && word != "VmHWM:";) {
  }
  std::int64_t kibibytes = 0;
  status >> kibibytes;
  return kibibytes * 1024;
}

template <class T>
void run(const Problem& problem) {
  std::vector<double> extent;
  for (std::size_t axis = 0; axis < problem.shape.size(); ++axis) {
    extent.push_back(static_cast<double>(problem.shape[axis] - 1) * problem.spacing[axis]);
  }
  const pde::Grid grid({.shape = problem.shape, .extent = extent, .dtype = problem.dtype});
  const pde::TimeFunction u("u", grid, {.time_order = 2, .space_order = problem.order});
  const pde::Function m("m", grid);
  const pde::Function eta("eta", grid);
  fill_random(u.data<T>()[0], 0, 1);
  fill_random(u.data<T>()[1], 0, 1);
  fill_random(m.data<T>(), 0.2F, 0.1F);
  fill_random(eta.data<T>(), 0, 1e-3F);

  const std::int64_t samples = problem.steps + 2;
  std::vector<std::vector<double>> line;
  for (int i = 0; i < receiver_count; ++i) {
    line.push_back(position(grid, (i + 0.5) / receiver_count, 2.7));
  }
  const pde::SparseTimeFunction receivers("rec", grid, {.nt = samples, .coordinates = line});
  const pde::SparseTimeFunction source(
      "src", grid, {.nt = samples, .coordinates = {position(grid, 0.503, 5.4)}});
  for (std::int64_t step = 0; step < samples; ++step) {
    source.data<T>()(step, 0) = static_cast<T>(std::cos(0.2 * static_cast<double>(step)));
  }

  std::vector<pde::Function> fields{u, m, eta, source, receivers};
  pde::Expr wave = m * u.dt2() + eta * u.dt() - u.laplace();
  if (problem.extra) {
    const pde::Function q("q", grid);
    fill_random(q.data<T>(), 0, 1e-2F);
    fields.push_back(q);
    wave = wave + q * u;
  }
  const pde::Expr dt = grid.stepping_dim().spacing();
  const auto equations = std::vector{pde::Eq(u.forward(), pde::solve(wave, u.forward()))} +
                         source.inject(u.forward(), source * dt * dt / m) +
                         receivers.interpolate(u);

  const auto start = std::chrono::steady_clock::now();
  const pde::Operator op(equations);
  const std::chrono::duration<double> constructing = std::chrono::steady_clock::now() - start;
  const pde::Report report = op.apply({.time_m = 1, .time_M = problem.steps, .dt = time_step});
  const std::int64_t peak_bytes = peak_resident_bytes();

  std::int64_t padded_bytes = 0;
  std::int64_t unpadded_bytes = 0;
  for (const auto& field : fields) {
    padded_bytes += field.nbytes();
    unpadded_bytes += field.data<T>().size() * std::int64_t{sizeof(T)};
  }
  const auto last = slice(u.data<T>()[(problem.steps + 1) % u.shape()[0]]);
  if (!problem.samples.empty()) write_samples(problem.samples, receivers.data<T>(), last);
  fmt::print(
      R"({{"gpoints_per_second": {}, "start_seconds": {}, "compilations": {}, "checksum": {}, )"
      R"("peak_bytes": {}, "padded_bytes": {}, "unpadded_bytes": {}, "device": "{}"}})"
      "\n",
      report.gpoints_per_second, constructing.count() + report.compile_seconds,
      outboard::counters().compilations, std::accumulate(last.begin(), last.end(), 0.0), peak_bytes,
      padded_bytes, unpadded_bytes, outboard::devices().front().description);
}

}  // namespace

int main(int argc, char** argv) {
  try {
    const Problem problem = parse(std::span(argv, argc).subspan(1));
    problem.dtype == outboard::DType::float32 ? run<float>(problem) : run<double>(problem);
  } catch (const std::exception& error) {
    fmt::print(stderr, "bench_acoustic: {}\n", error.what());
    return 1;
  }
}
