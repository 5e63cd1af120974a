#include "trace/json_lines.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <istream>
#include <utility>

#include "support/error.hpp"
#include "support/text.hpp"

namespace tooltrace::trace {
namespace {

constexpr std::size_t kSmallestRead = std::size_t{64} << 10U;
constexpr std::size_t kUsualRead = std::size_t{4} << 20U;

class Reader {
 public:
  Reader(std::istream& input, std::string_view name, std::string start)
      : input_(input), name_(name), buffer_(std::move(start)) {}

  void run(const std::function<void(json::Value)>& on_value, const Warn& warn) {
    fill();
    if (rest().starts_with("\xFF\xFE") || rest().starts_with("\xFE\xFF"))
      fail(0, "the file is UTF-16; save it as UTF-8");
    while (skip_blanks()) {
      const json::Value value = document_.parse_first(rest());
      const std::optional<json::SyntaxError>& error = document_.error();
      if (error && error->cut && fill()) continue;
      if (error) {
        report(*error, warn);
        return;
      }
      try {
        on_value(value);
      } catch (const Error& refusal) {
        fail(0, refusal.what());
      }
      consume(value.raw().size());
    }
  }

 private:
  [[nodiscard]] std::string_view rest() const { return std::string_view(buffer_).substr(at_); }

  /// Reads at least as much again as is waiting, so that parsing a long value anew stays linear.
  bool fill() {
    if (input_.eof()) return false;
    buffer_.erase(0, std::exchange(at_, 0));
    if (buffer_.size() >= kLongestLine) fail(0, "the line is longer than 1 GiB");
    const std::size_t waiting = buffer_.size();
    read_size_ = std::min(read_size_ * 4, kUsualRead);
    // A value that is this long already is most likely the whole file, as in HAR.
    const auto available = static_cast<std::size_t>(std::max<std::streamsize>(input_.rdbuf()->in_avail(), 0));
    const std::size_t leap =
        waiting > 2 * kUsualRead ? std::min({available + 1, 32 * waiting, kLongestLine - waiting}) : 0;
    buffer_.resize(waiting + std::max({read_size_, waiting, leap}));
    input_.read(&buffer_[waiting], static_cast<std::streamsize>(buffer_.size() - waiting));
    if (input_.bad()) throw Error(fmt::format("{}: it cannot be read", name_));
    buffer_.resize(waiting + static_cast<std::size_t>(input_.gcount()));
    return true;
  }

  [[nodiscard]] std::size_t lines_within(std::size_t bytes) const {
    const std::string_view text = rest().substr(0, bytes);
    std::size_t lines = 0;
    for (std::size_t at = text.find('\n'); at != std::string_view::npos; at = text.find('\n', at + 1)) ++lines;
    return lines;
  }

  void consume(std::size_t bytes) {
    line_ += lines_within(bytes);
    at_ += bytes;
  }

  bool skip_blanks() {
    for (;;) {
      if (rest().size() < kByteOrderMark.size() && fill()) continue;
      if (rest().empty()) return false;
      if (!rest().starts_with(kByteOrderMark) && !is_space(rest()[0])) return true;
      consume(is_space(rest()[0]) ? 1 : kByteOrderMark.size());
    }
  }

  void report(const json::SyntaxError& error, const Warn& warn) {
    // A cut inside a string shows as a bad string if an editor has since ended the file with a line feed.
    while (is_blank(rest().substr(error.offset)) && fill()) {
    }
    const std::string_view value = trim(rest());
    const bool pretty = value.starts_with("{\n") || value.starts_with("{\r");
    if (value.starts_with('{') && error.offset >= value.size() && (pretty || !contains(value, "\n"))) {
      warn(fmt::format("{}:{}: the last line is cut off, and was left out", name_, line_));
    } else if (!pretty && lines_within(error.offset + 1) > 0) {
      fail(0, "not JSON: the line ends inside a value");
    } else {
      const std::size_t line_start = rest().substr(0, error.offset).rfind('\n') + 1;
      const std::string_view line = rest().substr(line_start, rest().find('\n', error.offset) - line_start);
      fail(error.offset, fmt::format("not JSON: {}, at column {}: {}", error.cause, error.offset - line_start + 1,
                                     around(line, error.offset - line_start, 30)));
    }
  }

  [[noreturn]] void fail(std::size_t offset, std::string_view cause) const {
    throw Error(fmt::format("{}:{}: {}", name_, line_ + lines_within(offset), cause));
  }

  std::istream& input_;
  std::string_view name_;
  std::string buffer_;
  std::size_t at_ = 0;
  std::size_t line_ = 1;
  std::size_t read_size_ = kSmallestRead / 4;
  json::Document document_;
};

}  // namespace

void read_json_lines(std::istream& input, std::string_view name, const std::function<void(json::Value)>& on_value,
                     const Warn& warn, std::string start) {
  Reader(input, name, std::move(start)).run(on_value, warn);
}

}  // namespace tooltrace::trace
