// JPEG, through TurboJPEG.
#include <turbojpeg.h>

#include <algorithm>
#include <charconv>
#include <memory>

#include "base/fail.h"
#include "io/codecs.h"

namespace plait::io {
namespace {

using namespace std::string_view_literals;
using Handle = std::unique_ptr<void, decltype(&tjDestroy)>;

constexpr int quality = 95;
constexpr std::string_view end_of_image = "\xff\xd9";

Handle own(tjhandle handle) {
  if (handle == nullptr) fail(ErrorKind::memory, "cannot allocate the JPEG codec");
  return {handle, tjDestroy};
}

/// Whether libjpeg's warning is only of padding after the pixels' data, which cameras leave. Any
/// other bytes that are left over mean that the decoder lost its place.
bool is_padding(std::string_view warning, std::string_view scans) {
  constexpr size_t few = 4;
  constexpr size_t read_ahead = 16;
  const size_t words = warning.find(" extraneous bytes");
  if (words == std::string_view::npos) return false;
  size_t count = 0;
  std::from_chars(&warning[warning.rfind(' ', words - 1) + 1], &warning[words], count);
  if (count <= few) return true;
  const std::string_view data = scans.substr(0, scans.find(end_of_image));
  const size_t repeats = data.empty() ? 0 : data.size() - 1 - data.find_last_not_of(data.back());
  return warning.ends_with("0xd9") && count <= repeats && repeats <= count + read_ahead;
}

void check(int status, const char* verb, const Handle& codec, std::string_view scans = {}) {
  if (status == 0) return;
  const std::string_view cause = tjGetErrorStr2(codec.get());
  if (scans.empty() || !is_padding(cause, scans))
    fail(ErrorKind::value, "cannot {} the JPEG image: {}", verb, cause);
}

struct Parts {
  std::string header;
  std::string_view scans;
  std::string_view exif;
};

/// Walks the segments before the pixels, since libexif's own search gives up at some of them. It
/// mends the harmless flaws that cameras leave there, because TurboJPEG reports only its first
/// warning, and one of those would hide damage.
Parts parts_of(std::string_view bytes) {
  constexpr size_t start_of_scan = 0xda;
  constexpr size_t jfif = 0xe0;
  constexpr size_t metadata = 0xe1;
  const auto byte = [&](size_t at) -> size_t { return static_cast<std::uint8_t>(bytes[at]); };
  Parts parts{std::string(bytes.substr(0, 2)), {}, {}};
  bool is_sequential = false;
  for (size_t at = 2;;) {
    at = bytes.find_first_not_of('\xff', bytes.find('\xff', at));
    if (at == std::string_view::npos || bytes.size() - at < 3) return parts;
    const size_t marker = byte(at);
    const bool has_length = marker >= 0xc0 && (marker < 0xd0 || marker >= start_of_scan);
    if (!has_length) continue;
    const size_t length = std::max<size_t>(byte(at + 1) << 8 | byte(at + 2), 2);
    if (length >= bytes.size() - at) return parts;
    const std::string_view data = bytes.substr(at + 3, length - 2);
    parts.header += bytes.substr(at - 1, length + 2);
    at += 1 + length;
    is_sequential |= marker == 0xc0 || marker == 0xc1;
    if (marker == metadata && parts.exif.empty() && data.starts_with("Exif")) parts.exif = data;
    if (marker == jfif && data.starts_with("JFIF") && data.size() > 5)
      parts.header[parts.header.size() - data.size() + 5] = 1;  // the major version
    if (marker != start_of_scan) continue;
    // A sequential scan holds every coefficient, whatever range it declares.
    if (is_sequential && data.size() > 3) std::ranges::copy("\0\x3f\0"sv, parts.header.end() - 3);
    parts.scans = bytes.substr(at);
    return parts;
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

Decoded decode_jpeg(std::string_view file, int channels) {
  const auto [header, scans, exif] = parts_of(file);
  if (!scans.contains(end_of_image))
    fail(ErrorKind::value, "cannot decode the JPEG image: the file is cut short");
  const std::string bytes = std::string(header).append(scans);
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
      "decode", codec, scans);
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
