#include "seismic/output/segy_gather.hpp"

#include <segyio/segy.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cmath>
#include <cstring>
#include <memory>
#include <vector>

#include "common/interrupt.hpp"
#include "common/reject.hpp"
#include "common/text.hpp"
#include "outboard/runtime.hpp"

namespace outboard::seismic {
namespace {

using app::plain;

/// Revision 1 has only signed fields.
constexpr int largest_short = 32767;
constexpr double largest_long = 2147483647;
/// Leaves room for the diagonal, which an offset can be.
constexpr double farthest_position = 1e9;
constexpr long first_trace = SEGY_TEXT_HEADER_SIZE + SEGY_BINARY_HEADER_SIZE;

using Field = std::pair<int, std::int64_t>;

/// Lengths are stored as integers, to be divided by a power of ten.
class Scale {
 public:
  /// The least divisor that stores the lengths exactly, or else the greatest that they fit with.
  explicit Scale(const std::vector<double>& lengths) {
    const auto exact = [&](double length) {
      return std::abs(length * divisor_ - std::round(length * divisor_)) < 1e-6 * divisor_;
    };
    const double longest = std::ranges::max(lengths);
    while (divisor_ < 10000 && longest * divisor_ * 10 <= largest_long &&
           !std::ranges::all_of(lengths, exact)) {
      divisor_ *= 10;
    }
  }

  [[nodiscard]] int scalar() const { return divisor_ == 1 ? 1 : -divisor_; }
  std::int64_t operator()(double length) const { return std::llround(length * divisor_); }

 private:
  int divisor_ = 1;
};

/// One scale for the whole survey, so that its files can be joined.
Scale scale_of(const Job& job, std::initializer_list<int> axes) {
  std::vector<double> lengths;
  for (const Positions* positions : {&job.sources, &job.receivers}) {
    for (const Point& point : positions->points) {
      for (const int axis : axes) lengths.push_back(point[axis]);
    }
  }
  return Scale(lengths);
}

std::string direction_text(const Job& job) {
  Point rounded = *job.force;
  for (double& value : rounded) value = std::round(value * 1e4) / 1e4;
  return point_text(rounded, job.rank);
}

std::string text_header(const Gather& gather, const Job& job) {
  std::vector<std::string> cards{
      fmt::format("Synthetic shot gather from Outboard {}", version()),
      fmt::format("{}-D {}, order {}, {} absorbing cells, {}free surface", job.rank,
                  name_of(job.physics), job.order, job.absorbing, job.free_surface ? "" : "no "),
      fmt::format("Ricker wavelet of {} Hz with its peak at {} s", plain(job.frequency),
                  plain(1 / job.frequency)),
      fmt::format("Shot {} of {} at {}", gather.shot, job.sources.points.size(),
                  point_text(gather.source, job.rank)),
      fmt::format("{} traces of {} samples, {} s apart, from time 0", gather.traces(),
                  gather.samples(), plain(gather.interval)),
      "Lengths are in metres from the first node of the model, whose top is at 0",
      "Trace header bytes: shot 9, receiver 13, offset 37 (never scaled),",
      "receiver elevation 41 (minus its depth), source depth 49, their scalar 69,",
      "source x y 73 77, receiver x y 81 85, midpoint x y 181 185, their scalar 71"};
  if (is_elastic(job.physics)) {
    cards.push_back(job.force ? "The source is a unit force along " + direction_text(job)
                              : "The source is an explosion");
    cards.push_back(gather.component == Component::pressure
                        ? "Samples are the pressure in Pa"
                        : fmt::format("Samples are the particle velocity {} in m/s, with z down",
                                      name_of(gather.component)));
  }
  cards.resize(38);
  cards.insert(cards.end(), {"SEG Y REV1", "END TEXTUAL HEADER"});
  std::string text;
  for (std::size_t i = 0; i < cards.size(); ++i)
    text += fmt::format("C{:2} {:76.76}", i + 1, cards[i]);
  return text;
}

std::int64_t microseconds(double seconds) { return std::llround(seconds * 1e6); }

std::vector<Field> binary_header(const Gather& gather) {
  return {{SEGY_BIN_JOB_ID, 1},
          {SEGY_BIN_LINE_NUMBER, 1},
          {SEGY_BIN_REEL_NUMBER, gather.shot},
          {SEGY_BIN_TRACES, gather.traces() <= largest_short ? gather.traces() : 0},
          {SEGY_BIN_INTERVAL, microseconds(gather.interval)},
          {SEGY_BIN_INTERVAL_ORIG, microseconds(gather.interval)},
          {SEGY_BIN_SAMPLES, gather.samples()},
          {SEGY_BIN_SAMPLES_ORIG, gather.samples()},
          {SEGY_BIN_FORMAT, SEGY_IEEE_FLOAT_4_BYTE},
          {SEGY_BIN_ENSEMBLE_FOLD, 1},
          {SEGY_BIN_SORTING_CODE, 1},        // as recorded
          {SEGY_BIN_MEASUREMENT_SYSTEM, 1},  // metres
          {SEGY_BIN_SEGY_REVISION, 0x0100},
          {SEGY_BIN_TRACE_FLAG, 1}};  // all traces have one length
}

std::vector<Field> trace_header(const Gather& gather, std::int64_t trace, const Scale& across,
                                const Scale& down) {
  const auto [source_x, source_y, source_z] = gather.source;
  const auto [x, y, z] = gather.receivers[trace];
  const double offset = gather.rank == 2 ? x - source_x : std::hypot(x - source_x, y - source_y);
  const std::int64_t in_survey = (gather.shot - 1) * gather.traces() + trace + 1;
  // For each component: an in-line, a cross-line and a vertical sensor, and plain seismic data.
  constexpr std::array kinds{14, 13, 12, 1};
  return {{SEGY_TR_SEQ_LINE, in_survey <= INT32_MAX ? in_survey : 0},
          {SEGY_TR_SEQ_FILE, trace + 1},
          {SEGY_TR_FIELD_RECORD, gather.shot},
          {SEGY_TR_NUMBER_ORIG_FIELD, trace + 1},
          {SEGY_TR_ENERGY_SOURCE_POINT, gather.shot},
          {SEGY_TR_TRACE_ID, kinds[static_cast<std::size_t>(gather.component)]},
          {SEGY_TR_MEASURE_UNIT, gather.component == Component::pressure ? 1 : 6},  // Pa, or m/s
          {SEGY_TR_SUMMED_TRACES, 1},
          {SEGY_TR_STACKED_TRACES, 1},
          {SEGY_TR_DATA_USE, 1},  // production
          {SEGY_TR_OFFSET, std::llround(offset)},
          {SEGY_TR_RECV_GROUP_ELEV, down(-z)},
          {SEGY_TR_SOURCE_DEPTH, down(source_z)},
          {SEGY_TR_ELEV_SCALAR, down.scalar()},
          {SEGY_TR_SOURCE_GROUP_SCALAR, across.scalar()},
          {SEGY_TR_SOURCE_X, across(source_x)},
          {SEGY_TR_SOURCE_Y, across(source_y)},
          {SEGY_TR_GROUP_X, across(x)},
          {SEGY_TR_GROUP_Y, across(y)},
          {SEGY_TR_COORD_UNITS, 1},  // lengths
          {SEGY_TR_SAMPLE_COUNT, gather.samples()},
          {SEGY_TR_SAMPLE_INTER, microseconds(gather.interval)},
          {SEGY_TR_CDP_X, across((source_x + x) / 2)},
          {SEGY_TR_CDP_Y, across((source_y + y) / 2)}};
}

}  // namespace

void check_segy_limits(const Job& job) {
  const double interval = job.sample * 1e6;
  if (interval < 0.5 || interval > largest_short + 0.5 ||
      std::abs(interval - std::round(interval)) > 1e-6 * interval) {
    app::reject(job.place("time.sample"),
                "SEG-Y holds only a whole number of microseconds from 1 to {}, but {} s is {}.",
                largest_short, plain(job.sample, 10), plain(interval, 10));
  }
  if (job.samples() > largest_short) {
    app::reject(job.place("time.duration"),
                "{} s sampled every {} s makes {} samples, and a SEG-Y trace holds at most {}.",
                plain(job.duration), plain(job.sample), job.samples(), largest_short);
  }
  for (const Positions* positions : {&job.sources, &job.receivers}) {
    for (std::size_t i = 0; i < positions->points.size(); ++i) {
      if (std::ranges::max(positions->points[i]) <= farthest_position) continue;
      app::reject(positions->place(i), "the position {} is beyond the {} m that SEG-Y can hold.",
                  point_text(positions->points[i], job.rank), plain(farthest_position));
    }
  }
}

double segy_bytes(const Job& job) {
  const double trace = SEGY_TRACE_HEADER_SIZE + static_cast<double>(job.samples()) * sizeof(float);
  return first_trace + trace * static_cast<double>(job.receivers.points.size());
}

void write_segy(const Gather& gather, const Job& job, const PendingFile& file) {
  const auto check = [&](bool succeeded) {
    if (!succeeded) fail_to_write(file.destination(), std::strerror(errno));
  };
  std::unique_ptr<segy_file, int (*)(segy_file*)> handle(segy_open(file.draft().c_str(), "w+b"),
                                                         segy_close);
  check(handle != nullptr);
  check(segy_write_textheader(handle.get(), 0, text_header(gather, job).c_str()) == SEGY_OK);
  std::array<char, SEGY_BINARY_HEADER_SIZE> binary{};
  for (const auto& [field, value] : binary_header(gather)) {
    segy_set_bfield(binary.data(), field, static_cast<std::int32_t>(value));
  }
  check(segy_write_binheader(handle.get(), binary.data()) == SEGY_OK);

  const Scale across = scale_of(job, {x_axis, y_axis}), down = scale_of(job, {z_axis});
  std::vector<float> samples(gather.samples());
  const int bytes = segy_trace_bsize(static_cast<int>(samples.size()));
  for (int trace = 0; trace < gather.traces(); ++trace) {
    app::check_interrupt();
    std::array<char, SEGY_TRACE_HEADER_SIZE> header{};
    for (const auto& [field, value] : trace_header(gather, trace, across, down)) {
      segy_set_field(header.data(), field, static_cast<std::int32_t>(value));
    }
    for (std::int64_t k = 0; k < std::ssize(samples); ++k) samples[k] = gather.at(k, trace);
    segy_from_native(SEGY_IEEE_FLOAT_4_BYTE, std::ssize(samples), samples.data());
    check(segy_write_traceheader(handle.get(), trace, header.data(), first_trace, bytes) ==
          SEGY_OK);
    check(segy_writetrace(handle.get(), trace, samples.data(), first_trace, bytes) == SEGY_OK);
  }
  check(segy_close(handle.release()) == SEGY_OK);
}

}  // namespace outboard::seismic
