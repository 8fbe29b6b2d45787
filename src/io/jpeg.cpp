// JPEG, through TurboJPEG.
#include <turbojpeg.h>

#include <algorithm>
#include <array>
#include <memory>

#include "base/fail.h"
#include "io/codecs.h"

namespace plait::io {
namespace {

using Handle = std::unique_ptr<void, decltype(&tjDestroy)>;

constexpr int quality = 95;

Handle own(tjhandle handle) {
  if (handle == nullptr) fail(ErrorKind::memory, "cannot allocate the JPEG codec");
  return {handle, tjDestroy};
}

/// Cameras and phones write files with these flaws, which leave the pixels whole.
/// libjpeg's other warnings mean that it made some pixels up.
bool is_harmless(std::string_view warning) {
  constexpr std::array flaws = {"extraneous bytes", "Invalid SOS parameters", "unknown JFIF"};
  return std::ranges::any_of(
      flaws, [&](const char* flaw) { return warning.find(flaw) != std::string_view::npos; });
}

void check(int status, const char* verb, const Handle& codec) {
  if (status == 0) return;
  const std::string_view cause = tjGetErrorStr2(codec.get());
  if (!is_harmless(cause)) fail(ErrorKind::value, "cannot {} the JPEG image: {}", verb, cause);
}

struct Outline {
  std::string_view exif;
  bool has_end = false;
};

/// Walks the segments before the pixels. libexif's own search gives up at some of them, and
/// TurboJPEG reports only its first warning, so a harmless one would hide a missing end.
Outline outline_of(std::string_view bytes) {
  constexpr size_t start_of_scan = 0xda;
  constexpr size_t metadata = 0xe1;
  const auto byte = [&](size_t at) -> size_t { return static_cast<std::uint8_t>(bytes[at]); };
  Outline outline;
  for (size_t at = 2;;) {
    at = bytes.find_first_not_of('\xff', bytes.find('\xff', at));
    if (at == std::string_view::npos || bytes.size() - at < 3) return outline;
    if (byte(at) == start_of_scan) {
      outline.has_end = bytes.find("\xff\xd9", at) != std::string_view::npos;
      return outline;
    }
    const bool has_length = byte(at) >= 0xc0 && (byte(at) < 0xd0 || byte(at) > 0xd9);
    if (!has_length) continue;
    const size_t length = std::max<size_t>(byte(at + 1) << 8 | byte(at + 2), 2);
    const std::string_view data = bytes.substr(at + 3, length - 2);
    if (byte(at) == metadata && outline.exif.empty() && data.starts_with("Exif")) {
      outline.exif = data;
    }
    at += 1 + length;
  }
}

int pixel_format(int64_t channels) {
  return channels == 1 ? TJPF_GRAY : channels == 3 ? TJPF_RGB : TJPF_RGBA;
}

/// Files store the four inks inverted, so each colour is a product with the last.
Array from_cmyk(const Array& inks, int channels) {
  const Array pixels = allocate(uint8, {inks.shape[0], inks.shape[1], channels});
  const int64_t count = inks.shape[0] * inks.shape[1];
  const auto* from = reinterpret_cast<const std::uint8_t*>(inks.data);
  auto* to = reinterpret_cast<std::uint8_t*>(pixels.data);
  for (int64_t i = 0; i < count; ++i, from += 4, to += channels) {
    for (int c = 0; c < 3; ++c) to[c] = static_cast<std::uint8_t>((from[c] * from[3] + 127) / 255);
    if (channels == 4) to[3] = 255;
  }
  return pixels;
}

}  // namespace

Decoded decode_jpeg(std::string_view bytes, int channels) {
  const auto [exif, has_end] = outline_of(bytes);
  if (!has_end) fail(ErrorKind::value, "cannot decode the JPEG image: the file is cut short");
  const Handle codec = own(tjInitDecompress());
  const auto* data = reinterpret_cast<const unsigned char*>(bytes.data());
  int width = 0;
  int height = 0;
  int subsampling = 0;
  int colours = 0;
  check(
      tjDecompressHeader3(codec.get(), data, bytes.size(), &width, &height, &subsampling, &colours),
      "decode", codec);
  if (width == 0) fail(ErrorKind::value, "cannot decode the JPEG image: it ends before its pixels");
  require_image_size(height, width);

  // The file's own luma is not the grey of its colours where those are clipped.
  if (channels == 1 && colours != TJCS_GRAY) channels = 3;
  const bool is_cmyk = colours == TJCS_CMYK || colours == TJCS_YCCK;
  const Array pixels = allocate(uint8, {height, width, is_cmyk ? 4 : channels});
  constexpr int flags = TJFLAG_ACCURATEDCT | TJFLAG_LIMITSCANS;
  check(
      tjDecompress2(codec.get(), data, bytes.size(), reinterpret_cast<unsigned char*>(pixels.data),
                    width, 0, height, is_cmyk ? TJPF_CMYK : pixel_format(channels), flags),
      "decode", codec);
  return {is_cmyk ? from_cmyk(pixels, channels) : pixels, exif_orientation(exif)};
}

std::string encode_jpeg(const Array& pixels) {
  const int64_t height = pixels.shape[0];
  const int64_t width = pixels.shape[1];
  const int64_t channels = pixels.shape[2];
  if (channels == 4) fail(ErrorKind::value, "JPEG has no alpha channel; drop it, or write a PNG");
  const Handle codec = own(tjInitCompress());
  unsigned char* data = nullptr;
  unsigned long size = 0;
  const int status = tjCompress2(
      codec.get(), reinterpret_cast<const unsigned char*>(pixels.data), static_cast<int>(width), 0,
      static_cast<int>(height), pixel_format(channels), &data, &size,
      channels == 1 ? TJSAMP_GRAY : TJSAMP_444, quality, TJFLAG_ACCURATEDCT);
  const std::unique_ptr<unsigned char, decltype(&tjFree)> owner(data, tjFree);
  check(status, "encode", codec);
  return {data, data + size};
}

}  // namespace plait::io
