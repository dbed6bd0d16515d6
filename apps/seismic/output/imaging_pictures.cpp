#include "seismic/output/imaging_pictures.hpp"

#include <algorithm>
#include <cmath>
#include <vector>

#include "common/text.hpp"
#include "seismic/output/font.hpp"
#include "seismic/output/plot.hpp"

namespace outboard::seismic {
namespace {

constexpr int margin_left = 110, margin_top = 60, margin_right = 180, margin_bottom = 76;
constexpr int plot_width = 1000;

/// One plane of a volume, as the pixels of a plot.
struct CrossSection {
  int height = 0;
  Point far{};                ///< The plot's far corner, whose y is the plane's.
  std::vector<float> pixels;  ///< [row, column]
};

CrossSection section_of(const Volume& volume, const Job& job) {
  double mean = 0;
  for (const Point& source : job.sources.points)
    mean += source[y_axis] / static_cast<double>(job.sources.points.size());
  const std::int64_t y = std::llround(mean / job.spacing[y_axis]);
  const auto cells = [&](int axis) { return static_cast<double>(volume.box.size(axis) - 1); };
  CrossSection section{.far = {cells(x_axis) * job.spacing[x_axis],
                               static_cast<double>(y) * job.spacing[y_axis],
                               cells(z_axis) * job.spacing[z_axis]}};
  section.height = static_cast<int>(
      std::clamp(plot_width * section.far[z_axis] / section.far[x_axis], 350.0, 700.0));
  std::vector<double> line(volume.box.size(x_axis));
  for (int row = 0; row < section.height; ++row) {
    const double down = (row + 0.5) / section.height * cells(z_axis);
    const auto z = static_cast<std::int64_t>(down);
    for (std::int64_t x = 0; x < std::ssize(line); ++x)
      line[x] = std::lerp(volume[{x, y, z}], volume[{x, y, z + 1}], down - static_cast<double>(z));
    for (int column = 0; column < plot_width; ++column) {
      const double across = (column + 0.5) / plot_width * cells(x_axis);
      const auto x = static_cast<std::int64_t>(across);
      section.pixels.push_back(static_cast<float>(line[x] + (across - static_cast<double>(x)) *
                                                                (line[x + 1] - line[x])));
    }
  }
  return section;
}

int panel_height(int plot_height) { return margin_top + plot_height + margin_bottom; }

Canvas canvas_for(int plot_height, int panels) {
  return {margin_left + plot_width + margin_right, panels * panel_height(plot_height)};
}

void draw_title(Canvas& canvas, const Rectangle& plot, const std::string& title) {
  canvas.text({plot.left + plot.width / 2.0, plot.top - margin_top / 2.0}, title, {.height = 16});
}

void draw_section(Canvas& canvas, int panel, const CrossSection& section, const Job& job,
                  const std::string& title, const Ruler& key, Palette palette) {
  const Rectangle plot{.left = margin_left,
                       .top = margin_top + panel * panel_height(section.height),
                       .width = plot_width,
                       .height = section.height};
  for (int y = 0; y < plot.height; ++y) {
    for (int x = 0; x < plot.width; ++x) {
      const double share = (section.pixels[y * plot.width + x] - key.last) / (key.first - key.last);
      canvas.paint(plot.left + x, plot.top + y, colour_of(2 * share - 1, palette));
    }
  }
  draw_frame(canvas, plot);
  draw_ruler_below(canvas, plot, {.title = "x (m)", .last = section.far[x_axis]});
  draw_ruler_left(canvas, plot, {.title = "Depth (m)", .last = section.far[z_axis]});
  draw_colour_bar(
      canvas,
      {.left = plot.left + plot.width + 24, .top = plot.top, .width = 18, .height = plot.height},
      key, palette);
  draw_title(canvas, plot,
             job.rank == 2
                 ? title
                 : fmt::format("{}, at y = {} m", title, app::plain(section.far[y_axis])));
}

/// Labels the powers of ten from `top` down to `bottom`, and 2 and 5 times them if there is room.
void draw_decades(Canvas& canvas, const Rectangle& plot, int top, int bottom) {
  const int stride = 1 + (top - bottom) / 16;
  for (int power = bottom; power <= top; power += stride) {
    for (const int factor : {1, 2, 5}) {
      if (factor > 1 && (power == top || top - bottom > 5)) break;
      const double y =
          std::round(plot.top + plot.height * (top - power - std::log10(factor)) / (top - bottom));
      for (int x = 0; x < plot.width; ++x)
        canvas.paint(plot.left + x, static_cast<int>(y), {225, 225, 225});
      canvas.line({plot.left - 7.0, y}, {plot.left - 1.0, y});
      canvas.text({plot.left - 11.0, y}, fmt::format("{:.0g}", factor * std::pow(10.0, power)),
                  {.anchor = 1});
    }
  }
}

}  // namespace

Canvas draw_speeds(const Volume& start, const Volume& found, const Job& job,
                   const std::string& title) {
  const CrossSection before = section_of(start, job), after = section_of(found, job);
  const auto [least_before, most_before] = std::ranges::minmax(before.pixels);
  const auto [least_after, most_after] = std::ranges::minmax(after.pixels);
  const Ruler key{.title = "Speed (m/s)",
                  .first = std::max(most_before, most_after) + 1.0,
                  .last = std::min(least_before, least_after) - 1.0};
  Canvas canvas = canvas_for(after.height, 2);
  draw_section(canvas, 0, before, job, "Speed at the start", key, Palette::sizes);
  draw_section(canvas, 1, after, job, title, key, Palette::sizes);
  return canvas;
}

Canvas draw_image(const Volume& image, const Job& job, const std::string& title) {
  const CrossSection section = section_of(image, job);
  const double limit = usual_size(section.pixels, 0.995);
  Canvas canvas = canvas_for(section.height, 1);
  draw_section(canvas, 0, section, job, title,
               {.title = "Reflectivity, clipped", .first = limit, .last = -limit}, Palette::signs);
  return canvas;
}

Canvas draw_misfits(const State& state) {
  constexpr Rectangle plot{
      .left = margin_left, .top = margin_top, .width = plot_width, .height = 560};
  const auto decades = [](double misfit) { return std::log10(std::max(misfit, 1e-20)); };
  std::vector<double> iterations, levels;
  for (const Iterate& row : state.history) {
    iterations.push_back(iterations.empty() ? 0 : iterations.back() + (row.iteration > 0 ? 1 : 0));
    levels.insert(levels.end(), {decades(row.misfit), decades(row.band_misfit)});
  }
  const auto bottom = static_cast<int>(std::floor(std::ranges::min(levels)));
  const auto top = static_cast<int>(std::floor(std::ranges::max(levels))) + 1;
  const double last = std::max(iterations.back(), 1.0);
  const auto spot = [&](std::size_t row, double misfit) {
    return Spot{plot.left - 0.5 + plot.width * iterations[row] / last,
                plot.top + plot.height * (top - decades(misfit)) / (top - bottom)};
  };

  Canvas canvas(plot.left + plot.width + 40, panel_height(plot.height));
  draw_decades(canvas, plot, top, bottom);
  bool has_bands = false;
  for (std::size_t i = 1; i < state.history.size(); ++i) {
    const Iterate &before = state.history[i - 1], &row = state.history[i];
    if (row.iteration == 0) continue;
    canvas.line(spot(i - 1, before.misfit), spot(i, row.misfit), 3);
    canvas.line(spot(i - 1, before.band_misfit), spot(i, row.band_misfit));
    const StageDone& stage = state.stages[row.stage];
    if (row.iteration > 1 || stage.band == Band{}) continue;
    has_bands = true;
    const Spot start = spot(i - 1, before.band_misfit);
    const double room = plot.width * static_cast<double>(stage.iterations) / last;
    if (const std::string label = stage.band.text(); 12 * letter(label).width + 12 < room)
      canvas.text({start.x + 8, plot.top + plot.height - 16.0}, label, {.anchor = 0});
    canvas.line({start.x, plot.top + plot.height - 28.0}, {start.x, plot.top + plot.height - 1.0});
  }
  draw_frame(canvas, plot);
  draw_ruler_below(canvas, plot, {.title = "Iteration", .last = last, .counts = true});
  canvas.text({24, plot.top + plot.height / 2.0}, "Share of the energy of the gathers",
              {.height = 14, .upward = true});
  draw_title(canvas, plot,
             has_bands ? "Misfit at all frequencies (thick) and in each band (thin)" : "Misfit");
  return canvas;
}

}  // namespace outboard::seismic
