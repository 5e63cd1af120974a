#include "launch/event_files.hpp"

#include <zstd.h>

#include <fstream>
#include <memory>
#include <sstream>

#include "support/error.hpp"

namespace tooltrace::launch {

namespace fs = std::filesystem;

std::map<fs::path, std::uintmax_t> EventFiles::sizes() const {
  std::map<fs::path, std::uintmax_t> found;
  std::error_code ignored;
  for (fs::recursive_directory_iterator entry(folder_, fs::directory_options::skip_permission_denied, ignored);
       entry != fs::recursive_directory_iterator(); entry.increment(ignored)) {
    if (entry->is_regular_file(ignored)) found.emplace(entry->path(), entry->file_size(ignored));
  }
  return found;
}

void EventFiles::read(const std::function<void(const fs::path&, std::string)>& on_new_text) const {
  std::multimap<fs::file_time_type, std::pair<fs::path, std::uintmax_t>> grown;
  for (const auto& [file, size] : sizes()) {
    const auto before = sizes_before_.find(file);
    const std::uintmax_t start = before == sizes_before_.end() ? 0 : before->second;
    std::error_code ignored;
    if (size > start) grown.emplace(fs::last_write_time(file, ignored), std::pair(file, start));
  }
  for (const auto& [time, place] : grown) {
    std::ifstream input(place.first, std::ios::binary);
    std::ostringstream text;
    text << input.seekg(static_cast<std::streamoff>(place.second)).rdbuf();
    on_new_text(place.first, is_compressed_log(place.first) ? decompress_log(text.view()) : std::move(text).str());
  }
}

bool is_compressed_log(const fs::path& file) { return file.extension() == ".zstd" || file.extension() == ".zst"; }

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

}  // namespace tooltrace::launch
