#include "gateway/request_encoding.hpp"

#define ZLIB_CONST
#include <zlib.h>
#include <zstd.h>

#include <memory>
#include <utility>

#include "support/text.hpp"

namespace tooltrace::gateway {
namespace {

using Outcome = Decompressed::Outcome;

constexpr std::size_t kDecompressedPiece = std::size_t{64} << 10U;
/// With this added to the window's size, zlib reads both gzip's header and its own.
constexpr int kEitherHeader = 32;

Decompressed from_gzip(std::string_view body, std::size_t limit) {
  z_stream stream{};
  if (inflateInit2(&stream, MAX_WBITS + kEitherHeader) != Z_OK) return {};
  const std::unique_ptr<z_stream, decltype(&inflateEnd)> closer(&stream, inflateEnd);
  stream.next_in = reinterpret_cast<const Bytef*>(body.data());
  stream.avail_in = static_cast<uInt>(body.size());
  std::string text;
  std::string piece(kDecompressedPiece, 0);
  while (text.size() <= limit) {
    stream.next_out = reinterpret_cast<Bytef*>(piece.data());
    stream.avail_out = static_cast<uInt>(piece.size());
    const int status = inflate(&stream, Z_NO_FLUSH);
    if (status != Z_OK && status != Z_STREAM_END) return {};
    text.append(piece, 0, piece.size() - stream.avail_out);
    if (status == Z_OK || text.size() > limit) continue;
    if (stream.avail_in == 0) return {Outcome::whole, std::move(text)};
    inflateReset(&stream);  // A gzip body may have several members.
  }
  return {Outcome::too_large};
}

Decompressed from_zstd(std::string_view body, std::size_t limit) {
  const std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context(ZSTD_createDCtx(), ZSTD_freeDCtx);
  std::string text;
  std::string piece(kDecompressedPiece, '\0');
  for (ZSTD_inBuffer input{body.data(), body.size(), 0};;) {
    ZSTD_outBuffer output{piece.data(), piece.size(), 0};
    const std::size_t left = ZSTD_decompressStream(context.get(), &output, &input);
    if (ZSTD_isError(left) != 0) return {};
    text.append(piece, 0, output.pos);
    if (text.size() > limit) return {Outcome::too_large};
    if (input.pos < input.size) continue;
    if (left == 0) return {Outcome::whole, std::move(text)};
    if (output.pos < output.size) return {};
  }
}

}  // namespace

Decompressed decompress_request(std::string_view encoding, std::string_view body, std::size_t limit) {
  const std::string name = lower(trim(encoding));
  if (name == "gzip" || name == "x-gzip" || name == "deflate") return from_gzip(body, limit);
  return name == "zstd" ? from_zstd(body, limit) : Decompressed{};
}

}  // namespace tooltrace::gateway
