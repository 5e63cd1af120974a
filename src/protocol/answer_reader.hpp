#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "conversation/answer.hpp"
#include "protocol/sse.hpp"
#include "protocol/wire.hpp"

namespace tooltrace::protocol {

/// Reads a streamed answer as it arrives. It owns no text: pass it all that there is so far.
class StreamReader {
 public:
  explicit StreamReader(Protocol protocol) : decoder_(wire_of(protocol).make_decoder()) {}

  void advance(std::string_view stream_so_far) { run(stream_so_far, false); }
  /// Whether the event that ends the stream has been read.
  [[nodiscard]] bool is_closed() const { return decoder_->answer().closed; }
  Answer finish(std::string_view whole_stream);

 private:
  /// Nearly every event is the one before it with other text in one string. Those are read without parsing.
  struct Mould {
    Span before;
    Span after;
    std::string* target = nullptr;
  };

  void run(std::string_view stream, bool is_final);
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
