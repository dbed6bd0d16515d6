#pragma once

#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "outboard/array/array.hpp"
#include "outboard/array/elementwise.hpp"

// NumPy's functions that combine many elements. Names, arguments and results are NumPy 2's.

namespace outboard {

Array sum(const Array& array, const ReduceOptions& options = {});
Array prod(const Array& array, const ReduceOptions& options = {});
Array min(const Array& array, const ReduceOptions& options = {});
Array max(const Array& array, const ReduceOptions& options = {});
Array ptp(const Array& array, const ReduceOptions& options = {});
Array any(const Array& array, const ReduceOptions& options = {});
Array all(const Array& array, const ReduceOptions& options = {});
Array count_nonzero(const Array& array, const ReduceOptions& options = {});
Array mean(const Array& array, const ReduceOptions& options = {});
Array var(const Array& array, const ReduceOptions& options = {}, const Array& ddof = 0);
/// NumPy's `std`.
Array stddev(const Array& array, const ReduceOptions& options = {}, const Array& ddof = 0);
/// Along one axis, or in the flattened array.
Array argmin(const Array& array, const ReduceOptions& options = {});
Array argmax(const Array& array, const ReduceOptions& options = {});
Array average(const Array& array, const ReduceOptions& options = {},
              const std::optional<Array>& weights = {});

Array nansum(const Array& array, const ReduceOptions& options = {});
Array nanprod(const Array& array, const ReduceOptions& options = {});
Array nanmin(const Array& array, const ReduceOptions& options = {});
Array nanmax(const Array& array, const ReduceOptions& options = {});
Array nanmean(const Array& array, const ReduceOptions& options = {});
Array nanvar(const Array& array, const ReduceOptions& options = {}, const Array& ddof = 0);
Array nanstd(const Array& array, const ReduceOptions& options = {}, const Array& ddof = 0);
Array nanargmin(const Array& array, const ReduceOptions& options = {});
Array nanargmax(const Array& array, const ReduceOptions& options = {});

Array allclose(const Array& a, const Array& b, const Tolerance& tolerance = {});
Array array_equal(const Array& a, const Array& b, bool equal_nan = false);
Array trace(const Array& array, const Array& offset = 0, int axis1 = 0, int axis2 = 1,
            std::optional<DType> dtype = {});

Array cumsum(const Array& array, const AccumulateOptions& options = {});
Array cumprod(const Array& array, const AccumulateOptions& options = {});

struct DiffOptions {
  int n = 1;
  int axis = -1;
  std::optional<Array> prepend{};
  std::optional<Array> append{};
};
Array diff(const Array& array, const DiffOptions& options = {});

struct GradientOptions {
  /// None, one number for all axes, or a number or coordinates for each.
  std::vector<Array> spacing{};
  Axes axis{};
  int edge_order = 1;
};
/// One array for each axis.
std::vector<Array> gradient(const Array& array, const GradientOptions& options = {});
Array trapezoid(const Array& y, const std::optional<Array>& x = {}, const Array& dx = 1.0,
                int axis = -1);
/// Of vectors of length 3.
Array cross(const Array& a, const Array& b, int axis = -1);
Array polyval(const Array& coefficients, const Array& x);

enum class Overlap : std::uint8_t { full, same, valid };
Array convolve(const Array& a, const Array& v, Overlap mode = Overlap::full);
Array correlate(const Array& a, const Array& v, Overlap mode = Overlap::valid);

struct CovOptions {
  std::optional<Array> y{};
  bool rowvar = true;
  bool bias = false;
  std::optional<Array> ddof{};
  std::optional<Array> fweights{};
  std::optional<Array> aweights{};
  std::optional<DType> dtype{};
};
Array cov(const Array& m, const CovOptions& options = {});
Array corrcoef(const Array& x, const std::optional<Array>& y = {}, bool rowvar = true);

struct HistogramOptions {
  Array bins = 10;  ///< A count, or edges.
  std::optional<std::pair<Array, Array>> range{};
  bool density = false;
  std::optional<Array> weights{};
};
/// The counts and the edges.
std::pair<Array, Array> histogram(const Array& array, const HistogramOptions& options = {});
Array bincount(const Array& x, const std::optional<Array>& weights = {},
               const Array& minlength = 0);

enum class Side : std::uint8_t { left, right };
Array searchsorted(const Array& sorted, const Array& values, Side side = Side::left);
Array digitize(const Array& x, const Array& bins, bool right = false);
Array interp(const Array& x, const Array& xp, const Array& fp,
             const std::optional<Array>& left = {}, const std::optional<Array>& right = {});

/// One array for each axis. It is also NumPy's `where` with one argument.
std::vector<Array> nonzero(const Array& array);
Array flatnonzero(const Array& array);
Array argwhere(const Array& array);

}  // namespace outboard
