#include "repair/lost_reasoning.hpp"

#include <algorithm>
#include <string>
#include <vector>

#include "support/text.hpp"

namespace tooltrace::repair {
namespace {

// Words such as "redacted" and "hidden", and stars, are in no list: they say that the client meant to withhold the
// text.
constexpr std::string_view kAbsenceWords =
    " omitted unavailable missing placeholder none null empty elided dropped truncated reasoning thinking ";
constexpr std::string_view kPlaceholderWords =
    " a an available by call calls captured client content earlier for from history in is kept message no not of "
    "preserved previous prior provided recorded stored text the this thought thoughts tool turn was ";
constexpr std::string_view kSubjectWords = " placeholder reasoning thinking thought thoughts ";
constexpr std::string_view kCutWords = " cut truncated trimmed shortened clipped more ";
constexpr std::string_view kNoteWords =
    " at by bytes characters chars content for here length lines off omitted output reasoning rest text the thinking "
    "to tokens was words ";

constexpr std::size_t kLongestNote = 80;
/// A shorter text may stand in the middle of the reasoning by chance.
constexpr std::size_t kShortestInnerPart = 16;

struct Wording {
  std::vector<std::string> words;
  bool has_ellipsis = false;
  /// It has nothing but words, numbers and the punctuation of a note.
  bool is_plain = false;

  explicit Wording(std::string_view given) {
    if (given.size() > kLongestNote) return;
    std::string text = lower(given);
    replace_all(text, "…", "...");
    replace_all(text, "—", "-");
    // A longer row of dots is a mask.
    has_ellipsis = contains(text, "..") && !contains(text, ".....");
    for (char& c : text) {
      if (is_space(c) || contains(".,:-_+/()[]<>{}", std::string_view(&c, 1))) c = ' ';
    }
    is_plain = std::ranges::all_of(text, [](char c) { return c == ' ' || is_letter(c) || is_digit(c); });
    for (const std::string_view word : split(text, ' ')) {
      if (!word.empty()) words.push_back(' ' + std::string(word) + ' ');
    }
  }

  /// It has one of `needed`, and beside those only `allowed` ones.
  [[nodiscard]] bool consists_of(std::string_view needed, std::string_view allowed, bool allows_numbers) const {
    const auto is_needed = [needed](const std::string& word) { return contains(needed, word); };
    const auto fits = [&](const std::string& word) {
      return is_needed(word) || contains(allowed, word) ||
             (allows_numbers && std::ranges::all_of(trim(word), is_digit));
    };
    return is_plain && std::ranges::any_of(words, is_needed) && std::ranges::all_of(words, fits);
  }
};

bool says_it_was_cut(std::string_view note) { return Wording(note).consists_of(kCutWords, kNoteWords, true); }

/// For what stands at an end of a copy, in place of the rest.
bool marks_a_cut(std::string_view note) {
  // A cut inside a character leaves a lone surrogate or a replacement character.
  if (note.starts_with("\uFFFD") || (note.size() >= 3 && note[0] == '\xED' && character_size(note) == 0))
    note.remove_prefix(3);
  const Wording wording(note);
  return note.empty() || says_it_was_cut(note) || (wording.is_plain && wording.words.empty() && wording.has_ellipsis);
}

bool is_inside_character(std::string_view text, std::size_t at) {
  return at < text.size() && (static_cast<unsigned char>(text[at]) & 0xC0U) == 0x80U;
}

}  // namespace

bool is_placeholder(std::string_view sent) {
  const Wording wording(trim(sent));
  if (wording.is_plain && wording.words.empty()) return true;
  if (equal_ignoring_case(trim(sent), "n/a") || equal_ignoring_case(trim(sent), "tool call")) return true;
  // "The tool call is missing" may be a thought, so a sentence must say what it stands for.
  const auto is_subject = [](const std::string& word) { return contains(kSubjectWords, word); };
  return wording.consists_of(kAbsenceWords, kPlaceholderWords, false) &&
         (wording.words.size() <= 2 || std::ranges::any_of(wording.words, is_subject));
}

bool is_cut_copy(std::string_view sent, std::string_view whole) {
  sent = trim(sent);
  whole = trim(whole);
  if (whole.starts_with(sent) || whole.ends_with(sent)) return sent.size() < whole.size();
  if (sent.size() >= kShortestInnerPart && contains(whole, sent)) return true;
  auto head = static_cast<std::size_t>(std::ranges::mismatch(sent, whole).in1 - sent.begin());
  while (head > 0 && is_inside_character(sent, head)) --head;
  std::size_t tail = 0;
  while (tail < std::min(sent.size(), whole.size()) && sent[sent.size() - 1 - tail] == whole[whole.size() - 1 - tail])
    ++tail;
  while (tail > 0 && is_inside_character(sent, sent.size() - tail)) --tail;
  if (head == whole.size() || tail == whole.size()) return false;
  if (head > 0 && marks_a_cut(sent.substr(head))) return true;
  if (tail > 0 && marks_a_cut(sent.substr(0, sent.size() - tail))) return true;
  // An ellipsis in the middle may be a mask.
  return head > 0 && head + tail < sent.size() && says_it_was_cut(sent.substr(head, sent.size() - head - tail));
}

}  // namespace tooltrace::repair
