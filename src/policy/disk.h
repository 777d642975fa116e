#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace sbx {

enum class Ownership : uint8_t { absent, own, foreign };  // `own`: a sandboxed command made it

// The two facts about the file system that a decision can need. They are asked for only when a name makes them
// matter, and `directory` is always an ancestor of the path being decided. In doubt, answer foreign and true.
class Disk {
 public:
  Disk() = default;
  Disk(const Disk&) = delete;
  Disk(Disk&&) = delete;
  Disk& operator=(const Disk&) = delete;
  Disk& operator=(Disk&&) = delete;
  virtual ~Disk() = default;

  [[nodiscard]] virtual Ownership ownership(std::string_view directory, const std::string& name) const = 0;
  [[nodiscard]] virtual bool ignores_case(std::string_view directory) const = 0;
};

// The folder in sbx's state with one file for each repository that a sandbox made, named by its birth_identity.
constexpr std::string_view repository_records = "repositories";

// Looks things up by path. Good for explaining and planning; too racy for enforcing.
class PathDisk : public Disk {
 public:
  explicit PathDisk(std::string state) : state_(std::move(state)) {}
  [[nodiscard]] Ownership ownership(std::string_view directory, const std::string& name) const override;
  [[nodiscard]] bool ignores_case(std::string_view directory) const override;

 private:
  std::string state_;
};

bool directory_ignores_case(int base, const std::string& path);

// Equal for any two names that a case-blind directory could take for one, and for a few that it would not.
std::string folded(std::string_view name);

}  // namespace sbx
