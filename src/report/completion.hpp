#pragma once

#include <string>
#include <string_view>

#include "conversation/message.hpp"
#include "dsml/dialect.hpp"
#include "json/write.hpp"

namespace tooltrace::report {

/// A parsed completion, in the shape that DeepSeek's parser gives.
json::Object message_json(const Message& message);

/// The same from the tolerant scanner, with each departure from the format.
json::Object scan_json(std::string_view completion, const dsml::Dialect& dialect, bool thinking);

/// The error's name, its place in `input` and an excerpt.
std::string rejection_text(const dsml::Rejection& rejection, std::string_view input);

}  // namespace tooltrace::report
