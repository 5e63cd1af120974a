// Text in which public and private words are mixed: errors, logs, launch flags and URLs.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "redact/placeholders.hpp"
#include "redact/vocabulary.hpp"

namespace tooltrace::redact {

/// Says what stands for a word that the trace has shown elsewhere, such as a tool's name or a call's id.
using KnownWord = std::function<std::optional<std::string>(std::string_view)>;

/// Keeps each run of public words that has a technical one. Each stretch between such runs becomes one placeholder.
std::string public_phrases(std::string_view text, Placeholders& placeholders, Register words = Register::technical,
                           const KnownWord& known = nullptr);
std::string redact_launch_flags(std::string_view flags, Placeholders& placeholders);
std::string redact_url(std::string_view url, Placeholders& placeholders);
/// What the user states in order to have it reported, such as a model's repository. Paths and addresses still go.
std::string redact_stated_name(std::string_view name, Placeholders& placeholders);

}  // namespace tooltrace::redact
