#include "artifact/hashing.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <fstream>
#include <future>
#include <thread>

#include "support/error.hpp"
#include "support/sha256.hpp"

namespace tooltrace::artifact {
namespace {

/// It stays in the processor's cache between being read and being hashed.
constexpr std::size_t kBufferBytes = std::size_t{256} << 10U;
/// More would only make a disk seek.
constexpr std::size_t kMostThreads = 8;

std::string hash_file(const std::filesystem::path& path, std::atomic<std::uint64_t>& done) {
  std::ifstream file(path, std::ios::binary);
  std::string buffer(kBufferBytes, '\0');
  Sha256 hasher;
  while (file.read(buffer.data(), kBufferBytes).gcount() > 0) {
    hasher.add({buffer.data(), static_cast<std::size_t>(file.gcount())});
    done += static_cast<std::uint64_t>(file.gcount());
  }
  if (!file.eof()) throw Error(fmt::format("{}: it cannot be read", path.string()));
  return hasher.finish();
}

}  // namespace

std::vector<std::string> hash_files(const std::vector<std::filesystem::path>& files, const OnProgress& on_progress) {
  std::uint64_t total = 0;
  for (const std::filesystem::path& file : files) total += std::filesystem::file_size(file);
  std::vector<std::string> digests(files.size());
  std::atomic<std::size_t> next = 0;
  std::atomic<std::uint64_t> done = 0;
  std::vector<std::future<void>> workers(std::clamp<std::size_t>(std::thread::hardware_concurrency(), 1, kMostThreads));
  for (std::future<void>& worker : workers) {
    worker = std::async(std::launch::async, [&] {
      for (std::size_t index = next++; index < files.size(); index = next++)
        digests[index] = hash_file(files[index], done);
    });
  }
  for (std::future<void>& worker : workers) {
    while (worker.wait_for(std::chrono::milliseconds(200)) != std::future_status::ready) on_progress(done, total);
    worker.get();
  }
  return digests;
}

}  // namespace tooltrace::artifact
