#pragma once

#include <map>
#include <string>
#include <vector>

namespace outboard::test {

/// Each array's values in C order, by its name.
using Arrays = std::map<std::string, std::vector<double>>;

/// Reads what `numpy.savez_compressed` writes, if every array is little-endian float64 or int64.
Arrays read_npz(const std::string& path);

}  // namespace outboard::test
