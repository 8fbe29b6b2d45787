// A library that knows only view.h. It is built twice, and each copy reads what the other lends.
#include <plait/view.h>

#include <vector>

using plait::AnyView;
using Reader = bool (*)(const AnyView& tensor, const void* values);

namespace {

struct Private {
  int field;
};

}  // namespace

/// Whether it is [[1, 2], [3, 0]], with its values where the lender has them.
extern "C" [[gnu::visibility("default")]] bool read_tensor(const AnyView& tensor,
                                                           const void* values) {
  double cells[4];
  const auto* own = tensor.as<std::vector<float>>();
  if (own != nullptr) return own->data() == values;
  if (!tensor.defined()) return tensor.as<Private>() == nullptr;
  return tensor.version() >= 1 && tensor.values().as<const float>()->data() == values &&
         !tensor.values().as<float>() && tensor.copy_to(plait::View(cells, {2, 2})) &&
         cells[0] == 1 && cells[1] == 2 && cells[2] == 3 && cells[3] == 0;
}

/// How many of its five tensors the reader accepts.
extern "C" [[gnu::visibility("default")]] int lend_tensors(Reader read) {
  const std::vector<float> all = {1, 2, 3, 0};
  const std::span<const float> stored(all.data(), 3);
  const std::vector<int> offsets = {0, 2, 3};
  const std::vector<std::int64_t> columns = {0, 1, 0};
  const Private secret{1};
  AnyView opaque;
  opaque.set_producer(&secret);
  const AnyView tensors[] = {all, AnyView(plait::View(all.data(), {2, 2})).read_only(),
                             AnyView::csr(offsets, columns, stored, {2, 2}),
                             AnyView::ragged(stored, offsets), opaque};
  int accepted = 0;
  for (const AnyView& tensor : tensors) accepted += read(tensor, all.data()) ? 1 : 0;
  return accepted;
}
