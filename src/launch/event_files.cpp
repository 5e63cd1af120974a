#include "launch/event_files.hpp"

#include <fstream>
#include <sstream>

#include "support/compressed_log.hpp"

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

}  // namespace tooltrace::launch
