#include "runtime/library/sorting.hpp"

#include <array>
#include <bit>
#include <cmath>
#include <limits>
#include <numeric>
#include <span>

#include "runtime/library/threads.hpp"

namespace outboard::library {
namespace {

/// Elements of every type become unsigned integers in the same order.
using Key = std::uint64_t;

struct Placed {
  Key key;
  std::int64_t column;
};

Key key_of(Key key) { return key; }
Key key_of(const Placed& record) { return record.key; }

template <class T>
using Bits = std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint64_t>;
template <class T>
constexpr Bits<T> sign_bit = Bits<T>{1} << (8 * sizeof(Bits<T>) - 1);

/// All NaNs get one key, and so do both zeros.
template <class T>
Key encode(T x) {
  if constexpr (std::is_floating_point_v<T>) {
    const auto bits = std::bit_cast<Bits<T>>(x == 0 ? T{0} : x);
    return std::isnan(x) ? ~Bits<T>{0} : (bits & sign_bit<T>) != 0 ? ~bits : bits | sign_bit<T>;
  } else {
    return static_cast<Key>(x) - static_cast<Key>(std::numeric_limits<T>::min());
  }
}

template <class T>
T decode(Key key) {
  if constexpr (std::is_floating_point_v<T>) {
    const auto bits = static_cast<Bits<T>>(key);
    return std::bit_cast<T>((bits & sign_bit<T>) != 0 ? bits ^ sign_bit<T> : ~bits);
  } else {
    return static_cast<T>(key + static_cast<Key>(std::numeric_limits<T>::min()));
  }
}

/// The two may be the same.
template <class Record>
void insert_in_order(const Record* from, Record* to, std::int64_t count) {
  for (std::int64_t i = 0; i < count; ++i) {
    const Record next = from[i];
    std::int64_t j = i;
    for (; j > 0 && key_of(to[j - 1]) > key_of(next); --j) to[j] = to[j - 1];
    to[j] = next;
  }
}

/// Deals the records into bins by the leading bits in which their keys differ, and then sorts each
/// bin. Every level settles at least five bits. The result is in `records`, or if `to_spare` there.
template <class Record>
void radix_sort(Record* records, Record* spare, std::int64_t count, bool to_spare, int threads) {
  constexpr std::int64_t few = 24;
  constexpr int most_bits = 12;
  Record* result = to_spare ? spare : records;
  Key low = ~Key{0};
  Key high = 0;
  for (const Record& record : std::span(records, count)) {
    low = std::min(low, key_of(record));
    high = std::max(high, key_of(record));
  }
  if (count <= few || low == high) return insert_in_order(records, result, count);

  const int bits = std::min(65 - std::countl_zero(static_cast<Key>(count)), most_bits);
  const int shift = std::max(64 - std::countl_zero(high - low) - bits, 0);
  const auto bin_of = [&](const Record& record) { return (key_of(record) - low) >> shift; };
  std::array<std::int64_t, (1 << most_bits) + 1> room;
  const std::span starts(room.data(), ((high - low) >> shift) + 2);
  std::ranges::fill(starts, 0);
  for (const Record& record : std::span(records, count)) ++starts[bin_of(record)];
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  for (std::int64_t i = count; i-- > 0;) spare[--starts[bin_of(records[i])]] = records[i];

  // Takes the bins that start in the range. A run of small ones is finished in one go.
  const auto sort_bins = [&](std::int64_t begin, std::int64_t end) {
    auto bin = std::ranges::lower_bound(starts, begin);
    std::int64_t done = *bin;
    for (; *bin < end; ++bin) {
      if (bin[1] - *bin <= few) continue;
      insert_in_order(spare + done, result + done, *bin - done);
      radix_sort(spare + *bin, records + *bin, bin[1] - *bin, !to_spare, 1);
      done = bin[1];
    }
    insert_in_order(spare + done, result + done, *bin - done);
  };
  share(count, threads, std::cref(sort_bins));
}

/// Calls `sort` for each row, with room for its records and a function that sorts them.
template <class Record, class Sort>
void for_each_row(const Matrix<std::byte>& from, const Sort& sort) {
  const std::int64_t count = from.columns;
  const double work = sorting_work * static_cast<double>(count);
  share_items(from.rows, work, [&](std::int64_t begin, std::int64_t end) {
    const auto records = std::make_unique_for_overwrite<Record[]>(2 * count);
    const int threads = threads_for(work);
    for (std::int64_t row = begin; row < end; ++row) {
      sort(row, records.get(),
           [&] { radix_sort(records.get(), records.get() + count, count, false, threads); });
    }
  });
}

template <class T>
T& at(const Matrix<std::byte>& matrix, std::int64_t i, std::int64_t j) {
  return reinterpret_cast<T&>(matrix(i, j));
}

template <class T>
void store_sorted(const Key* keys, Matrix<std::byte> from, Matrix<std::byte> to, std::int64_t row) {
  const std::span sorted(keys, to.columns);
  for (std::int64_t j = 0; j < to.columns; ++j) at<T>(to, row, j) = decode<T>(keys[j]);
  if constexpr (std::is_floating_point_v<T>) {
    // Their keys have lost the signs of zeros and NaNs.
    for (const Key key : {encode(T{0}), encode(std::numeric_limits<T>::quiet_NaN())}) {
      const auto run = std::ranges::equal_range(sorted, key);
      std::int64_t next = run.begin() - sorted.begin();
      for (std::int64_t j = 0; next < run.end() - sorted.begin(); ++j) {
        if (encode(at<T>(from, row, j)) == key) at<T>(to, row, next++) = at<T>(from, row, j);
      }
    }
  }
}

}  // namespace

void sort_rows(ir::Type type, const Matrix<std::byte>& from, const Matrix<std::byte>& to) {
  for_each_row<Key>(from, [&](std::int64_t row, Key* keys, const auto& sort) {
    with_element(type, [&, from]<class T>(T /*zero*/) {
      for (std::int64_t j = 0; j < from.columns; ++j) keys[j] = encode(at<T>(from, row, j));
      sort();
      store_sorted<T>(keys, from, to, row);
    });
  });
}

void argsort_rows(ir::Type type, const Matrix<std::byte>& from, const Matrix<std::int64_t>& to) {
  for_each_row<Placed>(from, [&](std::int64_t row, Placed* records, const auto& sort) {
    with_element(type, [&, from]<class T>(T /*zero*/) {
      for (std::int64_t j = 0; j < from.columns; ++j) records[j] = {encode(at<T>(from, row, j)), j};
    });
    sort();
    for (std::int64_t j = 0; j < to.columns; ++j) to(row, j) = records[j].column;
  });
}

}  // namespace outboard::library
