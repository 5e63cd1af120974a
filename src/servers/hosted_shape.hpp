// Hosted DeepSeek reads a body into typed structures before it applies any rule. A `Shape` describes such a structure,
// and words a mismatch as the API does. Members that a shape does not name are ignored.
#pragma once

#include <cstdint>
#include <functional>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>

#include "json/value.hpp"

namespace tooltrace::servers::shape {

struct Mismatch {
  /// Such as "missing field `role`".
  std::string cause;
  /// Such as ".messages[0]". Empty for the value itself.
  std::string path;
};

using Shape = std::function<std::optional<Mismatch>(json::Value)>;

struct Field {
  std::string_view name;
  Shape shape;
  bool is_required = false;
};

/// It must be there, and null is judged by `shape`.
Field required(std::string_view name, Shape shape);
/// It may be absent or null.
Field nullable(std::string_view name, Shape shape);

Shape anything();
Shape text();
Shape flag();
Shape number();
Shape signed_integer();
/// `bits` is 8, 32 or 64.
Shape unsigned_integer(unsigned bits);
Shape one_of(std::initializer_list<std::string_view> words);
Shape list_of(Shape item);
/// An object with any keys.
Shape map_of(Shape member);
Shape record(std::initializer_list<Field> fields);
/// A string or a list. `cause` is the whole complaint about anything else.
Shape text_or_list_of(Shape item, std::string_view cause);

struct Variant {
  std::string_view name;
  Shape shape;
};

enum class Others : std::uint8_t { refused, ignored };

/// An object whose member `tag` says which of `variants` it is.
Shape tagged(std::string_view tag, std::initializer_list<Variant> variants, Others others = Others::refused);

}  // namespace tooltrace::servers::shape
