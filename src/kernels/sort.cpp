// Sorting and searching. Every number becomes an unsigned key with the same order, so that two
// instances of the vectorised quicksort serve all types, both directions and stable order.
#include "kernels/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/sort.cpp"
#include <hwy/foreach_target.h>

#define VQSORT_ONLY_STATIC 1
#include <hwy/contrib/sort/vqsort-inl.h>

#include <bit>
#include <numeric>

#include "base/text.h"
#include "kernels/block_loop-inl.h"
#include "kernels/lines.h"

HWY_BEFORE_NAMESPACE();
namespace plait::kernels::HWY_NAMESPACE {
namespace {

using std::uint64_t;

template <class Key>
HWY_NOINLINE void sort_keys(Key* keys, int64_t length) {
  hn::VQSortStatic(keys, static_cast<size_t>(length), hwy::SortAscending());
}

/// Flips the bits that make a number's order that of an unsigned key. For floats, `from_key` says
/// which way it goes.
template <class T, bool from_key, class V>
HWY_INLINE V flip_order(V bits) {
  const hn::DFromV<V> d;
  const V top = hn::Set(d, hwy::SignMask<hn::TFromV<V>>());
  if constexpr (std::is_floating_point_v<T>) {
    const auto sign =
        hn::BitCast(hn::RebindToSigned<decltype(d)>(), from_key ? hn::Not(bits) : bits);
    return hn::Xor(bits, hn::Or(hn::BitCast(d, hn::BroadcastSignBit(sign)), top));
  } else {
    return std::is_signed_v<T> ? hn::Xor(bits, top) : bits;
  }
}

template <class T>
struct ToKey {
  template <class D, class V>
  static HWY_INLINE hn::Vec<D> vector(D d, V values, hn::Vec<D> reversal) {
    if constexpr (std::is_floating_point_v<T>)
      values = hn::IfThenElse(hn::IsNaN(values), hn::Abs(values), values);
    return hn::Xor(flip_order<T, false>(hn::BitCast(d, values)), reversal);
  }
};

template <class T>
struct FromKey {
  template <class D, class V>
  static HWY_INLINE hn::Vec<D> vector(D d, V keys, V reversal) {
    return hn::BitCast(d, flip_order<T, true>(hn::Xor(keys, reversal)));
  }
};

/// Values that compare equal get equal keys: both zeros, and all NaNs.
template <class T>
struct ToWideKey {
  template <class D, class V>
  static HWY_INLINE hn::Vec<D> vector(D d, V values, hn::Vec<D> reversal) {
    const hn::DFromV<V> own;
    const hn::RebindToUnsigned<decltype(own)> bits;
    if constexpr (std::is_floating_point_v<T>) {
      values = hn::IfThenElse(hn::IsNaN(values), hn::NaN(own), hn::Add(values, hn::Zero(own)));
    }
    const auto keys = flip_order<T, false>(hn::BitCast(bits, values));
    if constexpr (sizeof(T) == 4) {
      return hn::Xor(hn::PromoteTo(d, keys), reversal);
    } else {
      return hn::Xor(keys, reversal);
    }
  }
};

template <class Op, class To, class From, class Key>
void convert(void* to, const void* from, int64_t length, Key reversal) {
  const Block blocks[] = {{static_cast<std::byte*>(to), 0, sizeof(To)},
                          {static_cast<std::byte*>(const_cast<void*>(from)), 0, sizeof(From)},
                          {reinterpret_cast<std::byte*>(&reversal), 0, 0}};
  map_vectors<Op, To, From, Key>(blocks, 1, length);
}

template <class T>
void sort_values(std::byte* result, const std::byte* line, int64_t length, bool descending) {
  using Key = hwy::MakeUnsigned<T>;
  const Key reversal = descending ? ~Key{0} : 0;
  convert<ToKey<T>, Key, T>(result, line, length, reversal);
  sort_keys(reinterpret_cast<Key*>(result), length);
  convert<FromKey<T>, T, Key>(result, result, length, reversal);
}

/// Keeps the best few in order, and skips whole vectors that hold nothing better.
void order_few(int64_t* best, const uint64_t* keys, int64_t length, int64_t count) {
  const auto insert = [&](int64_t position, int64_t at) {
    for (; at > 0 && keys[position] < keys[best[at - 1]]; --at) best[at] = best[at - 1];
    best[at] = position;
  };
  for (int64_t i = 0; i < count; ++i) insert(i, i);
  const hn::ScalableTag<uint64_t> d;
  constexpr auto lanes = static_cast<int64_t>(hn::MaxLanes(d));
  for (int64_t i = count; i < length; ++i) {
    const uint64_t worst = keys[best[count - 1]];
    for (; i + lanes < length; i += lanes) {
      const auto first = hn::FindFirstTrue(d, hn::Lt(hn::LoadU(d, keys + i), hn::Set(d, worst)));
      if (first < 0) continue;
      i += first;
      break;
    }
    if (keys[i] < worst) insert(i, count - 1);
  }
}

/// Sorts each key's top bits with its position below them. The rare keys that then tie, but for
/// bits that did not fit, are put in order afterwards.
void order_all(int64_t* result, const uint64_t* keys, uint64_t* packed, int64_t length,
               int64_t count) {
  uint64_t least = keys[0];
  uint64_t most = keys[0];
  for (int64_t i = 1; i < length; ++i) {
    least = std::min(least, keys[i]);
    most = std::max(most, keys[i]);
  }
  const int position_bits = static_cast<int>(std::bit_width(static_cast<uint64_t>(length)));
  const int dropped =
      std::max(static_cast<int>(std::bit_width(most - least)) + position_bits - 64, 0);
  for (int64_t i = 0; i < length; ++i)
    packed[i] = (keys[i] - least) >> dropped << position_bits | i;
  sort_keys(packed, length);

  const uint64_t low = (uint64_t{1} << position_bits) - 1;
  const auto precedes = [&](uint64_t a, uint64_t b) {
    return std::pair(keys[a & low], a) < std::pair(keys[b & low], b);
  };
  for (int64_t first = 0, end = 1; dropped > 0 && first < count; first = end++) {
    while (end < length && (packed[first] ^ packed[end]) <= low) ++end;
    if (!std::is_sorted(packed + first, packed + end, precedes))
      std::sort(packed + first, packed + end, precedes);
  }
  for (int64_t i = 0; i < count; ++i) result[i] = static_cast<int64_t>(packed[i] & low);
}

template <class T>
void order_numbers(int64_t* result, const std::byte* line, int64_t length, int64_t count,
                   bool descending, std::byte* scratch) {
  auto* const keys = reinterpret_cast<uint64_t*>(scratch);
  convert<ToWideKey<T>, uint64_t, T>(keys, line, length, descending ? ~uint64_t{0} : 0);
  // Each of the few that is displaced moves up to `count` others.
  if (length <= 8 || (count <= 128 && count * 8 <= length))
    return order_few(result, keys, length, count);
  order_all(result, keys, keys + length, length, count);
}

void order_texts(int64_t* result, const std::byte* line, int64_t length, int64_t count,
                 bool descending, std::byte* scratch) {
  const std::span order(reinterpret_cast<int64_t*>(scratch), length);
  const auto* const texts = reinterpret_cast<const Text*>(line);
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(), [&](int64_t a, int64_t b) {
    return descending ? texts[b] < texts[a] : texts[a] < texts[b];
  });
  std::copy_n(order.begin(), count, result);
}

template <class T, bool after_equals>
HWY_INLINE bool comes_before(T member, T value) {
  if constexpr (std::is_floating_point_v<T>) {
    const bool is_last = value != value;
    return after_equals ? (member <= value) | is_last
                        : (member < value) | (is_last & (member == member));
  } else {
    return after_equals ? member <= value : member < value;
  }
}

/// Several searches take each step together, so that their loads overlap.
template <class T, bool after_equals>
void search_values(int64_t* result, const T* values, int64_t count, const T* sorted,
                   int64_t length) {
  constexpr int64_t together = 32;
  std::fill_n(result, count, 0);
  for (int64_t first = 0; first < count; first += together) {
    const int64_t end = std::min(first + together, count);
    for (int64_t left = length; left > 0; left /= 2) {
      const int64_t step = (left + 1) / 2;
      for (int64_t i = first; i < end; ++i)
        result[i] +=
            step & -int64_t{comes_before<T, after_equals>(sorted[result[i] + step - 1], values[i])};
    }
  }
}

template <class T>
void search(int64_t* result, const std::byte* values, int64_t count, const std::byte* sorted,
            int64_t length, bool after_equals) {
  (after_equals ? search_values<T, true>
                : search_values<T, false>)(result, reinterpret_cast<const T*>(values), count,
                                           reinterpret_cast<const T*>(sorted), length);
}

template <class T>
constexpr SortKernels number_kernels = {sort_values<T>, order_numbers<T>, search<T>};
constexpr SortKernels text_kernels = {nullptr, order_texts, search<Text>};

const SortKernels& find_sort(DType dtype) {
  switch (dtype) {
    case int32: return number_kernels<std::int32_t>;
    case int64: return number_kernels<int64_t>;
    case uint64: return number_kernels<uint64_t>;
    case float32: return number_kernels<float>;
    case float64: return number_kernels<double>;
    default: return text_kernels;
  }
}

}  // namespace
}  // namespace plait::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace plait::kernels {

const SortKernels& sort_kernels(DType dtype) { return PLAIT_DISPATCH(find_sort)(dtype); }

}  // namespace plait::kernels
#endif
