// One turn of a conversation, whatever protocol carried it.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "support/hash.hpp"

namespace tooltrace {

enum class Role : std::uint8_t { system, user, assistant, tool, other };

/// Servers treat an absent field, a null one and an empty one differently: the commonest 400 turns on that.
enum class Presence : std::uint8_t { absent, null, present };

enum class ReasoningField : std::uint8_t {
  reasoning_content,
  reasoning,
  reasoning_details,
  thinking_block,
  /// The `content` of a reasoning item.
  item,
  /// Ollama keeps the plain text in this member of a reasoning item, and reads no other.
  encrypted_content,
};

/// The field's name as a user would search for it.
std::string_view name_of(ReasoningField field);

struct Reasoning {
  Presence presence = Presence::absent;
  ReasoningField field = ReasoningField::reasoning_content;
  /// Both `reasoning` and `reasoning_content` are strings.
  bool under_both_names = false;
  /// Both have text. Some clients set the name that they do not use to the empty string.
  bool is_doubled = false;
  /// A reasoning item has only a summary or ciphertext, and neither is the reasoning.
  bool is_withheld = false;
  std::string text;
  /// What must go back with the text: a thinking block's signature, or a reasoning item's id.
  std::string seal;
  /// OpenRouter's `reasoning_details`, as JSON.
  std::string details;
  /// The hash of a reasoning item's trimmed `encrypted_content`, or zero.
  Hash encrypted = 0;

  [[nodiscard]] ReasoningField fullest_field() const {
    return details.empty() ? field : ReasoningField::reasoning_details;
  }
  [[nodiscard]] bool is_present() const { return presence == Presence::present; }
  /// Alone, `encrypted_content` cannot be told from ciphertext, so it is compared with a text that is known.
  [[nodiscard]] bool has_in_encrypted_content(std::string_view known_text) const;
};

struct Call {
  std::string id;
  std::string name;
  std::string name_space;
  /// JSON as it was written, or any text for a custom tool.
  std::string arguments;
  bool custom = false;
  /// Its id while it streamed, if the stream's last event gave it another. Clients differ in which they take.
  std::string streamed_id;

  [[nodiscard]] bool has_id(std::string_view other) const {
    return other == id || (!streamed_id.empty() && other == streamed_id);
  }
  /// The arguments, where none at all stands for an empty object.
  [[nodiscard]] std::string_view json() const { return arguments.empty() ? std::string_view("{}") : arguments; }
};

/// A block that is not text, such as an image.
struct MediaBlock {
  std::string type;
  /// Where it stands in the blocks of text, when those have a blank line between them.
  std::size_t at = 0;
};

struct ToolResult {
  std::string call_id;
  std::string text;
  bool is_error = false;
  std::vector<MediaBlock> media;
};

class Toolset;

/// What recognises a message however a client re-serialises it. Reasoning is left out, since clients drop it.
struct Fingerprint {
  /// Text, calls and results, without ids.
  Hash content = 0;
  /// Zero if there is no call or result.
  Hash ids = 0;
  /// What `ids` is for a client that took the calls' streamed ids.
  Hash streamed_ids = 0;
  /// Each result and each block of text, ids included. Clients regroup these, so histories are chained from them.
  std::vector<Hash> parts;
};

struct Message {
  Role role = Role::other;
  Presence content = Presence::absent;
  /// Its blocks of text, joined.
  std::string text;
  /// Where each block but the last ends in `text`.
  std::vector<std::size_t> block_ends;
  /// Stands for images and whatever else is not text.
  Hash attachments = 0;
  std::vector<MediaBlock> media;
  /// The type of the first such thing, here or in a result.
  std::string foreign_content;
  /// Its JSON, if it has a part that is not read as text, such as a document, and an invoke may stand there.
  std::string unread_json;
  Reasoning reasoning;
  std::vector<Call> calls;
  std::vector<ToolResult> results;
  /// Tools that are declared in the middle of a conversation.
  std::shared_ptr<const Toolset> tools;
  /// In Messages, a block of text stands before a result.
  bool has_text_before_results = false;
  /// Its JSON is nested deeper than is read.
  bool is_too_deep = false;
  Fingerprint fingerprint;

  void add_block(std::string_view block);
  /// Its blocks of text with a blank line between them, as DeepSeek joins them.
  [[nodiscard]] std::string blocks_apart() const;
  /// Adds a later piece of the same turn.
  void merge(const Message& later);
  /// Computes `fingerprint`. Call it when the message is complete.
  void take_fingerprint();
  [[nodiscard]] std::size_t heap_bytes() const;
  [[nodiscard]] bool has_distinctive_ids() const;
};

using MessagePtr = std::shared_ptr<const Message>;

/// The reasoning that a server gave with a turn. Equal ids mean the same reasoning.
struct KnownTurn {
  std::int64_t id;
  Reasoning reasoning;
  /// The request switched thinking on, as against leaving that to the server.
  bool was_asked_for = false;
};

using KnownTurnPtr = std::shared_ptr<const KnownTurn>;

std::string new_call_id();

/// `namespace::name`, or the name alone.
inline std::string qualified_name(const std::string& name_space, const std::string& name) {
  return name_space.empty() ? name : name_space + "::" + name;
}

/// The same for calls of one tool with arguments that mean the same.
Hash meaning_of(const Call& call);

/// Whether a server made `id` up at random, as against `call_0` or `functions.read:3`, which any conversation can have.
bool is_distinctive_id(std::string_view id);

}  // namespace tooltrace
