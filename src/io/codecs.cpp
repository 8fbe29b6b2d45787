// What the image formats share.
#include "io/codecs.h"

#include <libexif/exif-data.h>

#include <algorithm>
#include <limits>
#include <memory>

#include "base/fail.h"

namespace plait::io {

void require_image_size(int64_t height, int64_t width) {
  constexpr int64_t most_pixels = int64_t{1} << 28;
  if (height < 1 || width < 1 || height > most_pixels / width) {
    fail(ErrorKind::value, "an image must have from 1 to {} pixels, but is {} wide and {} high",
         most_pixels, width, height);
  }
}

int exif_orientation(std::string_view bytes) {
  if (bytes.empty()) return 1;
  const auto size = std::min<size_t>(bytes.size(), std::numeric_limits<int>::max());
  const std::unique_ptr<ExifData, decltype(&exif_data_unref)> data(
      exif_data_new_from_data(reinterpret_cast<const unsigned char*>(bytes.data()),
                              static_cast<unsigned>(size)),
      exif_data_unref);
  if (!data) fail(ErrorKind::memory, "cannot allocate the image's EXIF data");
  const ExifEntry* entry = exif_content_get_entry(data->ifd[EXIF_IFD_0], EXIF_TAG_ORIENTATION);
  if (entry == nullptr || entry->format != EXIF_FORMAT_SHORT || entry->size < 2) return 1;
  return exif_get_short(entry->data, exif_data_get_byte_order(data.get()));
}

}  // namespace plait::io
