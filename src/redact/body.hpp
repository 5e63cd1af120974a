// Redacts the JSON of requests, answers and events. What a value is follows from its key and the objects around it. A
// key that is not known here keeps nothing of its value but the shape.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>

#include "protocol/request_reader.hpp"
#include "redact/speech.hpp"

namespace tooltrace::redact {

/// How the text of a string is replaced.
enum class Meaning : std::uint8_t {
  unknown,
  label,
  version,
  model,
  id,
  name,
  prompt,
  answer,
  reasoning,
  arguments,
  result,
  error
};

/// Is given each string of a stream's event that is a piece of a longer text, and writes what stands for it.
using OnPiece = std::function<void(const std::string& lane, Meaning meaning, json::Value piece, std::string& out)>;

class Bodies {
 public:
  Bodies(Placeholders& placeholders, Calls& calls, Speech& speech)
      : placeholders_(placeholders), calls_(calls), speech_(speech) {}

  /// Any text. `is_error` says that it is a server's complaint.
  std::string whole(std::string_view body, bool is_error = false);
  /// A message that has been seen before is not read again.
  std::string request(const std::string& body, const protocol::Cut& cut);
  void event(json::Value data, const OnPiece& on_piece, std::string& out);
  /// For JSON of which nothing is known.
  std::string unknown(json::Value value);
  std::string string(std::string_view text, Meaning meaning);

  /// The user has stated this name of the model, so it may be shown.
  void allow_model(std::string name, std::string shown) { models_.insert_or_assign(std::move(name), std::move(shown)); }

 private:
  struct Place {
    /// Of the text that is called content here.
    Meaning speaker = Meaning::prompt;
    /// The protocols do not define what is here.
    bool is_foreign = false;
    bool is_error = false;
    bool is_event = false;
    /// Strings here are pieces, and this tells their lanes apart.
    bool is_delta = false;
    std::string lane;
  };

  void write(json::Value value, std::string_view key, const Place& place, std::string& out);
  void write_object(json::Value object, std::string_view key, Place place, std::string& out);
  void write_member(json::Value object, const std::string& key, json::Value value, const Place& place,
                    std::string& out);
  void write_string(json::Value value, Meaning meaning, std::string_view key, const Place& place, std::string& out);
  void enter(json::Value object, std::string_view key, Place& place);
  std::string member_of_request(std::string_view json, const std::string& key, std::optional<Digest> digest);

  Placeholders& placeholders_;
  Calls& calls_;
  Speech& speech_;
  const OnPiece* on_piece_ = nullptr;
  /// By lane, the call that is being streamed there.
  std::unordered_map<std::string, std::string> open_calls_;
  std::map<std::string, std::string, std::less<>> models_;
  std::unordered_map<Digest, std::string, DigestHasher> pieces_;
};

}  // namespace tooltrace::redact
