#include "seismic/output/gather_picture.hpp"

#include <algorithm>
#include <cmath>

#include "common/text.hpp"
#include "seismic/output/plot.hpp"

namespace outboard::seismic {
namespace {

constexpr Rectangle gather_plot{.left = 110, .top = 60, .width = 1000, .height = 800};
constexpr std::int64_t most_wiggles = 40;

/// How far a wiggle of the usual size swings, in trace spacings. It is clipped at twice that.
double swing_of(const Gather& gather) { return gather.traces() <= 4 ? 0.45 : 0.8; }

/// From the frame to the first and the last trace, in trace spacings.
double margin_of(const Gather& gather) {
  return gather.traces() <= 4 || gather.traces() > most_wiggles ? 0.5 : 2 * swing_of(gather) + 0.2;
}

Ruler receiver_ruler(const Gather& gather) {
  const double margin = margin_of(gather);
  const std::span<const Point> points = gather.receivers;
  const auto traces = static_cast<double>(gather.traces());
  const auto reach = [&](int axis) { return points.back()[axis] - points.front()[axis]; };
  const int axis =
      std::ranges::max(axes_of(gather.rank), {}, [&](int a) { return std::abs(reach(a)); });
  const double step = reach(axis) / std::max(traces - 1, 1.0);
  bool even = std::abs(step) > 1e-6;
  for (std::size_t i = 0; even && i < points.size(); ++i) {
    const double expected = points.front()[axis] + static_cast<double>(i) * step;
    even = std::abs(points[i][axis] - expected) < 0.05 * std::abs(step);
  }
  if (!even)
    return {
        .title = "Receiver number", .first = 1 - margin, .last = traces + margin, .counts = true};
  return {.title = fmt::format("Receiver {} (m)", axis_names[axis]),
          .first = points.front()[axis] - step * margin,
          .last = points.back()[axis] + step * margin};
}

/// A trace's value in a row of pixels: interpolated, or the strongest of the samples in that row.
float value_in_row(const Gather& gather, std::int64_t trace, int row) {
  const std::int64_t last = gather.samples() - 1;
  const double per_row = static_cast<double>(last) / gather_plot.height;
  if (per_row > 2) {
    float strongest = 0;
    for (std::int64_t k = row * last / gather_plot.height;
         k < (row + 1) * last / gather_plot.height; ++k) {
      if (std::abs(gather.at(k, trace)) > std::abs(strongest)) strongest = gather.at(k, trace);
    }
    return strongest;
  }
  const double position = (row + 0.5) * per_row;
  const auto before = static_cast<std::int64_t>(position);
  const auto near = [&](int offset) {
    return gather.at(std::clamp<std::int64_t>(before + offset, 0, last), trace);
  };
  const auto t = static_cast<float>(position - static_cast<double>(before));
  const float bend =
      (2 - t) * (near(-1) - 2 * near(0) + near(1)) + (1 + t) * (near(0) - 2 * near(1) + near(2));
  return near(0) + t * (near(1) - near(0)) - t * (1 - t) * bend / 6;
}

/// The values that the picture shows, as [row, column]. Of more traces than there are pixels, an
/// even choice is shown, since an average would cancel steep events.
std::vector<float> visible_values(const Gather& gather, std::int64_t columns) {
  std::vector<float> values;
  for (int row = 0; row < gather_plot.height; ++row) {
    for (std::int64_t column = 0; column < columns; ++column) {
      values.push_back(
          value_in_row(gather, (2 * column + 1) * gather.traces() / (2 * columns), row));
    }
  }
  return values;
}

void draw_colours(Canvas& canvas, const Gather& gather) {
  const std::int64_t columns = std::min<std::int64_t>(gather.traces(), gather_plot.width);
  const std::vector<float> values = visible_values(gather, columns);
  // The direct wave would outshine every reflection.
  const double limit = usual_size(values, 0.9);
  for (int y = 0; y < gather_plot.height; ++y) {
    for (int x = 0; x < gather_plot.width; ++x) {
      const float value = values[y * columns + x * columns / gather_plot.width];
      canvas.paint(gather_plot.left + x, gather_plot.top + y, colour_of(value / limit));
    }
  }
  const Rectangle bar{.left = gather_plot.left + gather_plot.width + 24,
                      .top = gather_plot.top + 150,
                      .width = 18,
                      .height = gather_plot.height - 300};
  draw_colour_bar(canvas, bar, {.title = "Amplitude, clipped", .first = limit, .last = -limit});
}

void draw_wiggles(Canvas& canvas, const Gather& gather) {
  const std::int64_t traces = gather.traces();
  const std::vector<float> values = visible_values(gather, traces);
  const double margin = margin_of(gather);
  const double share = gather_plot.width / (static_cast<double>(traces - 1) + 2 * margin);
  // One scale serves all traces. It is set by a middling one, as one at the source dwarfs the rest.
  std::vector<float> peaks(traces);
  for (std::size_t i = 0; i < values.size(); ++i) {
    peaks[i % traces] = std::max(peaks[i % traces], std::abs(values[i]));
  }
  const double limit = usual_size(peaks, traces <= 4 ? 1 : 0.5);
  const double swing = share * swing_of(gather);

  for (std::int64_t trace = 0; trace < traces; ++trace) {
    const double centre = gather_plot.left - 0.5 + (static_cast<double>(trace) + margin) * share;
    const auto spot = [&](int row) {
      return Spot{centre + swing * std::clamp(values[row * traces + trace] / limit, -2.0, 2.0),
                  static_cast<double>(gather_plot.top + row)};
    };
    for (int row = 0; row < gather_plot.height; ++row) {
      for (auto x = static_cast<int>(centre) + 1; x < spot(row).x; ++x)
        canvas.paint(x, gather_plot.top + row, colour_of(0.4));
    }
    for (int row = 1; row < gather_plot.height; ++row) canvas.line(spot(row - 1), spot(row), 1.2);
  }
  canvas.text(
      {gather_plot.left + gather_plot.width + 30, gather_plot.top + gather_plot.height / 2.0},
      fmt::format("Amplitude {:.3g} spans {} of a trace spacing", limit, app::plain(swing / share)),
      {.upward = true});
}

}  // namespace

Canvas draw_gather(const Gather& gather) {
  const bool wiggles = gather.traces() <= most_wiggles;
  Canvas canvas(gather_plot.left + gather_plot.width + (wiggles ? 60 : 180),
                gather_plot.top + gather_plot.height + 76);
  if (wiggles) {
    draw_wiggles(canvas, gather);
  } else {
    draw_colours(canvas, gather);
  }
  draw_frame(canvas, gather_plot);
  draw_ruler_below(canvas, gather_plot, receiver_ruler(gather));
  draw_ruler_left(
      canvas, gather_plot,
      {.title = "Time (s)", .last = static_cast<double>(gather.samples() - 1) * gather.interval});

  std::string title = fmt::format("Shot {} at", gather.shot);
  for (const int axis : axes_of(gather.rank)) {
    title += fmt::format("{} {} = {} m", axis == x_axis ? "" : ",", axis_names[axis],
                         app::plain(gather.source[axis]));
  }
  title += gather.component == Component::pressure
               ? ", pressure"
               : fmt::format(", particle velocity {} (m/s)", name_of(gather.component));
  canvas.text({gather_plot.left + gather_plot.width / 2.0, gather_plot.top / 2.0}, title,
              {.height = 16});
  return canvas;
}

}  // namespace outboard::seismic
