// Images as tensors, whatever their format.
#include <plait/files.h>

#include "io/codecs.h"
#include "io/saving.h"

namespace plait::image {
namespace {

io::Decoded decode(std::string_view bytes, int channels) {
  if (bytes.empty()) fail(ErrorKind::value, "expected a PNG or JPEG image, but the file is empty");
  if (bytes.starts_with("\x89PNG")) return io::decode_png(bytes, channels);
  if (bytes.starts_with("\xff\xd8\xff")) return io::decode_jpeg(bytes, channels);
  fail(ErrorKind::value, "expected a PNG or JPEG image, but the file starts with {}",
       quote(bytes.substr(0, 12)));
}

/// The luma of BT.601, in 16-bit fixed point.
Array grey_of(const Array& colours) {
  const Array grey = allocate(uint8, {colours.shape[0], colours.shape[1], 1});
  const int64_t count = element_count(grey.shape);
  const auto* rgb = reinterpret_cast<const std::uint8_t*>(colours.data);
  for (int64_t i = 0; i < count; ++i, rgb += 3) {
    grey.data[i] =
        static_cast<std::byte>((19595 * rgb[0] + 38470 * rgb[1] + 7471 * rgb[2] + 32768) >> 16);
  }
  return grey;
}

Tensor upright(const Tensor& pixels, int orientation) {
  switch (orientation) {
    case 2: return flip(pixels, 1);
    case 3: return flip(pixels, {0, 1});
    case 4: return flip(pixels, 0);
    case 5: return swapaxes(pixels, 0, 1);
    case 6: return flip(swapaxes(pixels, 0, 1), 1);
    case 7: return flip(swapaxes(pixels, 0, 1), {0, 1});
    case 8: return flip(swapaxes(pixels, 0, 1), 0);
    default: return pixels;
  }
}

bool is_channel_count(int64_t count) { return count == 1 || count == 3 || count == 4; }

Array checked_pixels(const Tensor& pixels) {
  const Array& array = pixels.elements("image.write");
  if (array.dtype != uint8) fail(ErrorKind::type, "expected uint8 pixels, but got {}", array.dtype);
  if (array.rank() != 2 && !(array.rank() == 3 && is_channel_count(array.shape[2]))) {
    fail(ErrorKind::value,
         "expected pixels of shape [height, width] or [height, width, 1, 3 or 4], but got {}",
         array.shape);
  }
  io::require_image_size(array.shape[0], array.shape[1]);
  return ascontiguousarray(array.rank() == 2 ? expand_dims(pixels, 2) : pixels)
      .to_device(Device::cpu)
      .array();
}

}  // namespace

Tensor read(const std::filesystem::path& path, int channels) {
  if (!is_channel_count(channels)) {
    fail(ErrorKind::value, "image.read: expected 1, 3 or 4 channels, but got {}", channels);
  }
  return naming_file(path, [&] {
    auto [pixels, orientation] = decode(bytes_of(read_file(path)), channels);
    if (pixels.shape[2] != channels) pixels = grey_of(pixels);
    return ascontiguousarray(upright(Tensor(pixels), orientation));
  });
}

void write(const std::filesystem::path& path, const Tensor& pixels, const SaveOptions& options) {
  naming_file(path, [&] {
    const std::string extension = lower_case_extension(path);
    if (extension != ".png" && extension != ".jpg" && extension != ".jpeg") {
      fail(ErrorKind::value, "expected the extension .png, .jpg or .jpeg, but got {}",
           quote(extension));
    }
    const auto encode = extension == ".png" ? io::encode_png : io::encode_jpeg;
    io::write_atomically(path, options,
                         [&](DraftFile& draft) { draft.write(encode(checked_pixels(pixels))); });
  });
}

}  // namespace plait::image
