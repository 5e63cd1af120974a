// Reads whatever file a user has, by its content, into the lines of a trace. docs/diagnosis.md lists the kinds.
#pragma once

#include <istream>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "agents/event_reader.hpp"
#include "import/assembler.hpp"
#include "support/error.hpp"
#include "trace/json_lines.hpp"

namespace tooltrace::import {

/// For a file that is not JSON throughout, and so is held whole.
inline constexpr std::size_t kLargestText = std::size_t{256} << 20U;

/// Nothing in it is of a kind that is read.
struct Unrecognised : Error {
  using Error::Error;
};

class Importer {
 public:
  /// Credentials are left out of the lines.
  Importer(OnLine on_line, trace::Warn warn, Options options = {});

  /// Throws `Error`, which starts with `name`.
  void read(std::istream& input, std::string_view name);
  void finish();

 private:
  void read_values(std::istream& input, std::string start);
  void read_text(std::string_view text);
  /// Gives false if it does not know what `text` starts with.
  bool take_piece(std::string_view& text, std::string_view whole);
  bool read_fenced(std::string_view text);
  bool read_prose(std::string_view text);
  void take_value(json::Value value);
  bool take_body(json::Value value);
  void take_line(json::Value value);
  /// Events and messages come one by one, and make one stream or one list.
  void end_run();

  Assembler assembler_;
  trace::Warn warn_;
  std::string name_;
  std::size_t pieces_ = 0;
  std::size_t depth_ = 0;
  std::string events_;
  std::string messages_;
  std::optional<agents::EventReader> agent_;
  std::vector<trace::Note> afterwards_;
};

}  // namespace tooltrace::import
