#include "compile/shot.hpp"

namespace outboard::test {

ir::Program shot(std::string_view type) {
  return well_formed(fmt::format(R"(program array real
    scalar nx: i64 scalar ny: i64 scalar nz: i64 scalar nt: i64 scalar h: {0}
    buffer u: {0}[3, nx, ny, nz] strides(16384, 1024, 64, 1) halo(0, 2, 2, 2) aligned(16) ring(3)
    buffer m: {0}[nx, ny, nz] strides(1024, 64, 1) aligned(16)
    buffer wavelet: {0}[nt, 5] buffer traces: {0}[nt, 5]
    buffer i: i64[5] buffer j: i64[5] buffer k: i64[5]
    assume 4 <= nx && 4 <= ny && 4 <= nz
    do {{
      for t in 0..nt {{
        map (x in 0..nx, y in 0..ny, z in 0..nz) u[t + 1, x, y, z] =
          {0}(2/1) * u[t, x, y, z] - u[t - 1, x, y, z] + (
            {0}(4/3) * u[t, x - 1, y, z] + {0}(4/3) * u[t, x + 1, y, z] +
            {0}(4/3) * u[t, x, y - 1, z] + {0}(4/3) * u[t, x, y + 1, z] +
            {0}(4/3) * u[t, x, y, z - 1] + {0}(4/3) * u[t, x, y, z + 1] -
            {0}(1/12) * u[t, x - 2, y, z] - {0}(1/12) * u[t, x + 2, y, z] -
            {0}(1/12) * u[t, x, y - 2, z] - {0}(1/12) * u[t, x, y + 2, z] -
            {0}(1/12) * u[t, x, y, z - 2] - {0}(1/12) * u[t, x, y, z + 2] -
            {0}(15/2) * u[t, x, y, z]) / ({0}(1/1) / h) / (m[x, y, z] + {0}(3/1))
        map (p in 0..5) u[t + 1, i[p], j[p], k[p]] add= wavelet[t, p]
        map (r in 0..5) traces[t, r] = u[t, k[r], i[r], j[r]]
      }}
    }})",
                                 type));
}

}  // namespace outboard::test
