#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "conversation/answer.hpp"
#include "protocol/sse.hpp"
#include "protocol/wire.hpp"

namespace tooltrace::protocol {

/// Reads a streamed answer as it arrives. It owns no text: pass it all that there is so far.
class StreamReader {
 public:
  struct Step {
    Span span;
    /// If the event is the one before it with other text, that text.
    std::string_view repeated_with;
  };

  explicit StreamReader(Protocol protocol) : decoder_(wire_of(protocol).make_decoder()) {}

  /// Reads one event.
  std::optional<Step> next(std::string_view stream_so_far, bool is_final = false);
  void advance(std::string_view stream_so_far, bool is_final = false);
  /// In Responses it lacks the message until `finish`.
  [[nodiscard]] const Answer& so_far() const { return decoder_->answer(); }
  /// Whether the event that ends the stream has been read.
  [[nodiscard]] bool is_closed() const { return decoder_->answer().closed; }
  /// Whether it has read whole events, and `size` bytes in all. It may then be restarted.
  [[nodiscard]] bool has_read(std::size_t size) const { return splitter_.position() == size; }
  /// From here on it is given only what comes after the text that it has read.
  void restart() { splitter_ = {}; }
  Answer finish(std::string_view whole_stream);

 private:
  /// Nearly every event is the one before it with other text in one string. Those are read without parsing.
  struct Mould {
    std::string before;
    std::string after;
    std::string* target = nullptr;
  };

  bool take_if_moulded(std::string_view stream);
  void read(const SseEvent& event, std::string_view stream);

  SseSplitter splitter_;
  json::Document document_;
  std::unique_ptr<StreamDecoder> decoder_;
  Mould mould_;
};

Answer read_stream(Protocol protocol, std::string_view stream);

/// Reads an answer that was not streamed. With `failed`, the status says that the body is an error of some shape.
Answer read_whole(Protocol protocol, std::string_view body, bool failed = false);

}  // namespace tooltrace::protocol
