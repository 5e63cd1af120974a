#include "serving/pipeline.hpp"

#include <algorithm>
#include <bit>
#include <utility>

#include "dsml/tokens.hpp"
#include "json/string.hpp"
#include "json/value.hpp"
#include "serving/exact_block.hpp"

namespace tooltrace::serving {
namespace {

using dsml::Departure;
using dsml::Parameter;

/// How much of the end of `text` could be the start of `marker`.
std::size_t overlap(std::string_view text, std::string_view marker) {
  for (std::size_t size = std::min(text.size(), marker.size()); size > 0; --size) {
    if (text.back() == marker[size - 1] && text.ends_with(marker.substr(0, size))) return size;
  }
  return 0;
}

/// `text` without a last character that is not whole yet.
std::string_view whole_characters(std::string_view text) {
  for (std::size_t back = 1; back <= std::min<std::size_t>(3, text.size()); ++back) {
    const auto byte = static_cast<unsigned char>(text[text.size() - back]);
    if (byte < 0x80) break;
    if (byte >= 0xC0) return std::cmp_less(back, std::countl_one(byte)) ? text.substr(0, text.size() - back) : text;
  }
  return text;
}

bool has_bad_json(const dsml::Block& block, std::string_view text) {
  const auto is_bad = [text](const Parameter& parameter) {
    return parameter.closed && parameter.form == Parameter::Form::json &&
           json::Document(parameter.value.in(text)).error();
  };
  return std::ranges::any_of(
      block.invokes, [&](const dsml::Invoke& invoke) { return std::ranges::any_of(invoke.parameters, is_bad); });
}

}  // namespace

Pipeline::Pipeline(Parsing parsing, protocol::AnswerWriter& writer)
    : parsing_(std::move(parsing)), writer_(writer), scanner_(parsing_.thinking), text_(parsing_.prefill) {}

void Pipeline::feed(std::string_view piece) {
  if (is_over_) return;
  text_ += piece;
  scanner_.advance(text_);
  drain(false);
}

void Pipeline::abandon() {
  is_cut_ = true;
  scanner_.finish(text_);
  drain(true);
}

void Pipeline::finish(protocol::Ending ending) {
  is_cut_ = ending.finish != Finish::natural;
  scanner_.finish(text_);
  drain(true);
  if (!stop_string_.empty()) {
    ending.finish = Finish::stop_string;
    ending.stop_string = stop_string_;
  }
  if (writer_.has_calls() && !has_broken_call_ && (ending.finish == Finish::natural || is_over_)) {
    ending = {Finish::calls, ending.usage};
  }
  writer_.finish(ending);
}

const dsml::Block* Pipeline::find_candidate() {
  const std::vector<dsml::Block>& blocks = scanner_.blocks();
  for (; block_ < blocks.size() && !has_stray_markup_; ++block_) {
    const dsml::Block& block = blocks[block_];
    const std::size_t content_begin = scanner_.think_end().value_or(Span{}).end;
    const bool is_open = block_ + 1 == blocks.size() && scanner_.is_in_block();
    const bool may_end_turn = is_open || dsml::kEos.starts_with(trim(std::string_view(text_).substr(block.span.end)));
    if (may_end_turn && is_exact(block) && is_set_off(text_, content_begin, block)) return &block;
    if (is_open) break;
    has_stray_markup_ = block.has_token && !block.in_reasoning;
  }
  return nullptr;
}

bool Pipeline::is_deliverable(const dsml::Block& block) const {
  const auto is_own_call = [this](const dsml::Invoke& invoke) {
    return has_exact_values(text_, invoke, *parsing_.tools) &&
           !(parsing_.echoes && parsing_.echoes->holds(text_, invoke));
  };
  const std::string_view rest = trim(std::string_view(text_).substr(block.span.end));
  return !is_cut_ && (rest.empty() || rest == dsml::kEos) && !block.invokes.empty() &&
         is_among(parsing_.only_tools, parsing_.tools->find(block.invokes[0].name)) &&
         std::ranges::all_of(block.invokes, is_own_call);
}

void Pipeline::drain_strictly(bool is_final) {
  if (is_over_) return;
  const dsml::Block* const candidate = find_candidate();
  if (candidate != nullptr) write_prose(candidate->span.begin, false);
  if (is_over_ || (candidate != nullptr && !is_final)) return;
  if (candidate != nullptr && is_deliverable(*candidate)) {
    write_block(*candidate, false);
    return;
  }
  write_prose(scanner_.is_in_block() ? scanner_.blocks().back().span.end : scanner_.settled(), is_final);
}

void Pipeline::drain(bool is_final) {
  if (parsing_.is_strict) {
    drain_strictly(is_final);
    return;
  }
  const std::vector<dsml::Block>& blocks = scanner_.blocks();
  for (; block_ < blocks.size() && !is_over_; ++block_) {
    const dsml::Block& block = blocks[block_];
    if (!write_block(block, block_ + 1 == blocks.size() && scanner_.is_in_block())) {
      if (is_exact(block)) return;
      break;
    }
    invoke_ = 0;
  }
  if (is_over_) return;
  // Text that can no longer be a call does not have to wait for its block to end.
  const bool is_spoilt = block_ < blocks.size();
  write_prose(is_spoilt ? blocks[block_].span.end : scanner_.settled(), is_final);
}

bool Pipeline::is_exact(const dsml::Block& block) const {
  // What the output limit leaves open is a cut call, which a client is told of by the finish reason.
  const bool is_cut_here = is_cut_ && &block == &scanner_.blocks().back();
  const auto is_fault = [is_cut_here](const Departure& departure) {
    using Kind = Departure::Kind;
    return !is_cut_here || (departure.kind != Kind::wrapper_unclosed && departure.kind != Kind::invoke_unclosed &&
                            departure.kind != Kind::parameter_unclosed);
  };
  return parsing_.tools && !has_broken_call_ && block.wrapper == parsing_.dialect->wrapper &&
         std::ranges::none_of(block.departures, is_fault);
}

bool Pipeline::write_block(const dsml::Block& block, bool is_open) {
  const bool has_begun = invoke_ > 0 || is_in_call_;
  if (!is_exact(block) ||
      (!is_open && (block.invokes.empty() || (parsing_.needs_sound_json && has_bad_json(block, text_))))) {
    // A call that has begun to go out cannot be taken back. Its arguments stay unclosed, so that no client runs it.
    has_broken_call_ = has_broken_call_ || is_in_call_;
    is_in_call_ = is_in_value_ = false;
    if (has_begun && !has_broken_call_ && !is_open && invoke_ == block.invokes.size()) done_ = block.span.end;
    return !is_open;
  }
  if (block.invokes.empty() || (is_open && parsing_.holds_blocks)) return false;
  if (!has_begun) {
    const std::string_view before = Span{done_, block.span.begin}.in(text_);
    write_prose(block.span.begin - overlap(before, "\n\n"), true);
    if (is_over_) return true;
    done_ = block.span.begin;
  }
  for (; invoke_ < block.invokes.size(); ++invoke_) {
    is_over_ =
        calls_ > 0 && !is_in_call_ && !is_among(parsing_.only_tools, parsing_.tools->find(block.invokes[invoke_].name));
    if (is_over_) return true;
    if (!write_invoke(block.invokes[invoke_])) {
      if (is_open) return false;
      break;
    }
    is_over_ = calls_ == parsing_.most_calls;
    if (is_over_) return true;
  }
  if (is_open) return false;
  done_ = block.span.end;
  follows_calls_ = true;
  return true;
}

void Pipeline::begin_call(const dsml::Invoke& invoke, const Tool* tool) {
  Call call{.id = parsing_.make_call_id ? parsing_.make_call_id(calls_) : new_call_id(), .name = invoke.name};
  if (tool != nullptr) {
    call.name = tool->name;
    call.name_space = tool->name_space;
    call.custom = tool->custom;
  }
  writer_.begin_call(std::move(call));
}

bool Pipeline::write_invoke(const dsml::Invoke& invoke) {
  const Tool* const tool = is_in_call_ ? nullptr : parsing_.tools->find(invoke.name);
  if (tool != nullptr && tool->custom) {
    // Nothing in free text would show a client that it was cut, so it goes out only when it is whole.
    if (!invoke.closed) return false;
    begin_call(invoke, tool);
    const auto input = std::ranges::max_element(invoke.parameters, {}, [](const Parameter& parameter) {
      return std::pair(parameter.name == "input", parameter.value.size());
    });
    if (input != invoke.parameters.end()) writer_.add_arguments(input->value.in(text_));
  } else {
    if (!std::exchange(is_in_call_, true)) {
      parameter_ = 0;
      begin_call(invoke, tool);
      writer_.add_arguments("{");
    }
    for (; parameter_ < invoke.parameters.size(); ++parameter_) {
      write_parameter(invoke.parameters[parameter_]);
      if (is_in_value_) return false;
    }
    if (!invoke.closed) return false;
    writer_.add_arguments("}");
  }
  done_ = invoke.span.end;
  is_in_call_ = false;
  ++calls_;
  return true;
}

void Pipeline::write_parameter(const Parameter& parameter) {
  const bool is_text = parameter.form == Parameter::Form::text;
  std::string json;
  if (!std::exchange(is_in_value_, true)) {
    done_ = parameter.value.begin;
    json.append(parameter_ > 0 ? ", " : "").append(json::quote(parameter.name)).append(is_text ? ": \"" : ": ");
  }
  std::string_view piece = Span{done_, parameter.value.end}.in(text_);
  if (!parameter.closed) piece = whole_characters(piece);
  done_ += piece.size();
  is_in_value_ = !parameter.closed;
  if (is_text) {
    json::append_escaped(json, piece);
    writer_.add_arguments(json += parameter.closed ? "\"" : "");
  } else {
    writer_.add_arguments(json += piece);
  }
}

void Pipeline::write_prose(std::size_t end, bool is_settled) {
  const std::optional<Span> think_end = scanner_.think_end();
  if (parsing_.thinking && (!think_end || done_ <= think_end->begin)) {
    const bool is_closed = think_end && end >= think_end->begin;
    std::string_view piece = Span{done_, is_closed ? think_end->begin : std::max(end, done_)}.in(text_);
    if (!is_closed && (!is_settled || piece.ends_with(dsml::kEos)))
      piece = whole_characters(piece.substr(0, piece.size() - overlap(piece, dsml::kEos)));
    writer_.add_reasoning(piece);
    done_ = is_closed ? think_end->end : done_ + piece.size();
    if (!is_closed) return;
  }
  if (end > done_) write_content(end, is_settled);
}

void Pipeline::write_content(std::size_t end, bool is_settled) {
  std::string_view piece = Span{done_, end}.in(text_);
  std::size_t held = 0;
  // The one that ends first counts, as it would if the text came a byte at a time.
  Span first{piece.size(), std::string_view::npos};
  for (const std::string& stop : parsing_.stop_strings) {
    const std::size_t found = piece.find(stop);
    if (found != std::string_view::npos && std::pair(found + stop.size(), found) < std::pair(first.end, first.begin)) {
      first = {found, found + stop.size()};
      stop_string_ = stop;
      is_settled = is_over_ = true;
    }
    held = std::max(held, overlap(piece, stop));
  }
  piece = piece.substr(0, first.begin);
  if (!is_settled) {
    piece = whole_characters(
        piece.substr(0, piece.size() - std::max({held, overlap(piece, dsml::kEos), overlap(piece, "\n\n")})));
  } else if (piece.ends_with(dsml::kEos)) {
    piece.remove_suffix(dsml::kEos.size());
  }
  if (follows_calls_ && is_blank(piece)) return;
  follows_calls_ = false;
  writer_.add_text(piece);
  done_ += piece.size();
}

}  // namespace tooltrace::serving
