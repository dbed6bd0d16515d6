#include "seismic/input/job.hpp"

#include <algorithm>
#include <cmath>

#include "common/reject.hpp"
#include "common/text.hpp"
#include "seismic/input/input_file.hpp"
#include "seismic/input/setting.hpp"

namespace outboard::seismic {
namespace {

using app::plain;

constexpr std::int64_t most_nodes_on_an_axis = 1'000'000'000;
constexpr int highest_order = 32;
/// For metres and hertz. Far outside these, the solver's coefficients would not fit in float32.
constexpr double least_scale = 1e-6, most_scale = 1e6;

const std::vector<Section>& sections() {
  static const std::vector<Section> all{
      {"model", {"vp", "shape", "spacing", "units", "absorbing", "free_surface"}},
      {"source", {"frequency", "positions"}},
      {"receivers", {"positions"}},
      {"time", {"duration", "sample"}},
      {"solver", {"physics", "order"}},
      {"output", {"folder"}},
  };
  return all;
}

void check_version(const Setting& root) {
  const Setting* version = root.find("version");
  if (version != nullptr && version->integer(1) > job_version) {
    version->reject(
        "this job is of version {}, and this Outboard reads up to version {}. "
        "Upgrade Outboard.",
        version->integer(1), job_version);
  }
}

/// The entries of a list that has one for each axis.
const std::vector<Setting>& per_axis(const Setting& setting, int rank) {
  const char* form = rank == 2 ? "[x, z]" : "[x, y, z]";
  const std::vector<Setting>& entries = setting.list(form);
  if (std::ssize(entries) != rank) {
    setting.reject("expected {}, since model.spacing makes the model {}-D, but found {}.", form,
                   rank, app::counted(std::ssize(entries), "value"));
  }
  return entries;
}

Point read_point(const Setting& setting, int rank) {
  const std::vector<Setting>& entries = per_axis(setting, rank);
  Point point{};
  for (int i = 0; i < rank; ++i) point[axes_of(rank)[i]] = entries[i].number();
  return point;
}

std::filesystem::path read_path(const Setting& setting, const Job& job, std::string_view what) {
  const std::string& name = setting.text(what);
  if (name.empty()) setting.reject("expected {}, but the text is empty.", what);
  if (std::ranges::any_of(name, [](unsigned char letter) { return letter < 0x20; })) {
    setting.reject("{} holds a control character. Write paths with /, since \\ starts an escape.",
                   app::quote(name));
  }
  return std::filesystem::path(job.file).parent_path() / name;
}

std::vector<Layer> read_layers(const Setting& setting) {
  std::vector<Layer> layers;
  for (const Setting& entry : setting.list("a file's name, a number or a list of layers")) {
    entry.expect_table("a layer, such as { top = 0, speed = 1500 }", {"top", "speed"});
    const Layer layer{.top = entry.at("top").number(), .speed = entry.at("speed").positive()};
    if (layers.empty() && layer.top != 0) {
      entry.reject("the first layer must have top = 0, but has {}.", plain(layer.top));
    }
    if (!layers.empty() && layer.top <= layers.back().top) {
      entry.reject("layers go downward, but top = {} follows top = {}.", plain(layer.top),
                   plain(layers.back().top));
    }
    layers.push_back(layer);
  }
  if (layers.empty()) setting.reject("the list of layers is empty.");
  return layers;
}

ModelSource read_model_source(const Setting& setting, const Job& job) {
  if (setting.is_text()) return read_path(setting, job, "a file's name");
  std::vector<Layer> layers = setting.is_number()
                                  ? std::vector<Layer>{{.speed = setting.positive()}}
                                  : read_layers(setting);
  if (!job.shape) {
    setting.reject("a model that is not a file needs its number of nodes: add shape = {}.",
                   job.rank == 2 ? "[nx, nz]" : "[nx, ny, nz]");
  }
  return layers;
}

double read_speed_unit(const Setting& setting) {
  const std::string& given = setting.text(R"("m/s" or "km/s")");
  const std::string name = app::lower_case(app::trim(given));
  if (name == "m/s") return 1;
  if (name == "km/s") return 1000;
  setting.reject(R"(expected "m/s" or "km/s", but found {}.)", app::quote(given));
}

void read_model(const Setting& model, Job& job) {
  const Setting& spacing = model.at("spacing");
  const char* forms = "[dx, dz] or [dx, dy, dz]";
  const std::vector<Setting>& steps = spacing.list(forms);
  if (steps.size() != 2 && steps.size() != 3) {
    spacing.reject("expected {}, but found {}.", forms, app::counted(std::ssize(steps), "value"));
  }
  job.rank = static_cast<int>(steps.size());
  const std::span<const int> axes = axes_of(job.rank);
  for (int i = 0; i < job.rank; ++i)
    job.spacing[axes[i]] = steps[i].positive(least_scale, most_scale);

  if (const Setting* shape = model.find("shape")) {
    const std::vector<Setting>& sizes = per_axis(*shape, job.rank);
    job.shape = Index{1, 1, 1};
    for (int i = 0; i < job.rank; ++i) {
      (*job.shape)[axes[i]] = sizes[i].integer(2, most_nodes_on_an_axis);
    }
  }
  job.vp = read_model_source(model.at("vp"), job);
  if (const Setting* units = model.find("units")) job.speed_unit = read_speed_unit(*units);
  if (const Setting* absorbing = model.find("absorbing")) {
    job.absorbing = absorbing->integer(0, most_nodes_on_an_axis);
  }
  if (const Setting* surface = model.find("free_surface")) job.free_surface = surface->flag();
}

void add_line(const Setting& line, int rank, Positions& positions) {
  line.expect_table("a line", {"first", "last", "count"});
  const Point first = read_point(line.at("first"), rank);
  const Point last = read_point(line.at("last"), rank);
  const std::int64_t count = line.at("count").integer(1, most_positions);
  if (count == 1 && first != last) {
    line.reject("a line with count = 1 cannot reach from {} to {}.", point_text(first, rank),
                point_text(last, rank));
  }
  const auto gaps = static_cast<double>(std::max<std::int64_t>(count - 1, 1));
  for (std::int64_t i = 0; i < count; ++i) {
    Point point{};
    for (const int axis : axes_of(rank)) {
      point[axis] = std::lerp(first[axis], last[axis], static_cast<double>(i) / gaps);
    }
    positions.add(point, line.line);
  }
}

Positions read_positions(const Setting& setting, const Job& job) {
  if (setting.is_text()) {
    InputFile file(read_path(setting, job, "a file's name"), setting.place());
    return parse_positions(read_text(file), file.name(), job.rank);
  }
  Positions positions{.file = job.file};
  if (setting.is_table()) {
    add_line(setting, job.rank, positions);
    return positions;
  }
  const std::vector<Setting>& entries =
      setting.list("a list of points, a file's name, or { first = ..., last = ..., count = ... }");
  if (entries.empty()) setting.reject("the list is empty; at least one position is needed.");
  if (entries.front().is_number()) {
    setting.reject("expected a list of points. Even one point has two pairs of brackets: {}.",
                   job.rank == 2 ? "[[x, z]]" : "[[x, y, z]]");
  }
  for (const Setting& entry : entries) {
    if (entry.is_table()) {
      add_line(entry, job.rank, positions);
    } else {
      positions.add(read_point(entry, job.rank), entry.line);
    }
  }
  return positions;
}

void read_time(const Setting& time, Job& job) {
  job.duration = time.at("duration").positive();
  job.sample = time.at("sample").positive();
  if (job.sample > job.duration) {
    time.at("sample").reject("{} is longer than the duration of {}. Both are in seconds.",
                             plain(job.sample), plain(job.duration));
  }
}

void read_solver(const Setting& solver, Job& job) {
  if (const Setting* physics = solver.find("physics")) {
    const std::string& name = physics->text(R"("acoustic")");
    if (app::lower_case(app::trim(name)) != "acoustic") {
      physics->reject(R"(this Outboard models only "acoustic", not {}.)", app::quote(name));
    }
  }
  if (const Setting* order = solver.find("order")) {
    job.order = static_cast<int>(order->integer(2, highest_order));
    if (job.order % 2 != 0) order->reject("the order must be even, but is {}.", job.order);
  }
}

}  // namespace

std::string Job::place(const std::string& key) const {
  const auto line = lines.find(key);
  if (line == lines.end()) return fmt::format("{}: {}", file, key);
  return fmt::format("{}:{}: {}", file, line->second, key);
}

std::int64_t Job::samples() const {
  // 0.3 / 0.1 is a little less than 3.
  return static_cast<std::int64_t>(std::min(duration / sample + 1e-6, 1e18)) + 1;
}

Job read_job(const std::filesystem::path& path) {
  InputFile file(path);
  const Setting root = parse_toml(read_text(file), file.name());
  check_version(root);  // first, since a newer version has keys that this one does not know
  check_sections(root, sections(), {"version"});

  Job job{.file = file.name()};
  for (const Setting& section : root.entries) {
    for (const Setting& setting : section.entries) job.lines[setting.path] = setting.line;
  }
  read_model(root.at("model"), job);
  job.frequency = root.at("source").at("frequency").positive(least_scale, most_scale);
  job.sources = read_positions(root.at("source").at("positions"), job);
  job.receivers = read_positions(root.at("receivers").at("positions"), job);
  read_time(root.at("time"), job);
  if (const Setting* solver = root.find("solver")) read_solver(*solver, job);
  job.folder = read_path(root.at("output").at("folder"), job, "a folder's name");
  return job;
}

}  // namespace outboard::seismic
