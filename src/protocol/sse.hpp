#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include "support/text.hpp"

namespace tooltrace::protocol {

struct SseEvent {
  /// Its bytes in the stream, through the blank line.
  Span span;
  std::string_view name;
  /// Unset for a comment. The views are valid until the next event is asked for.
  std::optional<std::string_view> data;
  /// The stream ended before the blank line.
  bool cut = false;
};

/// Splits an event stream that may still be growing. It owns no text, and looks at each byte once while it waits.
class SseSplitter {
 public:
  std::optional<SseEvent> next(std::string_view stream_so_far, bool is_final = false);

  /// Where the next event starts.
  [[nodiscard]] std::size_t position() const { return begin_; }
  /// Whether none of the next event has been seen.
  [[nodiscard]] bool is_between_events() const { return searched_ == begin_; }
  /// For a caller that has read the next event itself.
  void skip_to(std::size_t position) { begin_ = line_ = searched_ = position; }

 private:
  SseEvent take(std::string_view stream, std::size_t end);

  std::size_t begin_ = 0;
  std::size_t line_ = 0;
  std::size_t searched_ = 0;
  std::string joined_data_;
};

}  // namespace tooltrace::protocol
