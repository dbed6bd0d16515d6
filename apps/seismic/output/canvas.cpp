#include "seismic/output/canvas.hpp"

#include <png.h>

#include <algorithm>
#include <cmath>

#include "seismic/output/font.hpp"

namespace outboard::seismic {

Canvas::Canvas(int width, int height)
    : width_(width), height_(height), pixels_(width * height, Colour{255, 255, 255}) {}

void Canvas::paint(int x, int y, Colour colour) {
  if (x >= 0 && x < width_ && y >= 0 && y < height_) pixels_[y * width_ + x] = colour;
}

void Canvas::line(Spot from, Spot to, double thickness) {
  const double reach = (thickness + 1) / 2;
  const auto span = [&](double a, double b, int size) {
    return std::pair{std::max(static_cast<int>(std::min(a, b) - reach), 0),
                     std::min(static_cast<int>(std::max(a, b) + reach), size - 1)};
  };
  const auto [left, right] = span(from.x, to.x, width_);
  const auto [top, bottom] = span(from.y, to.y, height_);
  const double dx = to.x - from.x, dy = to.y - from.y;
  const double length_squared = std::max(dx * dx + dy * dy, 1e-9);
  for (int y = top; y <= bottom; ++y) {
    for (int x = left; x <= right; ++x) {
      const double along =
          std::clamp(((x - from.x) * dx + (y - from.y) * dy) / length_squared, 0.0, 1.0);
      const double distance = std::hypot(x - from.x - along * dx, y - from.y - along * dy);
      // Taking the darker of the two, rather than blending, keeps the joints of a curve even.
      const auto grey = static_cast<std::uint8_t>(255 * std::clamp(1 + distance - reach, 0.0, 1.0));
      for (std::uint8_t& channel : pixels_[y * width_ + x]) channel = std::min(channel, grey);
    }
  }
}

void Canvas::text(Spot where, std::string_view text, const TextStyle& style) {
  const Lettering lettering = letter(text);
  const auto place = [&](Spot spot) {
    const double along = (spot.x - style.anchor * lettering.width) * style.height;
    const double up = (spot.y - 0.5) * style.height;
    return style.upward ? Spot{where.x - up, where.y - along} : Spot{where.x + along, where.y - up};
  };
  for (const auto& [from, to] : lettering.segments) line(place(from), place(to), style.height / 9);
}

void Canvas::write_png(const PendingFile& file) const {
  png_image image{.version = PNG_IMAGE_VERSION,
                  .width = static_cast<png_uint_32>(width_),
                  .height = static_cast<png_uint_32>(height_),
                  .format = PNG_FORMAT_RGB,
                  .flags = PNG_IMAGE_FLAG_FAST};
  if (png_image_write_to_file(&image, file.draft().c_str(), 0, pixels_.data(), 0, nullptr) == 0) {
    fail_to_write(file.destination(), image.message);
  }
}

}  // namespace outboard::seismic
