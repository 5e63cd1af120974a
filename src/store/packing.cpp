#include "store/packing.hpp"

#include <zstd.h>

#include <memory>

#include "support/error.hpp"

namespace tooltrace::store {
namespace {

constexpr char kPlain = 'p';
constexpr char kZstd = 'z';
/// Below this, compressing costs more time than the rest of the row and saves little.
constexpr std::size_t kSmallestCompressed = 1024;
constexpr int kLevel = 1;
constexpr std::size_t kLargestUnpacked = std::size_t{1} << 30U;

[[noreturn]] void damaged() { throw Error("the store is damaged: a value cannot be unpacked"); }

}  // namespace

std::string pack(std::string_view bytes) {
  std::string packed(1, kPlain);
  if (bytes.size() >= kSmallestCompressed) {
    thread_local const std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> kContext(ZSTD_createCCtx(), ZSTD_freeCCtx);
    const auto buffer = std::make_unique_for_overwrite<char[]>(bytes.size());  // NOLINT(*-avoid-c-arrays): not zeroed.
    const std::size_t size =
        ZSTD_compressCCtx(kContext.get(), buffer.get(), bytes.size(), bytes.data(), bytes.size(), kLevel);
    if (ZSTD_isError(size) == 0) return packed.assign(1, kZstd).append(buffer.get(), size);
  }
  return packed.append(bytes);
}

void append_unpacked(std::string& out, std::string_view packed) {
  if (!packed.starts_with(kPlain) && !packed.starts_with(kZstd)) damaged();
  const std::string_view rest = packed.substr(1);
  if (packed[0] == kPlain) {
    out += rest;
    return;
  }
  thread_local const std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> kContext(ZSTD_createDCtx(), ZSTD_freeDCtx);
  const auto size = ZSTD_getFrameContentSize(rest.data(), rest.size());
  if (size > kLargestUnpacked) damaged();
  const std::size_t begin = out.size();
  out.resize(begin + size);
  if (ZSTD_decompressDCtx(kContext.get(), &out[begin], size, rest.data(), rest.size()) != size) damaged();
}

std::string unpack(std::string_view packed) {
  std::string bytes;
  append_unpacked(bytes, packed);
  return bytes;
}

std::string pack_numbers(std::span<const std::int64_t> numbers, std::size_t stride) {
  std::string packed;
  for (std::size_t index = 0; index < numbers.size(); ++index) {
    const auto step = static_cast<std::uint64_t>(numbers[index]) -
                      static_cast<std::uint64_t>(index < stride ? 0 : numbers[index - stride]);
    std::uint64_t zigzag = (step << 1U) ^ (0 - (step >> 63U));
    for (; zigzag >= 0x80; zigzag >>= 7U) packed += static_cast<char>(zigzag | 0x80U);
    packed += static_cast<char>(zigzag);
  }
  return packed;
}

std::vector<std::int64_t> unpack_numbers(std::string_view packed, std::size_t stride) {
  std::vector<std::int64_t> numbers;
  std::uint64_t zigzag = 0;
  unsigned shift = 0;
  for (const char c : packed) {
    const auto byte = static_cast<unsigned char>(c);
    if (shift > 63) damaged();
    zigzag |= std::uint64_t{byte & 0x7FU} << shift;
    shift += 7;
    if (byte >= 0x80) continue;
    const auto base = static_cast<std::uint64_t>(numbers.size() < stride ? 0 : numbers[numbers.size() - stride]);
    numbers.push_back(static_cast<std::int64_t>(base + ((zigzag >> 1U) ^ (0 - (zigzag & 1U)))));
    zigzag = shift = 0;
  }
  return numbers;
}

std::string pack_arrivals(const std::vector<trace::Arrival>& arrivals) {
  std::vector<std::int64_t> numbers;
  numbers.reserve(2 * arrivals.size());
  for (const trace::Arrival& arrival : arrivals) {
    numbers.push_back(arrival.after.count());
    numbers.push_back(static_cast<std::int64_t>(arrival.bytes));
  }
  return pack(pack_numbers(numbers, 2));
}

std::vector<trace::Arrival> unpack_arrivals(std::string_view packed) {
  const std::vector<std::int64_t> numbers = unpack_numbers(unpack(packed), 2);
  std::vector<trace::Arrival> arrivals;
  for (std::size_t at = 0; at + 1 < numbers.size(); at += 2) {
    arrivals.push_back({Micros(numbers[at]), static_cast<std::size_t>(numbers[at + 1])});
  }
  return arrivals;
}

}  // namespace tooltrace::store
