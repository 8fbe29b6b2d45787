// PNG, through libpng. Its simplified interface applies gamma, which would change the pixels.
#include <png.h>

#include <array>
#include <csetjmp>
#include <cstdio>
#include <new>

#include "base/fail.h"
#include "io/codecs.h"

namespace plait::io {
namespace {

/// libpng's state for one image, with its errors turned into exceptions.
class Codec {
 public:
  enum class Mode : std::uint8_t { read, write };

  explicit Codec(Mode mode) : mode_(mode) {
    const auto create = mode == Mode::read ? png_create_read_struct : png_create_write_struct;
    png_ = create(PNG_LIBPNG_VER_STRING, this, on_error, [](png_structp, const char*) {});
    info_ = png_create_info_struct(png_);
    // `require_image_size` is the only limit.
    png_set_user_limits(png_, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
  }
  Codec(const Codec&) = delete;
  Codec& operator=(const Codec&) = delete;
  ~Codec() {
    if (mode_ == Mode::read) {
      png_destroy_read_struct(&png_, &info_, nullptr);
    } else {
      png_destroy_write_struct(&png_, &info_);
    }
  }

  /// An error leaves `calls` by longjmp, so it must hold nothing that has a destructor.
  template <class Calls>
  void run(Calls calls) {
    if (info_ == nullptr) fail(ErrorKind::memory, "cannot allocate the PNG codec");
    if (setjmp(png_jmpbuf(png_)) != 0) {
      fail(ErrorKind::value, "cannot {} the PNG image: {}",
           mode_ == Mode::read ? "decode" : "encode", cause_.data());
    }
    calls(png_, info_);
  }

 private:
  static void on_error(png_structp png, const char* cause) {
    auto* self = static_cast<Codec*>(png_get_error_ptr(png));
    std::snprintf(self->cause_.data(), self->cause_.size(), "%s", cause);
    png_longjmp(png, 1);
  }

  Mode mode_;
  png_structp png_ = nullptr;
  png_infop info_ = nullptr;
  std::array<char, 256> cause_{};
};

void take_bytes(png_structp png, png_bytep destination, size_t count) {
  auto* rest = static_cast<std::string_view*>(png_get_io_ptr(png));
  if (count > rest->size()) png_error(png, "the file is cut short");
  rest->remove_prefix(rest->copy(reinterpret_cast<char*>(destination), count));
}

void append_bytes(png_structp png, png_bytep source, size_t count) {
  // Neither may an exception cross libpng, nor a longjmp leave a handler.
  bool has_room = true;
  try {
    static_cast<std::string*>(png_get_io_ptr(png))->append(source, source + count);
  } catch (const std::bad_alloc&) {
    has_room = false;
  }
  if (!has_room) png_error(png, "out of memory");
}

/// Asks for 8-bit grey, RGB or RGBA, whatever the file holds.
void set_conversions(png_structp png, int channels) {
  png_set_expand(png);
  png_set_scale_16(png);
  if (channels > 1) png_set_gray_to_rgb(png);
  if (channels == 4) {
    png_set_add_alpha(png, 0xff, PNG_FILLER_AFTER);
  } else {
    png_set_strip_alpha(png);
  }
}

png_bytep row_of(const Array& pixels, int64_t row) {
  return reinterpret_cast<png_bytep>(pixels.data) + row * pixels.shape[1] * pixels.shape[2];
}

}  // namespace

Decoded decode_png(std::string_view bytes, int channels) {
  Codec codec(Codec::Mode::read);
  int64_t height = 0;
  int64_t width = 0;
  int passes = 0;
  codec.run([&](png_structp png, png_infop info) {
    png_set_read_fn(png, &bytes, take_bytes);
    png_read_info(png, info);
    height = png_get_image_height(png, info);
    width = png_get_image_width(png, info);
    require_image_size(height, width);
    set_conversions(png, channels);
    passes = png_set_interlace_handling(png);
    png_read_update_info(png, info);
    channels = png_get_channels(png, info);
  });

  const Array pixels = allocate(uint8, {height, width, channels});
  png_bytep exif = nullptr;
  png_uint_32 exif_size = 0;
  codec.run([&](png_structp png, png_infop info) {
    for (int pass = 0; pass < passes; ++pass) {
      for (int64_t row = 0; row < height; ++row) png_read_row(png, row_of(pixels, row), nullptr);
    }
    png_read_end(png, info);
    png_get_eXIf_1(png, info, &exif_size, &exif);
  });
  if (exif_size == 0) return {pixels};
  return {pixels, exif_orientation(std::string("Exif\0\0", 6).append(exif, exif + exif_size))};
}

std::string encode_png(const Array& pixels) {
  const int64_t height = pixels.shape[0];
  const int64_t width = pixels.shape[1];
  const int colour = pixels.shape[2] == 1   ? PNG_COLOR_TYPE_GRAY
                     : pixels.shape[2] == 3 ? PNG_COLOR_TYPE_RGB
                                            : PNG_COLOR_TYPE_RGBA;
  std::string bytes;
  Codec(Codec::Mode::write).run([&](png_structp png, png_infop info) {
    png_set_write_fn(png, &bytes, append_bytes, [](png_structp) {});
    png_set_IHDR(png, info, static_cast<png_uint_32>(width), static_cast<png_uint_32>(height), 8,
                 colour, PNG_INTERLACE_NONE, PNG_COMPRESSION_TYPE_DEFAULT, PNG_FILTER_TYPE_DEFAULT);
    png_write_info(png, info);
    for (int64_t row = 0; row < height; ++row) png_write_row(png, row_of(pixels, row));
    png_write_end(png, nullptr);
  });
  return bytes;
}

}  // namespace plait::io
