// What the model, the user, the tools and the server say. Each text gets the same replacement wherever it stands, and
// keeps what the diagnosis reads in it.
#pragma once

#include <deque>
#include <set>
#include <string>
#include <string_view>
#include <unordered_map>
#include <unordered_set>

#include "conversation/message.hpp"
#include "dsml/markup.hpp"
#include "redact/calls.hpp"
#include "redact/marks.hpp"
#include "redact/phrases.hpp"

namespace tooltrace::redact {

class Speech {
 public:
  Speech(Placeholders& placeholders, Calls& calls) : placeholders_(placeholders), calls_(calls) {}

  /// Content, reasoning or a raw completion. Its markup stays, with any damage.
  std::string of_model(std::string_view text, Kinds kinds);
  /// Replaces the markup of attempts at a call, and gives the text around it to `on_prose`.
  std::string around_calls(std::string_view text, const OnText& on_prose);
  /// It shows if it quotes the id or the result of a recent call.
  std::string of_user(std::string_view text);
  /// An agent's refusal stays one, and so does an error.
  std::string of_tool(std::string_view text);
  std::string of_server(std::string_view text, Register words = Register::technical);
  /// An event's command line, which is all that ties it to its call.
  std::string of_command(std::string_view line);

  std::string id(std::string_view id);
  /// Later texts may quote these.
  void note_call(const Call& call);
  void note_result(std::string_view text);
  /// The markup in this text of the model repeats private text. Without that it would read as a call, so it is hidden.
  void note_quoting(std::string_view text) { quoting_.insert(placeholders_.digest_of(trim(text))); }

 private:
  struct Quotable {
    std::string text;
    std::string replacement;
  };

  std::string of_block(std::string_view text, const dsml::Block& block);
  std::string of_tags(std::string_view text, Span span);
  std::string of_prose(std::string_view text, Kinds kinds);
  void note(std::string_view text, std::string replacement);

  Placeholders& placeholders_;
  Calls& calls_;
  std::deque<Quotable> recent_;
  std::set<std::string, std::less<>> undeclared_;
  std::unordered_set<Digest, DigestHasher> ids_;
  std::unordered_set<Digest, DigestHasher> quoting_;
  /// By the digest of a user's text, what it quoted when it was first seen.
  std::unordered_map<Digest, std::string, DigestHasher> quotations_;
  /// By the digest of an argument without a shell's quoting.
  std::unordered_map<Digest, std::string, DigestHasher> commands_;
};

}  // namespace tooltrace::redact
