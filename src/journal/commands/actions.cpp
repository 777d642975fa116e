#include "journal/commands/actions.h"

#include <array>
#include <functional>

#include "base/path.h"
#include "journal/recording/copying.h"
#include "journal/store/step.h"

namespace sbx::journal {
namespace {

class Performer {
 public:
  Performer(const Action& action, int content)
      : action_(action), wanted_(action.wanted), content_(content), name_(base_name(action.path)) {}

  Status perform(Tree& tree, Recorder* recorder) {
    if (const Status found = look(tree); !found) return found;
    if (recorder != nullptr) record(*recorder);
    const std::optional<Loss> loss = recorder != nullptr ? recorder->loss() : std::nullopt;
    const Status done = loss ? Errno{loss->error} : change();
    // A rewrite that fails may have got half way.
    if (recorder != nullptr) recorder->finish(done || (!loss && action_.kind == Action::Kind::rewrite));
    return done;
  }

 private:
  Status look(Tree& tree) {
    tree.release(action_.path);
    if (!action_.source.empty()) {
      const Result<int> folder = tree.writable_parent(action_.source);
      Result<Fd> copy = folder ? duplicate(*folder) : folder.error();
      if (!copy) return copy.error();
      source_folder_ = std::move(*copy);
    }
    const Result<int> folder = tree.writable_parent(action_.path);
    const Result<State> present = folder ? state_at(*folder, name_) : folder.error();
    if (!present) return present.error();
    folder_ = *folder;
    present_ = *present;
    return Done{};
  }

  [[nodiscard]] Place source() const {
    return {action_.source, source_folder_.get(), std::string(base_name(action_.source))};
  }

  void record(Recorder& recorder) const {
    const Place place{action_.path, folder_, name_};
    switch (action_.kind) {
      case Action::Kind::remove:
      case Action::Kind::put:
      case Action::Kind::link: return recorder.removing(place, present_);
      case Action::Kind::make_folder: return recorder.making(place, true);
      case Action::Kind::rewrite: return recorder.writing(place);
      case Action::Kind::move: return recorder.moving(source(), place);
      case Action::Kind::set_mode: return recorder.changing_mode(place);
    }
  }

  Status change() {
    switch (action_.kind) {
      case Action::Kind::remove:
        return status_of(::unlinkat(folder_, name_.c_str(), present_.is_folder() ? AT_REMOVEDIR : 0));
      case Action::Kind::make_folder: return make_folder();
      case Action::Kind::put: return install([this](const std::string& name) { return make(name); });
      case Action::Kind::rewrite: return rewrite();
      case Action::Kind::move:
        return status_of(::renameat(source_folder_.get(), source().name.c_str(), folder_, name_.c_str()));
      case Action::Kind::link:
        return install([this](const std::string& name) {
          return status_of(::linkat(source_folder_.get(), source().name.c_str(), folder_, name.c_str(), 0));
        });
      case Action::Kind::set_mode: return set_mode(wanted_.permissions());
    }
    return Errno{EINVAL};
  }

  // Under another name first, unless it is small and replaces nothing. In a git directory that name is git's own lock.
  Status install(const std::function<Status(const std::string&)>& make_as) {
    constexpr uint64_t largest_made_in_place = 1 << 20;
    const bool is_gits = is_in_git_directory(action_.path) && !name_.ends_with(".lock");
    if (!is_gits && !present_.exists() && wanted_.size <= largest_made_in_place) return make_as(name_);
    const std::string draft = is_gits ? name_ + ".lock" : ".sbx-undo-draft";
    if (!is_gits && stat_at(folder_, draft)) ::unlinkat(folder_, draft.c_str(), 0);  // of an undo that was killed
    if (const Status made = make_as(draft); !made) return made.failed_with(EEXIST) ? Errno{EBUSY} : made;
    const Status renamed = status_of(::renameat(folder_, draft.c_str(), folder_, name_.c_str()));
    if (!renamed || action_.kind == Action::Kind::link) ::unlinkat(folder_, draft.c_str(), 0);
    return renamed;
  }

  Status make(const std::string& name) {
    if (wanted_.is_file()) return make_file(name);
    const int made = wanted_.is_link() ? ::symlinkat(wanted_.target.c_str(), folder_, name.c_str())
                                       : ::mknodat(folder_, name.c_str(), S_IFIFO | S_IRUSR | S_IWUSR, 0);
    if (made < 0) return Errno::last();
    std::ignore = give_to_owner(folder_, name);
    return Done{};
  }

  Status make_file(const std::string& name) {
    const Result<Fd> file = open_at(folder_, name, O_WRONLY | O_CREAT | O_EXCL, S_IRUSR | S_IWUSR);
    if (!file) return file.error();
    Status done = fill(file->get());
    const bool has_its_owner = give_to_owner(file->get(), "");
    if (done) done = status_of(::fchmod(file->get(), wanted_.mode & (has_its_owner ? ALLPERMS : ACCESSPERMS)));
    // Where other content was, the time is the present one, or make would take its outputs for up to date.
    if (done && !present_.exists()) {
      const timespec time{wanted_.modified / 1'000'000'000, wanted_.modified % 1'000'000'000};
      ::futimens(file->get(), std::array{timespec{0, UTIME_OMIT}, time}.data());
    }
    if (!done) ::unlinkat(folder_, name.c_str(), 0);
    return done;
  }

  [[nodiscard]] Status fill(int file) const {
    const Result<struct stat> source = stat_at(content_);
    return source ? copy_content(content_, file, source->st_size) : source.error();
  }

  Status make_folder() {
    if (::mkdirat(folder_, name_.c_str(), S_IRWXU) < 0) return Errno::last();
    std::ignore = give_to_owner(folder_, name_);
    return Done{};
  }

  Status rewrite() {
    if (!present_.is_file()) return Errno{ESTALE};
    if ((present_.mode & S_IWUSR) == 0) std::ignore = set_mode(present_.permissions() | S_IWUSR);
    const Result<Fd> file = open_at(folder_, name_, O_WRONLY | O_TRUNC | O_NOFOLLOW | O_NONBLOCK);
    const Status filled = file ? fill(file->get()) : file.error();
    const bool has_its_mode = file && stat_at(file->get()).value_or({}).st_mode == wanted_.mode;
    return !filled || has_its_mode ? filled : status_of(::fchmod(file->get(), wanted_.permissions()));
  }

  [[nodiscard]] Status set_mode(mode_t mode) const {
    const Result<Fd> file = open_at(folder_, name_, O_PATH | O_NOFOLLOW);
    const Result<struct stat> info = file ? stat_at(file->get()) : file.error();
    if (!info || S_ISLNK(info->st_mode)) return info ? Errno{ELOOP} : info.error();
    return status_of(::chmod(descriptor_path(file->get()).c_str(), mode));
  }

  // Only root can, as in a container whose workspace belongs to a user outside.
  [[nodiscard]] bool give_to_owner(int directory, const std::string& name) const {
    static const std::pair own{::geteuid(), ::getegid()};
    return (own == std::pair{wanted_.user, wanted_.group} && (wanted_.mode & S_ISGID) == 0) ||
           ::fchownat(directory, name.c_str(), wanted_.user, wanted_.group, AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH) == 0;
  }

  const Action& action_;
  const State& wanted_;
  int content_, folder_ = -1;
  std::string name_;
  State present_;
  Fd source_folder_;
};

}  // namespace

Status perform_action(const Action& action, int content, Tree& tree, Recorder* recorder) {
  return Performer(action, content).perform(tree, recorder);
}

}  // namespace sbx::journal
