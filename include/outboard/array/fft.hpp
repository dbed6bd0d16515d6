#pragma once

#include <optional>
#include <string>
#include <vector>

#include "outboard/array/array.hpp"

// NumPy's discrete Fourier transforms. `norm` is "backward", "ortho" or "forward".

namespace outboard::fft {

struct Along {
  std::optional<Array> n{};  ///< The signal's length, to which it is cut or padded.
  int axis = -1;
  std::string norm = "backward";
};

Array fft(const Array& a, const Along& options = {});
Array ifft(const Array& a, const Along& options = {});
Array rfft(const Array& a, const Along& options = {});
Array irfft(const Array& a, const Along& options = {});
Array hfft(const Array& a, const Along& options = {});
Array ihfft(const Array& a, const Along& options = {});

struct Over {
  std::optional<std::vector<Array>> s{};  ///< A length for each axis; -1 keeps the array's.
  /// By default the last two for `fft2` and its like, else as many as `s` has, else all.
  std::optional<std::vector<int>> axes{};
  std::string norm = "backward";
};

Array fft2(const Array& a, const Over& options = {});
Array ifft2(const Array& a, const Over& options = {});
Array rfft2(const Array& a, const Over& options = {});
Array irfft2(const Array& a, const Over& options = {});
Array fftn(const Array& a, const Over& options = {});
Array ifftn(const Array& a, const Over& options = {});
Array rfftn(const Array& a, const Over& options = {});
Array irfftn(const Array& a, const Over& options = {});

Array fftfreq(const Array& n, const Array& d = 1.0);
Array rfftfreq(const Array& n, const Array& d = 1.0);
Array fftshift(const Array& x, const std::optional<std::vector<int>>& axes = {});
Array ifftshift(const Array& x, const std::optional<std::vector<int>>& axes = {});

}  // namespace outboard::fft
