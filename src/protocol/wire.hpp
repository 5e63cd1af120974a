// What differs between Chat Completions, Messages and Responses when reading. One file implements each.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "conversation/answer.hpp"
#include "conversation/request.hpp"
#include "json/value.hpp"

namespace tooltrace::protocol {

/// Assembles an answer from the events of one stream.
class StreamDecoder {
 public:
  /// An event whose only lasting effect was to append `source`, one of its strings, to `target`.
  struct Growth {
    json::Value source;
    std::string* target = nullptr;
  };

  StreamDecoder() = default;
  StreamDecoder(const StreamDecoder&) = delete;
  StreamDecoder& operator=(const StreamDecoder&) = delete;
  virtual ~StreamDecoder() = default;

  std::optional<Growth> decode(json::Value event);
  virtual Answer take() { return std::move(answer_); }
  Answer& answer() { return answer_; }

 protected:
  virtual void on_event(json::Value event) = 0;
  void grow(std::string& target, json::Value source);
  /// Says that the event has an effect that would be repeated if the event were.
  void note_other_effect() { effects_ += 2; }

 private:
  Answer answer_{.streamed = true};
  Growth growth_;
  int effects_ = 0;
};

struct Wire {
  std::string_view name;
  /// The end of its path.
  std::string_view route;
  std::string_view history_key;
  /// The top-level member that holds system text, if there is one.
  std::string_view system_key;
  Message (*read_item)(json::Value item);
  void (*read_answer)(json::Value body, Answer& answer);
  std::unique_ptr<StreamDecoder> (*make_decoder)();
};

extern const Wire kChat;
extern const Wire kMessages;
extern const Wire kResponses;

const Wire& wire_of(Protocol protocol);

std::optional<Protocol> protocol_named(std::string_view name);

/// From a URL or a path, with or without a query.
std::optional<Protocol> protocol_of(std::string_view url);

Role role_from(json::Value role);

/// Adds a content value, which is a string or a list of blocks, to `message`.
void read_content(json::Value content, Message& message);
void read_content_block(json::Value block, Message& message);
void read_result(json::Value call_id, json::Value content, Message& message);

/// The message of an error body or event in any server's shape, with what a router nested inside it.
std::optional<std::string> error_in(json::Value body);

/// An error body that a client of `protocol` can read.
std::string write_error(std::optional<Protocol> protocol, std::string_view type, std::string_view message);

}  // namespace tooltrace::protocol
