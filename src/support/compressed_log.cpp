#include "support/compressed_log.hpp"

#include <zstd.h>

#include <memory>

#include "support/error.hpp"

namespace tooltrace {

bool is_compressed_log(const std::filesystem::path& file) {
  return file.extension() == ".zstd" || file.extension() == ".zst";
}

std::string decompress_log(std::string_view frames) {
  constexpr std::size_t kLongestLog = std::size_t{1} << 30U;
  const std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context(ZSTD_createDCtx(), ZSTD_freeDCtx);
  std::string text;
  std::string piece(ZSTD_DStreamOutSize(), '\0');
  for (ZSTD_inBuffer input{frames.data(), frames.size(), 0};;) {
    ZSTD_outBuffer output{piece.data(), piece.size(), 0};
    const bool failed = ZSTD_isError(ZSTD_decompressStream(context.get(), &output, &input)) != 0;
    text.append(piece, 0, output.pos);
    if (text.size() > kLongestLog) throw Error("a compressed log may hold at most 1 GiB");
    if (failed || (input.pos == input.size && output.pos < output.size)) return text;
  }
}

}  // namespace tooltrace
