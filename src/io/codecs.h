// The image formats. Pixels are row-major uint8 [height, width, channels].
#pragma once

#include <string>
#include <string_view>

#include "base/array.h"

namespace plait::io {

struct Decoded {
  /// As stored, not yet upright. Where grey was asked of a colour image, they are still RGB.
  Array pixels;
  /// EXIF's number for how the image lies.
  int orientation = 1;
};

Decoded decode_png(std::string_view bytes, int channels);
Decoded decode_jpeg(std::string_view bytes, int channels);

std::string encode_png(const Array& pixels);
std::string encode_jpeg(const Array& pixels);

/// Refuses an empty image, and one so large that a small file could exhaust the memory.
void require_image_size(int64_t height, int64_t width);

/// The orientation in EXIF data that starts with "Exif". Without one, 1.
int exif_orientation(std::string_view bytes);

}  // namespace plait::io
