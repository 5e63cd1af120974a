#include "servers/hosted_image.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <optional>
#include <string>

#include "json/string.hpp"
#include "servers/hosted_rules.hpp"
#include "support/text.hpp"

namespace tooltrace::servers::hosted {
namespace {

constexpr std::string_view kBase64Digits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

std::string_view without_padding(std::string_view data) { return data.substr(0, data.find_last_not_of('=') + 1); }

bool is_unpadded_base64(std::string_view digits) {
  const auto is_base64_digit = [](char c) { return is_letter(c) || is_digit(c) || c == '+' || c == '/'; };
  return digits.size() % 4 != 1 && std::ranges::all_of(digits, is_base64_digit);
}

/// In a data URL, spaces do not count and the padding may be left out.
bool is_loose_base64(std::string data) {
  std::erase_if(data, is_space);
  const std::string_view digits = without_padding(data);
  const std::size_t padding = data.size() - digits.size();
  return is_unpadded_base64(digits) && (padding == 0 || (padding <= 2 && data.size() % 4 == 0));
}

/// In Messages, a short last group needs some padding, and its spare bits must be zero.
bool is_exact_base64(std::string_view data) {
  const std::string_view digits = without_padding(data);
  if (!is_unpadded_base64(digits)) return false;
  if (digits.size() % 4 == 0) return true;
  return data.ends_with('=') && kBase64Digits.find(digits.back()) % (digits.size() % 4 == 2 ? 16 : 4) == 0;
}

struct DataUrl {
  bool is_picture = false;
  bool decodes = false;
};

std::optional<DataUrl> read_data_url(std::string_view url) {
  constexpr std::string_view kScheme = "data:";
  constexpr auto kPictures =
      std::to_array<std::string_view>({"image/png", "image/jpeg", "image/jpg", "image/gif", "image/webp"});
  url = trim(url);
  const std::size_t comma = url.find(',');
  const std::string head = lower(url.substr(0, comma));
  if (comma == std::string_view::npos || !head.starts_with(kScheme)) return std::nullopt;
  const std::string_view type = trim(std::string_view(head).substr(0, head.find(';')).substr(kScheme.size()));
  return DataUrl{std::ranges::count(kPictures, type) > 0,
                 !head.ends_with(";base64") || is_loose_base64(std::string(url.substr(comma + 1)))};
}

[[noreturn]] void refuse_format(std::string_view path, std::string_view noun) {
  refuse(fmt::format(
      "{0}: You have uploaded an unsupported {1}. Please make sure your {1} is valid and has one of the following "
      "formats: webp, png, jpeg, and gif.",
      path, noun));
}

}  // namespace

shape::Field image_detail_field() {
  return shape::nullable("detail", shape::one_of({"low", "high", "original", "auto"}));
}

bool is_link(std::string_view url) { return equal_ignoring_case(url.substr(0, 4), "http"); }

void check_link_length(std::string_view url, std::string_view subject) {
  constexpr std::size_t kLongestLink = 8192;
  if (!is_link(url) || url.size() <= kLongestLink) return;
  refuse(fmt::format(
      "{} external link length {} too long, max link length {}. Consider passing file data directly with base64 data "
      "url instead.",
      subject, url.size(), kLongestLink));
}

void check_data_url(std::string_view url, std::string_view path) {
  if (is_link(url)) return;
  const std::optional<DataUrl> data = read_data_url(url);
  if (!data || !contains(url, "base64,")) refuse(fmt::format("{}: Unsupported image_url format", path));
  if (!data->is_picture) refuse_format(path, "image");
  if (!data->decodes) refuse(fmt::format("{}: Invalid base64 data", path));
}

void check_file_data(std::string_view url, std::string_view path) {
  const std::optional<DataUrl> data = read_data_url(url);
  if (data && !data->is_picture) refuse_format(path, "file");
  if (!data || !data->decodes) refuse(fmt::format("{}: file_data is not a valid base64 data url", path));
}

void check_image_source(json::Value source, std::string_view path) {
  if (source["type"].is("file")) refuse_file_id(path);
  if (source["type"].is("base64")) {
    if (!is_exact_base64(source["data"].string())) refuse(fmt::format("{}: base64 decode error", path));
    return;
  }
  const std::string url = source["url"].string();
  if (!is_link(url)) refuse(fmt::format("{}: invalid url: {}", path, json::quote(url)));
  check_link_length(url, fmt::format("{}:", path));
}

void refuse_file_id(std::string_view path) {
  refuse(fmt::format("{}: file_id is not supported. Pass the image as a base64 data url instead.", path));
}

}  // namespace tooltrace::servers::hosted
