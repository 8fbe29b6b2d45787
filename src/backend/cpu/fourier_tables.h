// The factors and tables that Fourier transforms need. A table is made once, and each thread keeps
// its latest ones up to a bound on their memory.
#pragma once

#include <complex>
#include <optional>

#include "base/array.h"

namespace plait::cpu {

/// The radix of each pass, or none if the length has a prime factor that no pass takes.
std::optional<Ints> radices_of(int64_t length);

/// `exp(2 pi i turn / whole)`, exact at the quarters.
std::complex<double> root_of_unity(int64_t turn, int64_t whole);

enum class Table : std::uint8_t {
  roots,
  places,
  lane_factors,
  common_factors,
  pair_factors,
  chirp,
  chirp_spectrum,
  mirror_weights,
};

/// Everything on which a table depends.
struct TableKey {
  Table table;
  DType dtype;
  int64_t length;
  /// Of the exponent: -1 for a forward transform.
  int64_t sign = -1;
  int64_t variant = 0;

  bool operator==(const TableKey&) const = default;
};

Array recent_table(const TableKey& key, const std::function<Array()>& make);

/// A vector of `count` numbers of the key's type.
Array recent_table(const TableKey& key, int64_t count,
                   const std::function<std::complex<double>(int64_t)>& element);

}  // namespace plait::cpu
