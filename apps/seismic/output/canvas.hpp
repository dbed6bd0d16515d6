#pragma once

#include <array>
#include <cstdint>
#include <string_view>
#include <vector>

#include "seismic/output/output_folder.hpp"

namespace outboard::seismic {

using Colour = std::array<std::uint8_t, 3>;

/// In pixels from the top left corner. The centre of a pixel has whole coordinates.
struct Spot {
  double x = 0;
  double y = 0;
};

struct TextStyle {
  double height = 12;   ///< Of a capital.
  double anchor = 0.5;  ///< The fraction of the text that lies before the given spot.
  bool upward = false;
};

/// A picture that starts white. Whatever is drawn outside it is dropped.
class Canvas {
 public:
  Canvas(int width, int height);

  void paint(int x, int y, Colour colour);
  /// A smooth black line.
  void line(Spot from, Spot to, double thickness = 1);
  /// Black text whose capitals are centred on the height of `where`.
  void text(Spot where, std::string_view text, const TextStyle& style = {});

  void write_png(const PendingFile& file) const;

 private:
  int width_;
  int height_;
  std::vector<Colour> pixels_;
};

}  // namespace outboard::seismic
