#include "seismic/input/imaging_job.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <limits>
#include <span>

#include "common/text.hpp"
#include "seismic/input/job_parts.hpp"

namespace outboard::seismic {
namespace {

using app::plain;

constexpr std::int64_t most_iterations = 1'000'000;

const std::vector<Section>& imaging_sections() {
  static const std::vector<Section> all{
      {"model", {"water"}},
      {"data", {"gathers", "origin", "source_depth", "receiver_depth", "offsets", "scale"}},
      {"solver", {"memory", "scratch", "compress"}},
      {"rtm", {"iterations", "band", "subtract"}},
      {"fwi", {"iterations", "bands", "bounds"}},
  };
  return all;
}

double not_negative(const Setting& setting) {
  if (setting.number() < 0) setting.reject("{} is negative.", plain(setting.number()));
  return setting.number();
}

/// Its upper end may be `inf`.
Interval read_interval(const Setting& setting, std::string_view form) {
  const std::vector<Setting>& ends = setting.list(form);
  if (ends.size() != 2)
    setting.reject("expected {}, but found {}.", form, app::counted(std::ssize(ends), "value"));
  constexpr double infinity = std::numeric_limits<double>::infinity();
  const bool is_open = ends[1].is_number() && std::get<double>(ends[1].value) == infinity;
  const Interval interval{.least = not_negative(ends[0]),
                          .most = is_open ? infinity : ends[1].number()};
  if (interval.least >= interval.most) {
    setting.reject("expected {}, but {} is not below {}.", form, plain(interval.least),
                   plain(interval.most));
  }
  return interval;
}

Band read_band(const Setting& setting) {
  constexpr const char* forms = R"(the highest frequency, [lowest, highest] or "all")";
  if (setting.is_number()) return {.high = setting.positive()};
  if (setting.is_text()) {
    if (app::lower_case(app::trim(setting.text(forms))) == "all") return {};
    setting.reject("expected {}, but found the text {}.", forms, app::quote(setting.text(forms)));
  }
  const Interval hertz = read_interval(setting, forms);
  return {.low = hertz.least, .high = std::isinf(hertz.most) ? 0 : hertz.most};
}

/// A list's entries, or else the setting alone.
std::span<const Setting> one_or_more(const Setting& setting) {
  if (!std::holds_alternative<Setting::List>(setting.value)) return {&setting, 1};
  if (setting.entries.empty()) setting.reject("the list is empty.");
  return setting.entries;
}

std::int64_t read_bytes(const Setting& setting) {
  constexpr const char* form = R"(a size such as "500MB" or "2GiB")";
  constexpr double most = 1e18;
  if (setting.is_number()) return setting.integer(1, static_cast<std::int64_t>(most));
  const std::string text = app::lower_case(app::trim(setting.text(form)));
  double number = 0;
  const char* end = std::from_chars(text.data(), text.data() + text.size(), number).ptr;
  const std::string_view unit = app::trim(end);
  constexpr std::array<std::string_view, 9> units{"b",  "kb",  "kib", "mb", "mib",
                                                  "gb", "gib", "tb",  "tib"};
  const auto index = std::ranges::find(units, unit) - units.begin();
  const auto power = static_cast<int>((index + 1) / 2);
  const double bytes = number * std::pow(index % 2 == 0 ? 1024 : 1000, power);
  if (index == std::ssize(units) || !(bytes >= 1 && bytes <= most))
    setting.reject("expected {}, but found {}.", form, app::quote(setting.text(form)));
  return static_cast<std::int64_t>(bytes);
}

DataSettings read_data(const Setting& section, const Job& job) {
  DataSettings data;
  for (const Setting& entry : one_or_more(section.at("gathers")))
    data.gathers.push_back(read_path(entry, job, "the name of a folder or a SEG-Y file"));
  if (const Setting* origin = section.find("origin")) data.origin = read_point(*origin, job.rank);
  if (const Setting* depth = section.find("source_depth")) data.source_depth = not_negative(*depth);
  if (const Setting* depth = section.find("receiver_depth"))
    data.receiver_depth = not_negative(*depth);
  if (const Setting* offsets = section.find("offsets"))
    data.offsets = read_interval(*offsets, "[nearest, farthest]");
  if (const Setting* scale = section.find("scale")) {
    data.scale = scale->number();
    if (data.scale == 0) scale->reject("a scale of 0 would leave no data.");
  }
  return data;
}

Keeping read_keeping(const Setting& solver, const Job& job) {
  Keeping keeping;
  if (const Setting* memory = solver.find("memory")) keeping.memory = read_bytes(*memory);
  if (const Setting* scratch = solver.find("scratch"))
    keeping.scratch = read_path(*scratch, job, "a folder's name");
  if (const Setting* compress = solver.find("compress")) {
    constexpr std::array<std::string_view, 3> names{"none", "bfp16", "bint16"};
    if (const std::size_t choice = read_choice(*compress, names); choice > 0)
      keeping.compress = names[choice];
  }
  return keeping;
}

void read_rtm(const Setting& rtm, Imaging& imaging) {
  if (const Setting* iterations = rtm.find("iterations"))
    imaging.stages[0].iterations = iterations->integer(0, most_iterations);
  if (const Setting* band = rtm.find("band")) imaging.stages[0].band = read_band(*band);
  if (const Setting* subtract = rtm.find("subtract")) imaging.subtract = subtract->flag();
}

void read_fwi(const Setting& fwi, Imaging& imaging) {
  if (const Setting* bands = fwi.find("bands")) {
    imaging.stages.clear();
    for (const Setting& band : one_or_more(*bands))
      imaging.stages.push_back({.band = read_band(band)});
  }
  const Setting& iterations = fwi.at("iterations");
  const std::span<const Setting> counts = one_or_more(iterations);
  if (!iterations.is_number() && counts.size() != imaging.stages.size()) {
    iterations.reject("expected one number, or a list with one for each band. The job has {}.",
                      app::counted(std::ssize(imaging.stages), "band"));
  }
  for (std::size_t i = 0; i < imaging.stages.size(); ++i)
    imaging.stages[i].iterations = counts[i % counts.size()].integer(1, most_iterations);

  if (const Setting* bounds = fwi.find("bounds")) {
    const Interval given = read_interval(*bounds, "[slowest, fastest]");
    const double unit = given.most <= 20 ? 1000 : 1;
    imaging.bounds = {.least = unit * given.least, .most = unit * given.most};
    if (imaging.bounds->least < 10 || imaging.bounds->most > 20'000)
      bounds->reject("expected speeds from 10 to 20000 m/s, or both in km/s.");
  }
}

void check_physics(const Setting& root, Goal goal) {
  const Setting* solver = root.find("solver");
  const Setting* physics = solver == nullptr ? nullptr : solver->find("physics");
  if (physics == nullptr) return;
  if (const auto given = static_cast<Physics>(read_choice(*physics, physics_names));
      given != Physics::acoustic) {
    physics->reject("{} has only acoustic physics, and the job asks for {}.", name_of(goal),
                    name_of(given));
  }
}

}  // namespace

ImagingJob read_imaging_job(const std::filesystem::path& path, Goal goal) {
  const Setting root = parse_job(path, imaging_sections());
  check_physics(root, goal);
  Job job = job_from(root, false);

  Imaging rtm{.goal = Goal::rtm}, fwi{.goal = Goal::fwi};
  const DataSettings data = read_data(root.at("data"), job);
  if (const Setting* section = root.find("rtm")) read_rtm(*section, rtm);
  if (goal == Goal::fwi || root.find("fwi") != nullptr) read_fwi(root.at("fwi"), fwi);

  Imaging imaging = goal == Goal::rtm ? rtm : fwi;
  imaging.data = data;
  if (const Setting* solver = root.find("solver")) imaging.keeping = read_keeping(*solver, job);
  if (const Setting* water = root.at("model").find("water")) {
    if (water->is_number()) {
      imaging.water = not_negative(*water);
    } else {
      imaging.water = read_path(*water, job, "a depth or a file's name");
    }
  }
  return {.job = std::move(job), .imaging = std::move(imaging)};
}

}  // namespace outboard::seismic
