#include "dsml/scanner.hpp"

#include <algorithm>

#include "dsml/tokens.hpp"

namespace tooltrace::dsml {
namespace {

using Kind = Departure::Kind;

Wrapper wrapper_of(const Tag& tag) {
  if (tag.unfinished || tag.spelling == Spelling::no_token) return Wrapper::misspelt;
  if (tag.word == "calls") return tag.spaced ? Wrapper::spaced_calls : Wrapper::misspelt;
  if (tag.spaced && tag.spelling != Spelling::other_bars) return Wrapper::misspelt;
  if (tag.word == "tool_calls") return Wrapper::tool_calls;
  return tag.word == "function_calls" ? Wrapper::function_calls : Wrapper::misspelt;
}

/// A value ends only at a tag spelt about as well as the one that opened it. A worse spelling is part of the text.
bool can_close(Spelling opener, Spelling closer) { return closer <= std::max(opener, Spelling::doubled_bars); }

}  // namespace

std::size_t Scanner::settled() const {
  if (is_in_block()) return blocks_.back().span.begin;
  return at_ < text_.size() && text_[at_] == '<' ? at_ : text_.size();
}

void Scanner::run(std::string_view text, bool is_final) {
  text_ = text;
  is_final_ = is_final;
  for (bool progress = true; progress && at_ < text_.size();) {
    if (state_ == State::prose) {
      progress = step_in_prose();
    } else {
      progress = state_ == State::block || state_ == State::invoke ? step_between_tags() : step_in_value();
    }
  }
  if (is_final && is_in_block()) end_block();
}

std::optional<bool> Scanner::is_at_think_end() const {
  const std::string_view ahead = text_.substr(at_, kThinkEnd.size());
  if (!in_reasoning_ || !kThinkEnd.starts_with(ahead)) return false;
  if (ahead.size() < kThinkEnd.size() && !is_final_) return std::nullopt;
  return ahead == kThinkEnd;
}

bool Scanner::step_in_prose() {
  at_ = quotation_.skip_prose(text_, at_, is_final_);
  if (at_ == text_.size() || text_[at_] != '<') return false;
  const std::optional<bool> think_end = is_at_think_end();
  if (!think_end) return false;
  if (*think_end) {
    think_end_ = {at_, at_ + kThinkEnd.size()};
    at_ = think_end_->end;
    in_reasoning_ = false;
    quotation_ = {};
    return true;
  }
  const TagAttempt attempt = quotation_.is_open() ? TagAttempt{} : read_tag(text_, at_, is_final_);
  if (attempt.needs_more) return false;
  if (!attempt.tag) {
    ++at_;
    return true;
  }
  blocks_.push_back({.span = attempt.tag->span, .in_reasoning = in_reasoning_});
  state_ = State::block;
  if (in_reasoning_) depart(Kind::inside_reasoning, attempt.tag->span);
  on_tag_in_block(*attempt.tag);
  return true;
}

bool Scanner::step_between_tags() {
  while (at_ < text_.size() && is_space(text_[at_])) ++at_;
  if (at_ == text_.size()) return false;
  if (state_ == State::invoke && text_[at_] == '{' && invoke().parameters.empty()) {
    invoke().json_body = {at_, at_};
    depart(Kind::json_body, {at_, at_ + 1});
    state_ = State::json_body;
    return true;
  }
  const TagAttempt attempt = text_[at_] == '<' ? read_tag(text_, at_, is_final_) : TagAttempt{};
  if (attempt.needs_more) return false;
  if (!attempt.tag) {
    end_block();
    at_ = block().span.end;  // The line ends in between matter to what is quoted next.
  } else if (state_ == State::block) {
    on_tag_in_block(*attempt.tag);
  } else {
    on_tag_in_invoke(*attempt.tag);
  }
  return true;
}

bool Scanner::step_in_value() {
  at_ = std::min(text_.find('<', at_), text_.size());
  Invoke& current = invoke();
  (state_ == State::value ? current.parameters.back().value : *current.json_body).end = at_;
  current.span.end = block().span.end = at_;
  if (at_ == text_.size()) return false;
  const std::optional<bool> think_end = is_at_think_end();
  const TagAttempt attempt = read_tag(text_, at_, is_final_);
  if (!think_end || attempt.needs_more) return false;
  if (*think_end) {
    end_block();
  } else if (attempt.tag && can_close(value_opener_, attempt.tag->spelling)) {
    on_tag_in_value(*attempt.tag);
  } else if (++at_ == text_.size()) {
    return step_in_value();
  }
  return true;
}

void Scanner::on_tag_in_value(const Tag& tag) {
  if (state_ == State::json_body && tag.closing && tag.kind == TagKind::invoke) {
    on_tag_in_invoke(tag);
  } else if (state_ == State::value && tag.closing && tag.kind == TagKind::parameter) {
    invoke().parameters.back().closed = true;
    state_ = State::invoke;
    accept(tag);
  } else {
    const bool opens_line = text_[at_ - 1] == '\n' || tag.string_flag;
    if (state_ == State::value && tag.kind == TagKind::parameter && tag.name && opens_line) {
      invoke().parameters.back().encloses = *tag.name;
    }
    ++at_;
  }
}

void Scanner::on_tag_in_block(const Tag& tag) {
  if (tag.kind == TagKind::invoke && !tag.closing) {
    open_invoke(tag);
  } else if (tag.kind != TagKind::wrapper) {
    depart(tag.closing ? Kind::stray_closer : Kind::stray_parameter, tag.span);
    accept(tag);
  } else if (tag.closing) {
    if (block().tag_count == 0) depart(Kind::stray_closer, tag.span);
    accept(tag);
    state_ = State::prose;
  } else {
    if (tag.name || tag.self_closing) depart(Kind::unfinished_tag, tag.span);
    if (block().tag_count == 0) block().wrapper = wrapper_of(tag);
    if (block().tag_count > 0 || block().wrapper == Wrapper::misspelt) depart(Kind::wrapper_misspelt, tag.span);
    accept(tag);
  }
}

void Scanner::on_tag_in_invoke(const Tag& tag) {
  if (tag.kind == TagKind::parameter && !tag.closing) {
    open_parameter(tag);
  } else if (tag.kind == TagKind::parameter) {
    depart(Kind::stray_closer, tag.span);
    accept(tag);
  } else if (tag.kind == TagKind::invoke && tag.closing) {
    invoke().closed = true;
    accept(tag);
    state_ = State::block;
  } else {
    depart(Kind::invoke_unclosed, invoke().span);
    state_ = State::block;
    on_tag_in_block(tag);
  }
}

void Scanner::open_invoke(const Tag& tag) {
  if (block().wrapper == Wrapper::none && block().invokes.empty()) depart(Kind::wrapper_missing, tag.span);
  block().invokes.push_back({.name = std::string(tag.name.value_or("")), .span = tag.span, .closed = tag.self_closing});
  parameter_names_.clear();
  state_ = State::invoke;
  value_opener_ = tag.spelling;
  if (tag.spelling == Spelling::no_token) depart(Kind::token_missing, tag.span);
  accept(tag);
  if (tag.self_closing) {
    depart(Kind::self_closing_invoke, tag.span);
    state_ = State::block;
  }
}

void Scanner::open_parameter(const Tag& tag) {
  Parameter parameter{.name = std::string(tag.name.value_or("")), .value = {tag.span.end, tag.span.end}};
  accept(tag);
  if (tag.self_closing) depart(Kind::unfinished_tag, tag.span);
  if (tag.spelling == Spelling::no_token) depart(Kind::parameter_without_token, tag.span);
  if (!parameter_names_.insert(parameter.name).second) depart(Kind::parameter_repeated, tag.span);
  if (tag.string_flag == "true") {
    parameter.form = Parameter::Form::text;
  } else if (tag.string_flag == "false") {
    parameter.form = Parameter::Form::json;
  } else {
    depart(tag.string_flag ? Kind::string_attribute_invalid : Kind::string_attribute_missing, tag.span);
  }
  invoke().parameters.push_back(std::move(parameter));
  value_opener_ = tag.spelling;
  state_ = State::value;
}

void Scanner::accept(const Tag& tag) {
  at_ = block().span.end = tag.span.end;
  if (state_ != State::block) invoke().span.end = at_;
  ++block().tag_count;
  block().has_token = block().has_token || tag.spelling != Spelling::no_token;
  if (tag.spelling == Spelling::doubled_bars || tag.spelling == Spelling::other_bars) depart(Kind::odd_bars, tag.span);
  if (tag.odd_quotes) depart(Kind::odd_quotes, tag.span);
  const bool nameless = !tag.closing && tag.name.value_or("").empty();
  if (tag.kind != TagKind::wrapper && (tag.unfinished || nameless)) depart(Kind::unfinished_tag, tag.span);
}

void Scanner::depart(Kind kind, Span span) {
  const Departure departure{kind, span};
  if (departure.is_damage() && state_ != State::block && !invoke().damage) invoke().damage = departure;
  std::vector<Departure>& known = block().departures;
  if (std::ranges::find(known, kind, &Departure::kind) == known.end()) known.push_back(departure);
}

void Scanner::end_block() {
  if (state_ == State::value) depart(Kind::parameter_unclosed, invoke().parameters.back().value);
  if (state_ != State::block) depart(Kind::invoke_unclosed, invoke().span);
  state_ = State::block;
  depart(Kind::wrapper_unclosed, {block().span.end, block().span.end});
  state_ = State::prose;
}

std::vector<Block> scan(std::string_view text) {
  Scanner scanner;
  scanner.finish(text);
  return scanner.take_blocks();
}

}  // namespace tooltrace::dsml
