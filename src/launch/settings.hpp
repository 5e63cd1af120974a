// The user's own settings for an agent. They are only ever read.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "json/value.hpp"

namespace tooltrace::launch {

/// Empty if there is no such file.
std::string read_if_present(const std::filesystem::path& file);

/// JSON without the comments and trailing commas that agents allow.
std::string plain_json(std::string_view text);

/// The text of a setting, or its JSON if it is no string. Empty if it is not set.
std::string read_setting(const std::filesystem::path& file, std::string_view key);

/// `over` wins. Objects merge by key, and arrays are joined, except that items with one `id` merge.
std::string merged(json::Value under, json::Value over);

/// `yaml` with `value` for each key called `key`.
std::string with_yaml_values(std::string yaml, std::string_view key, std::string_view value);

}  // namespace tooltrace::launch
