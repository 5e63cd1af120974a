// Hosted DeepSeek's rules that hold in more than one protocol. The rules and their order are those of its converter,
// deepseek-recipe 0.2.0, unless a recording of the real API shows otherwise: tests/servers/test_recipe.py compares
// them. Only the first fault is ever told, so a broken rule throws `Refused`, and hosted_objection() catches it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "json/value.hpp"
#include "servers/hosted_shape.hpp"

namespace tooltrace::servers::hosted {

struct Refused {
  std::string message;
};

[[noreturn]] void refuse(std::string message);
[[noreturn]] void refuse_empty_string(std::string_view path);

/// What the rules depend on, besides the body.
struct Context {
  /// The model takes images, and system messages and tools in the middle of a conversation.
  bool is_v41 = false;
  bool thinking = true;
  bool is_beta = false;
  /// A router has rewritten the body, and has put any reasoning in the field that the API reads.
  bool is_routed = false;
};

// Each protocol has the shape of its body, and the rules that a body of that shape must follow.
const shape::Shape& chat_shape();
void check_chat(json::Value body, const Context& context);
const shape::Shape& messages_shape();
void check_messages(json::Value body, const Context& context);
const shape::Shape& responses_shape();
void check_responses(json::Value body, const Context& context);

shape::Shape effort_shape();
shape::Shape thinking_shape();

/// A turn of the model after the user's last message.
struct OpenTurn {
  bool has_reasoning = false;
  bool has_calls = false;
  /// One of its calls has an id that says that it was made without reasoning.
  bool is_exempt = false;

  void add_call(std::string_view id);
};

/// `field` is the protocol's name for reasoning.
void check_reasoning(const std::vector<OpenTurn>& turns, bool has_tools, std::string_view field,
                     const Context& context);

/// Whether a content's text has the word "json", in any case.
bool mentions_json(json::Value content);

/// `path` leads to the object that holds the name.
void check_tool_name(std::string_view name, std::string_view path);

struct Function {
  std::string name;
  /// Unset where the protocol lets a function have no schema.
  std::optional<json::Value> parameters;
  bool is_strict = false;
};

struct Choice {
  bool is_none = false;
  bool is_required = false;
  std::optional<std::string> name;
};

/// Returns the functions that the model may call. Under `tool_choice` none there are none, and nothing is checked.
std::vector<Function> check_functions(std::vector<Function> functions, const Choice& choice, const Context& context);
void check_strictness(const std::vector<Function>& offered, bool has_response_format);

/// A string or a list of strings.
void check_stop(json::Value stop);
void check_temperature_and_top_p(json::Value body);
void check_top_logprobs(json::Value count);

enum class Excess : std::uint8_t { refused, lowered };
void check_token_limit(json::Value limit, Excess excess);

}  // namespace tooltrace::servers::hosted
