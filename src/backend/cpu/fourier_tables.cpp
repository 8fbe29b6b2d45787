#include "backend/cpu/fourier_tables.h"

#include <algorithm>
#include <bit>
#include <numbers>
#include <vector>

#include "base/memory.h"
#include "kernels/fourier.h"

namespace plait::cpu {

std::optional<Ints> radices_of(int64_t length) {
  Ints radices;
  int twos = std::countr_zero(static_cast<std::uint64_t>(length));
  length >>= twos;
  while (twos > 0) {
    const int taken = twos == 4 ? 2 : std::min(twos, 3);
    radices.push_back(int64_t{1} << taken);
    twos -= taken;
  }
  for (int64_t prime = 3; prime <= kernels::largest_radix && length > 1; prime += 2) {
    for (; length % prime == 0; length /= prime) radices.push_back(prime);
  }
  return length == 1 ? std::optional(radices) : std::nullopt;
}

std::complex<double> root_of_unity(int64_t turn, int64_t whole) {
  // From the nearest quarter, the angle is small, and so is its rounding error.
  turn = (turn % whole + whole) % whole;
  const int64_t quarter = (4 * turn + whole / 2) / whole;
  const double angle = std::numbers::pi / 2 * static_cast<double>(4 * turn - quarter * whole) /
                       static_cast<double>(whole);
  const double cosine = std::cos(angle);
  const double sine = std::sin(angle);
  const std::complex root =
      quarter % 2 == 0 ? std::complex(cosine, sine) : std::complex(-sine, cosine);
  return quarter % 4 < 2 ? root : -root;
}

Array recent_table(const TableKey& key, const std::function<Array()>& make) {
  constexpr size_t most_tables = 64;
  constexpr int64_t most_bytes = 64 << 20;
  using Entry = std::pair<TableKey, Array>;
  auto& entries = per_thread<std::vector<Entry>>();  // the latest last
  const auto found = std::ranges::find(entries, key, &Entry::first);
  if (found != entries.end()) {
    std::rotate(found, found + 1, entries.end());
    return entries.back().second;
  }
  Array table = make();
  if (table.storage->bytes > most_bytes) return table;
  entries.emplace_back(key, table);
  int64_t bytes = 0;
  for (const Entry& entry : entries) bytes += entry.second.storage->bytes;
  while (bytes > most_bytes || entries.size() > most_tables) {
    bytes -= entries.front().second.storage->bytes;
    entries.erase(entries.begin());
  }
  return table;
}

Array recent_table(const TableKey& key, int64_t count,
                   const std::function<std::complex<double>(int64_t)>& element) {
  return recent_table(key, [&] {
    Array table = allocate(key.dtype, {count});
    for (int64_t i = 0; i < count; ++i) {
      const std::complex<double> value = element(i);
      write_element(key.dtype, table.data + i * itemsize(key.dtype),
                    is_complex(key.dtype) ? Scalar(value) : Scalar(value.real()));
    }
    return table;
  });
}

}  // namespace plait::cpu
