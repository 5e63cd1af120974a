#include "import/turn_order.hpp"

#include <fmt/core.h>
#include <re2/re2.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <limits>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>

#include "support/error.hpp"
#include "support/text.hpp"

namespace tooltrace::import {
namespace {

namespace fs = std::filesystem;

/// What the name says that the file holds, in the order of an exchange.
std::optional<std::size_t> part_of(const fs::path& file) {
  static const std::array<LazyRE2, 4> kParts = {LazyRE2{"before.seriali|messages"}, LazyRE2{"(^|[^a-z])req|curl|sent"},
                                                LazyRE2{"(^|[^a-z])raw|prompt"},
                                                LazyRE2{"(^|[^a-z])res(p|[^a-z]|$)|answer|reply|stream|sse|error"}};
  const std::string name = lower(file.filename().string());
  for (const std::size_t part : {0U, 2U, 3U, 1U}) {
    if (RE2::PartialMatch(name, *kParts.at(part))) return part;
  }
  return std::nullopt;
}

using Numbers = std::vector<std::uint64_t>;

/// Its numbers, or the one that a word such as "next" stands for. `of_requests` are those of the requests beside it.
Numbers numbers_of(const fs::path& file, const std::set<Numbers>& of_requests = {}) {
  static const LazyRE2 kNumber = {R"((\d{1,18}))"};
  const std::string name = lower(file.stem().string());
  Numbers numbers;
  re2::StringPiece rest(name);
  for (std::string digits; RE2::FindAndConsume(&rest, *kNumber, &digits);) numbers.push_back(std::stoull(digits));
  // As in error-400.json.
  if (!numbers.empty() && numbers.back() >= 400 && numbers.back() < 600 && part_of(file) == 3U &&
      !of_requests.contains(numbers))
    numbers.pop_back();
  for (const auto& [word, number] :
       {std::pair("first", 1U), {"second", 2U}, {"next", 2U}, {"follow", 2U}, {"third", 3U}, {"fourth", 4U}}) {
    if (numbers.empty() && contains(name, word)) numbers.push_back(number);
  }
  return numbers;
}

std::set<Numbers> numbers_of_requests(const std::vector<fs::path>& files) {
  std::set<Numbers> of_requests;
  for (const fs::path& file : files) {
    if (part_of(file) == 1U) of_requests.insert(numbers_of(file));
  }
  return of_requests;
}

void sort_by_names(std::vector<fs::path>& files) {
  const std::set<Numbers> of_requests = numbers_of_requests(files);
  std::vector<std::tuple<Numbers, std::size_t, std::size_t>> keys;
  for (const fs::path& file : files) {
    Numbers numbers = numbers_of(file, of_requests);
    // An error without a number is what the last request got.
    if (numbers.empty())
      numbers = {contains(lower(file.filename().string()), "error") ? std::numeric_limits<std::uint64_t>::max() : 1};
    keys.emplace_back(std::move(numbers), part_of(file).value_or(1), keys.size());
  }
  std::ranges::sort(keys);
  const std::vector<fs::path> unsorted = std::exchange(files, {});
  for (const auto& key : keys) files.push_back(unsorted[std::get<2>(key)]);
}

}  // namespace

std::vector<fs::path> files_in(const fs::path& folder) {
  for (const std::string_view sign : {"run.json", "repro.json", "issue.md"}) {
    if (fs::exists(folder / sign) && fs::exists(folder / "trace.jsonl")) return {folder / "trace.jsonl"};
  }
  std::vector<std::pair<fs::file_time_type, fs::path>> found;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
    if (entry.is_regular_file() && !entry.path().filename().string().starts_with('.'))
      found.emplace_back(entry.last_write_time(), entry.path());
  }
  if (found.empty()) throw Error(fmt::format("{}: the folder holds no file", folder.string()));
  std::ranges::sort(found);
  std::vector<fs::path> files;
  files.reserve(found.size());
  for (auto& [time, path] : found) files.push_back(std::move(path));
  sort_by_names(files);
  return files;
}

void sort_requests_and_answers(std::vector<fs::path>& files) {
  const std::set<Numbers> of_requests = numbers_of_requests(files);
  if (std::ranges::all_of(files, [&](const fs::path& file) {
        return part_of(file) && !numbers_of(file, of_requests).empty() && file.extension() != ".jsonl";
      }))
    sort_by_names(files);
}

}  // namespace tooltrace::import
