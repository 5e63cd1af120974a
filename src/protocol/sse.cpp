#include "protocol/sse.hpp"

#include <algorithm>

#include "support/text.hpp"

namespace tooltrace::protocol {
namespace {

std::optional<std::string_view> field(std::string_view line, std::string_view name_and_colon) {
  if (!line.starts_with(name_and_colon)) return std::nullopt;
  line.remove_prefix(name_and_colon.size());
  if (line.starts_with(' ')) line.remove_prefix(1);
  if (line.ends_with('\r')) line.remove_suffix(1);
  return line;
}

}  // namespace

std::optional<SseEvent> SseSplitter::next(std::string_view stream_so_far, bool is_final) {
  for (std::size_t end = 0; (end = stream_so_far.find('\n', searched_)) != std::string_view::npos;) {
    const bool blank = end == line_ || (end == line_ + 1 && stream_so_far[line_] == '\r');
    line_ = searched_ = end + 1;
    if (blank) return take(stream_so_far, end + 1);
  }
  searched_ = stream_so_far.size();
  if (!is_final || begin_ == stream_so_far.size()) return std::nullopt;
  SseEvent event = take(stream_so_far, stream_so_far.size());
  event.cut = true;
  return event;
}

SseEvent SseSplitter::take(std::string_view stream, std::size_t end) {
  SseEvent event{.span = {begin_, end}};
  std::string_view rest = event.span.in(stream);
  if (begin_ == 0 && rest.starts_with(kByteOrderMark)) rest.remove_prefix(kByteOrderMark.size());
  while (!rest.empty()) {
    const std::string_view line = rest.substr(0, rest.find('\n'));
    rest.remove_prefix(std::min(line.size() + 1, rest.size()));
    if (const auto name = field(line, "event:")) event.name = *name;
    const auto data = field(line, "data:");
    if (data && event.data) {
      if (event.data->data() != joined_data_.data()) joined_data_ = *event.data;
      event.data = joined_data_.append("\n").append(*data);
    } else if (data) {
      event.data = data;
    }
  }
  skip_to(end);
  return event;
}

}  // namespace tooltrace::protocol
